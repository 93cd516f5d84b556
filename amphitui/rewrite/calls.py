"""Writes one call: its arguments, the variables for its result, and the checks that it needs."""

import keyword
import re
from dataclasses import replace
from typing import Any

from amphitui.rewrite import judgement, literals, views, words
from amphitui.rewrite.deeds import ASK, CHAT, Deed, leaves, parsed
from amphitui.rewrite.derive import Derived, Deriver
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.mentions import mentions
from amphitui.rewrite.reading import Unforeseen, file_text, is_yes
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import PLACEHOLDER, Scope, Variable, names_in
from amphitui.rewrite.statements import Line, Statement, guard, let
from amphitui.rewrite.told import Told, Want

MORE = re.compile(r"(^|_)next|more|cursor|continuation|truncated", re.I)
_NO_NOUNS = {"api", "call", "fetch", "find", "http", "list", "load", "lookup", "query", "read"}
_NO_NOUNS |= {"request", "retrieve", "search", "show", "url", *words.GRAMMAR}


def filled(deed: Deed, told: Told) -> dict[str, Any]:
    """Give a call's arguments with the defaults that it left out."""
    properties = told.schemas.get(deed.tool, {}).get("properties", {})
    known = (item for item in properties.items() if isinstance(item[1], dict))
    return {name: own["default"] for name, own in known if "default" in own} | deed.arguments


def signature(deed: Deed, told: Told) -> tuple[str, ...]:
    return deed.kind, *sorted(filled(deed, told))


class Arguments:
    """The expressions for a call's arguments, and the statements that must come before it."""

    def __init__(self, draft: Draft, scope: Scope, deeds: list[Deed]) -> None:
        self.scope = scope
        self.before: list[Statement] = []
        self.codes: dict[str, str] = {}
        self.parts: list[Part] = []
        self.guessed = False
        """Whether it holds text of the agent's own that the task gave no reason for."""
        self.fixed = 0
        """How much of it has no source, in characters."""
        self._draft, self._deed = draft, deeds[0]
        self._sources: set[str] = set()
        told, tool = draft.told, deeds[0].tool
        names = dict.fromkeys(name for deed in deeds for name in deed.arguments)
        values = {name: [filled(deed, told)[name] for deed in deeds] for name in names}
        deriver, found = Deriver(scope, told, self._hoist), {}
        for name in names:
            self._sources = set()
            derived = deriver.derive(values[name], told.want(tool, name))
            found[name] = derived, self._sources | names_in(derived.code if derived else "")
            draft.consumed |= found[name][1]
        wanted: dict[str, tuple[Want, list[Any], str]] = {}
        in_vain = not told.composing and _was_in_vain(scope, deeds)
        for name, (derived, sources) in found.items():
            why = self._objection(derived)
            # A wrong guess that cannot be dropped is not worth a model's guessing again.
            if why and not (why == literals.CHOSEN and in_vain):
                wanted[name] = told.want(tool, name), values[name], why
            elif derived:
                self._accept(name, derived, sources)
        self.judged = bool(wanted)
        if wanted:
            (asked, self.scope), codes = judgement.arguments(draft, scope, wanted, self.codes)
            self.before += asked
            self.codes = {name: (self.codes | codes)[name] for name in names}

    def _objection(self, derived: Derived | None) -> str:
        if derived is None:
            return "it differs from call to call, by no rule that was found"
        unread, reading = self._draft.unread(self.scope), not self._deed.changes
        reasons = (literals.objection(r, self._draft.told, unread, reading) for r in derived.rest)
        return next(filter(None, reasons), "")

    def _accept(self, name: str, derived: Derived, sources: set[str]) -> None:
        code, what = derived.code, f"{self._deed.tool}.{name}"
        abouts = dict.fromkeys(v.about for v in self.scope.variables if v.name in sources)
        if abouts:
            fixed = ", in fixed text" * any(rest.holes for rest in derived.rest)
            self.parts.append(Part("derived", what, f"from {' and '.join(abouts)}{fixed}"))
        else:
            self.parts.append(Part("literal", what, code if len(code) < 60 else f"{code[:57]}..."))
        self.fixed += sum(len(str(rest.value)) for rest in derived.rest)
        stems = (str(rest.value).rpartition("/")[2].partition(".")[0] for rest in derived.rest)
        self.guessed |= any(words.stems(each) and not self._draft.told.says(each) for each in stems)
        self.codes[name] = self._hoist(code, name) if len(PLACEHOLDER.sub("", code)) > 50 else code

    def _hoist(self, code: str, hint: str) -> str:
        self._sources |= names_in(code)
        same = (each for each in self.before if isinstance(each, Line) and each.code == code)
        if (line := next(same, None)) is None:
            self.before.append(line := let(Variable(hint, "worked", ""), code))
        return line.target


def _was_in_vain(scope: Scope, deeds: list[Deed]) -> bool:
    """Tell whether a look that has to be kept was made again at once, its result unused."""
    return all(
        case.deeds[:1] == (deed,)
        and deed.access != "read"
        and not deed.changes
        and [later.tool for later in case.deeds[1:2] if later.round != deed.round] == [deed.tool]
        and not mentions(case.deeds[1:], deed.result)
        for case, deed in zip(scope.cases, deeds, strict=True)
    )


