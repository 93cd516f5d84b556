"""Writes one call: its arguments, the variables for its result, and the checks that it needs."""

import keyword
import re
from dataclasses import replace
from typing import Any

from amphitui.rewrite import judgement, literals, views, words
from amphitui.rewrite.deeds import ASK, CHAT, Deed, leaves, parsed
from amphitui.rewrite.derive import Derived, Deriver
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.reading import Unforeseen, file_text, is_yes
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import PLACEHOLDER, Scope, Variable, names_in
from amphitui.rewrite.statements import Line, Statement, guard, let
from amphitui.rewrite.told import Told, Want

MORE = re.compile(r"(^|_)next|more|cursor|continuation|truncated", re.I)
_NO_NOUNS = {"api", "call", "fetch", "find", "http", "list", "load", "lookup", "query", "read"}
_NO_NOUNS |= {"request", "search", "show", "url", *words.GRAMMAR}


def filled(deed: Deed, told: Told) -> dict[str, Any]:
    """Give a call's arguments with the defaults that it left out."""
    properties = told.schemas.get(deed.tool, {}).get("properties", {})
    known = (item for item in properties.items() if isinstance(item[1], dict))
    return {name: own["default"] for name, own in known if "default" in own} | deed.arguments


def signature(deed: Deed, told: Told) -> tuple[str, ...]:
    return deed.kind, *sorted(filled(deed, told))


class Arguments:
    """The expressions for a call's arguments, and the statements that must come before it."""

    def __init__(
        self, draft: Draft, scope: Scope, deeds: list[Deed], given: dict[str, str]
    ) -> None:
        self.before: list[Statement] = []
        self.codes: dict[str, str] = {}
        self.parts: list[Part] = []
        self.guessed = False
        self._draft, self._scope, self._deed = draft, scope, deeds[0]
        self._sources: set[str] = set()
        told, tool = draft.told, deeds[0].tool
        names = dict.fromkeys(name for deed in deeds for name in deed.arguments)
        values = {n: [filled(deed, told)[n] for deed in deeds] for n in names if n not in given}
        deriver, found = Deriver(scope, told, self._hoist), {}
        for name in values:
            self._sources = set()
            derived = deriver.derive(values[name], told.want(tool, name))
            found[name] = derived, self._sources | names_in(derived.code if derived else "")
            draft.consumed |= found[name][1]
        wanted: dict[str, tuple[Want, list[Any], str]] = {}
        for name, (derived, sources) in found.items():
            if why := self._objection(derived):
                wanted[name] = told.want(tool, name), values[name], why
            elif derived:
                self._accept(name, derived, sources)
        self.scope = scope
        if wanted:
            step, codes = judgement.arguments(draft, scope, wanted, self.codes)
            self.before, self.scope = self.before + step.statements, step.scope
            self.codes |= codes
        self.judged = bool(wanted)
        self.codes = {name: (self.codes | given)[name] for name in {**names, **given}}

    def _objection(self, derived: Derived | None) -> str:
        if derived is None:
            return "it differs from call to call, and nothing that was read gives it"
        unread, reading = self._draft.unread(self._scope), not self._deed.changes
        reasons = (literals.objection(r, self._draft.told, unread, reading) for r in derived.rest)
        return next(filter(None, reasons), "")

    def _accept(self, name: str, derived: Derived, sources: set[str]) -> None:
        code, what = derived.code, f"{self._deed.tool}.{name}"
        abouts = dict.fromkeys(v.about for v in self._scope.variables if v.name in sources)
        if abouts:
            fixed = ", in fixed text" * any(rest.holes for rest in derived.rest)
            self.parts.append(Part("derived", what, f"from {' and '.join(abouts)}{fixed}"))
        else:
            self.parts.append(Part("literal", what, code if len(code) < 60 else f"{code[:57]}..."))
        own = (str(rest.value).replace("\0", " ") for rest in derived.rest)
        self.guessed |= any(
            words.roots(text)
            and not self._draft.told.names(text.rpartition("/")[2].partition(".")[0])
            for text in own
        )
        self.codes[name] = self._hoist(code, name) if len(PLACEHOLDER.sub("", code)) > 50 else code

    def _hoist(self, code: str, hint: str) -> str:
        self._sources |= names_in(code)
        same = (each for each in self.before if isinstance(each, Line) and each.code == code)
        if (line := next(same, None)) is None:
            self.before.append(line := let(Variable(hint, "judged", ""), code))
        return line.target


def call(draft: Draft, scope: Scope) -> tuple[Step, bool]:
    """Write the call that every case makes next. Also tell whether it takes judgement."""
    deeds = scope.heads
    arguments = Arguments(draft, scope, deeds, {})
    # A built-in tool changes a file only if this run has read it.
    unlocks = any(
        case.deeds[0].files & later.files and later.access != "read"
        for case in scope.cases
        for later in case.deeds[1:]
    )
    after = replace(arguments.scope.doing(case.deeds[1:] for case in scope.cases), worked=True)
    made, scope, result = request(after, deeds, arguments, unlocks)
    if arguments.guessed:
        draft.guessed.add(result)
    if deeds[0].changes and any(deed.result is not None for deed in deeds):
        scope = replace(scope, outcome=result)
    checks = _after_answer(scope, result) if deeds[0].tool == ASK else _after_page(scope, result)
    return Step([*made, *checks], scope), arguments.judged