def call(draft: Draft, scope: Scope) -> tuple[Step, bool]:
    """Write the call that every case makes next. Also tell whether it takes judgement."""
    deeds = scope.heads
    arguments = Arguments(draft, scope, deeds)
    # A built-in tool changes a file only if this run has read it.
    unlocks = any(
        case.deeds[0].files & later.files and later.access != "read"
        for case in scope.cases
        for later in case.deeds[1:]
    )
    after = replace(arguments.scope.doing(case.deeds[1:] for case in scope.cases), worked=True)
    made, after, result = request(after, deeds, arguments.codes, arguments.parts)
    made[0].effect |= unlocks
    if arguments.guessed:
        draft.guessed.add(result)
    if deeds[0].changes and any(deed.result is not None for deed in deeds):
        after = replace(after, outcome=result)
    checks = _after_answer(after, result) if deeds[0].tool == ASK else _after_page(after, result)
    return Step([*arguments.before, *made, *checks], after), arguments.judged


def request(
    scope: Scope, deeds: list[Deed], codes: dict[str, str], parts: list[Part], hint: str = ""
) -> tuple[list[Line], Scope, Variable]:
    """Write the `yield`, and bind its result in the form that is of most use."""
    deed, results = deeds[0], [deed.result for deed in deeds]
    if deed.tool in (ASK, CHAT):
        return _question(scope, deed.tool, results, codes, parts)
    reply, kept = Variable("reply", "result", ""), deed.access != "read"
    made = [
        Line(
            f"yield {action(deed.tool, codes)}",
            reply.name,
            effect=kept,
            parts=parts,
            tool=deed.tool,
        )
    ]
    code, about, hint = (
        f"{reply.name}[0].result",
        f"the result of {deed.tool}",
        hint or _hint(deeds, codes),
    )
    hint += "_details" * any(v.hint == hint and v.source == "item" for v in scope.variables)
    if _numbered(deed, results):
        code, results = f"file_text({code})", [file_text(each) for each in results]
    # "Sent" or "Wrote 9 bytes" is nothing that a decision could rest on.
    informs = not deed.acts or "command" in deed.arguments or len([*leaves(deed.result)]) > 3
    informs = informs and any(result not in (None, "") for result in results)
    if all(parsed(result) is not None for result in results):
        text = Variable(f"{hint}_text", "result", about)
        made.append(let(text, code, inline=True))
        scope = scope.bind(text, results)
        code, results = f"json.loads({text.name})", [parsed(result) for result in results]
    program = str(deed.arguments.get("command") or deed.tool).split("&&")[-1].split()[:1]
    listing = bool(words.stems(" ".join(program)) & words.LISTING)
    lined = listing or deed.tool in ("read_file", "bash")
    variable = Variable(hint, "result", about, informs, listing, lined)
    made.append(let(variable, code, inline=deed.changes))
    return made, scope.bind(variable, results), variable


def _question(
    scope: Scope, tool: str, results: list[Any], codes: dict[str, str], parts: list[Part]
) -> tuple[list[Line], Scope, Variable]:
    """Write a question for a person, or one that the recorded workflow put to the model."""
    given = ", ".join(
        code if name == "prompt" else f"{name}={code}"
        for name, code in sorted(codes.items(), reverse=True)
    )
    answer = Variable("answer", "answer" if tool == ASK else "judged", "the answer", evidence=True)
    line = Line(f"yield HumanCall({given})", answer.name, effect=True, parts=parts, tool=tool)
    if tool == CHAT:
        line = Line(f"yield {CHAT}({given})", answer.name, tool=tool)
        line.parts = [Part("judgement", CHAT, "the workflow asked the model this")]
        line.answers = [(case.run, each) for case, each in zip(scope.cases, results, strict=True)]
    return [line], scope.bind(answer, results), answer


def action(tool: str, codes: dict[str, str]) -> str:
    plain = {
        n: c
        for n, c in codes.items()
        if n.isidentifier() and n.isascii() and not keyword.iskeyword(n)
    }
    odd = ", ".join(f"{name!r}: {code}" for name, code in codes.items() if name not in plain)
    keywords = [f"{name}={code}" for name, code in plain.items()] + [f"**{{{odd}}}"] * bool(odd)
    return f"ActionCall({', '.join([repr(tool), *keywords])})"


def _numbered(deed: Deed, results: list[Any]) -> bool:
    try:
        texts = deed.tool == "read_file" and all(isinstance(each, str) for each in results)
        return texts and all(file_text(each) != each for each in results)
    except Unforeseen:
        return False


def _hint(deeds: list[Deed], codes: dict[str, str]) -> str:
    """Name a result after its file or its tool, or else after what all the calls asked for."""
    deed = deeds[0]
    texts = [str(next(iter(each.arguments.values()), "")).partition("?")[0] for each in deeds]
    if deed.tool == "read_file":
        return "data" if texts[0].endswith(".json") else "text"
    if deed.acts or deed.tool in ("bash", "glob", "grep"):
        return {"bash": "output", "glob": "found", "grep": "found"}.get(deed.tool, "result")
    nouns = [w for w in re.findall(r"[A-Za-z][a-z]*", deed.tool) if w.lower() not in _NO_NOUNS]
    if nouns:
        return "_".join(nouns)
    segments = re.findall(r"(?:^|/)([a-z]{3,})(?=/|$)", texts[0])
    spelled = PLACEHOLDER.sub("_", " ".join(codes.values()))
    shared = [w for w in segments if all(w in t for t in texts) and (w in spelled or w == texts[0])]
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