def request(
    scope: Scope, deeds: list[Deed], arguments: Arguments, keep: bool = False, hint: str = ""
) -> tuple[list[Statement], Scope, Variable]:
    """Write the `yield`, and bind its result in the form that is most use."""
    deed, codes, results = deeds[0], arguments.codes, [deed.result for deed in deeds]
    line = Line("", effect=keep or deed.access != "read", parts=arguments.parts, tool=deed.tool)
    if deed.tool in (ASK, CHAT):
        asks, rest = deed.tool == ASK, [f"{k}={v}" for k, v in codes.items() if k != "prompt"]
        variable = Variable("answer", "answer" if asks else "judged", "the answer", evidence=True)
        line.code = f"yield {'HumanCall' if asks else CHAT}({', '.join([codes['prompt'], *rest])})"
        line.target, line.effect = variable.name, asks
        if not asks:
            line.answers = [(c.run, r) for c, r in zip(scope.cases, results, strict=True)]
            line.parts = [Part("judgement", CHAT, "the workflow asked the model this")]
        return [*arguments.before, line], scope.bind(variable, results), variable
    reply = Variable("reply", "result", "")
    line.code, line.target = f"yield {action(deed.tool, codes)}", reply.name
    about, hint = f"the result of {deed.tool}", hint or _hint(deeds)
    hint += "_details" * any(v.hint == hint and v.source == "item" for v in scope.variables)
    told = deed.arguments.get("command") or deed.tool
    listing = bool(words.stems(" ".join(str(told).split("&&")[-1].split()[:1])) & words.LISTING)
    lined = listing or deed.tool in ("read_file", "bash")
    telling = not deed.changes or "command" in deed.arguments or len([*leaves(deed.result)]) > 3
    telling = telling and any(result not in (None, "") for result in results)
    views_ = [(f"{reply.name}[0].result", results)]
    if all(isinstance(result, str) for result in results) and _numbered(deed, results):
        views_ = [(f"file_text({views_[0][0]})", results := [file_text(r) for r in results])]
    if all(parsed(result) is not None for result in results):
        views_.append(("json.loads({})", [parsed(result) for result in results]))
    made: list[Statement] = [*arguments.before, line]
    variable = reply
    for at, (code, values) in enumerate(views_):
        last, code = at == len(views_) - 1, code.replace("{}", variable.name)
        name = hint if last else f"{hint}_text"
        variable = Variable(
            name,
            "result",
            about,
            telling and last,
            listing and len(views_) == 1,
            lined and len(views_) == 1,
        )
        made.append(let(variable, code, inline=not last or deed.changes))
        scope = scope.bind(variable, values)
    return made, scope, variable


def action(tool: str, codes: dict[str, str]) -> str:
    plain = {
        n: c
        for n, c in codes.items()
        if n.isidentifier() and n.isascii() and not keyword.iskeyword(n)
    }
    odd = ", ".join(f"{name!r}: {code}" for name, code in codes.items() if name not in plain)
    keywords = [f"{name}={code}" for name, code in plain.items()] + [f"**{{{odd}}}"] * bool(odd)
    return f"ActionCall({', '.join([repr(tool), *keywords])})"


def _numbered(deed: Deed, results: list[str]) -> bool:
    try:
        return deed.tool == "read_file" and all(file_text(each) != each for each in results)
    except Unforeseen:
        return False


def _hint(deeds: list[Deed]) -> str:
    """Name a result after its file or its tool, or else after what all the calls asked for."""
    deed = deeds[0]
    texts = [str(next(iter(each.arguments.values()), "")).partition("?")[0] for each in deeds]
    if deed.tool == "read_file":
        return "data" if texts[0].endswith(".json") else "text"
    if deed.changes or deed.tool in ("bash", "glob", "grep"):
        return {"bash": "output", "glob": "found", "grep": "found"}.get(deed.tool, "result")
    nouns = [w for w in re.findall(r"[A-Za-z][a-z]*", deed.tool) if w.lower() not in _NO_NOUNS]
    if nouns:
        return "_".join(nouns)
    segments = re.findall(r"(?:^|/)([a-z]{3,})(?=/|$)", texts[0])
    shared = [word for word in segments if all(word in text for text in texts)]
    if not shared:
        return "data"
    return shared[-1] if texts[0].endswith(shared[-1]) else words.stem(shared[-1])


def _after_answer(scope: Scope, answer: Variable) -> list[Statement]:
    """The agent went on after a yes, or after a no. Nothing shows what the other would lead to."""
    answers = scope.term(answer).values
    try:
        [agreed] = {is_yes(str(each)) for each in answers}
    except ValueError:
        return []
    unless = f"{'not ' * agreed}is_yes({answer.name})"
    said, other = ("yes", "no") if agreed else ("no", "yes")
    return [guard(unless, f"No run shows what follows a {other}.", f"the answer is {said}")]


def _after_page(scope: Scope, result: Variable) -> list[Statement]:
    """A list that fitted one page in the recordings may not fit the next time."""
    terms = [term for term in views.fields(scope, [result]) if not term.cost]
    if not any(isinstance(term.values[0], list) for term in terms):
        return []
    for term in terms[1:]:
        more = term.code if MORE.search(term.hint) and not any(term.values) else ""
        if "pages" in term.hint.lower() and all(value in (0, 1) for value in term.values):
            more = f"{term.code} > 1"
        if more:
            message = "There are more pages, and no run shows how to get them."
            return [guard(more, message, "there is only one page", result.name)]
    return []
