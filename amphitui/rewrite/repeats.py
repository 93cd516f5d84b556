"""One read made again and again: to get the next page, or to wait for something to finish."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from amphitui.rewrite import calls, views, words
from amphitui.rewrite.conditions import negated
from amphitui.rewrite.deeds import ASK, Deed, as_data, leaves, parsed, same
from amphitui.rewrite.derive import Deriver
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Case, Scope, Term, Variable, substitute
from amphitui.rewrite.statements import Block, Line, Statement, guard, let
from amphitui.rewrite.strings import literal

MOST_POLLS = 600
_PAGING = re.compile(r"page|offset|skip|start|cursor|after|next|token|marker|since|from", re.I)
_OFFSET = re.compile(r"offset|skip|start", re.I)


def repeat(draft: Draft, scope: Scope) -> Step | None:
    if scope.heads[0].changes or scope.heads[0].tool == ASK:
        return None
    return _pages(draft, scope) or _polls(draft, scope)


def _pages(draft: Draft, scope: Scope) -> Step | None:
    """Fetch all the pages first. What the agent did between pages then follows as one loop."""
    chains = [_chain(case.deeds) for case in scope.cases]
    if max(map(len, chains)) < 2:
        return None
    told, tool = draft.told, chains[0][0].tool
    sent = [[calls.filled(deed, told) for deed in chain] for chain in chains]
    if any(each.keys() != sent[0][0].keys() for own in sent for each in own):
        return None
    moving = [n for n in sent[0][0] if any(each[n] != own[0][n] for own in sent for each in own)]
    state = {
        name: Variable(name if name != "page" else "page_number", "counter", "") for name in moving
    }
    first = calls.Arguments(
        draft,
        scope,
        [_with(chain[0], own[0], moving) for chain, own in zip(chains, sent, strict=True)],
        {},
    )
    inner = _turns(first.scope, chains)
    deeds, starts = [deed for chain in chains for deed in chain], first.before
    starts += [let(state[name], first.codes[name]) for name in moving]
    first.before, first.codes = [], first.codes | {name: state[name].name for name in moving}
    first.parts = [part for part in first.parts if part.what.rpartition(".")[2] not in moving]
    made, inner, page = calls.request(inner, deeds, first, hint="page")
    lists = [t for t in views.fields(inner, [page]) if all(isinstance(v, list) for v in t.values)]
    if not lists:
        return None
    listed = max(lists, key=lambda term: sum(map(len, term.values)))
    items = Variable(
        "items" if listed.hint == "page" else listed.hint, "result", f"the pages of {tool}", True
    )
    number = Variable("pages", "counter", "")
    pages = scope.gather(inner, listed.values)
    so_far = [
        [item for one in own[: at + 1] for item in one] for own in pages for at in range(len(own))
    ]
    inner = inner.bind(items, so_far, False).bind(
        number, [c.path[-1] + 1 for c in inner.cases], False
    )
    last = [at == len(chain) - 1 for chain in chains for at in range(len(chain))]
    sizes = [value for _, value in leaves(sent[0][0]) for value in re.findall(r"\d+", str(value))]
    stops = _stops(inner, inner.where(not end for end in last), page, listed, items, number, sizes)
    stop = next((code for code in stops if inner.evaluate(f"bool({code})") == tuple(last)), None)
    going = replace(inner.where(not end for end in last), tables=())
    steps: list[Statement] = []
    for name in moving:
        values = [each[name] for own in sent for each in own[1:]]
        forms = (
            [f"len({items.name})"]
            if _OFFSET.search(f"{name} {values[0]}")
            else [f"{number.name} + 1", number.name]
        )
        counted, codes = going, {}
        for form, hint in [*((f, "page") for f in forms), (f"{items.name}[-1]", "last")]:
            if found := counted.evaluate(form):
                variable = Variable(hint, "counter" if hint == "page" else "result", "")
                counted, codes[variable.name] = counted.bind(variable, found), form
        derived = Deriver(counted, told).derive(values, told.want(tool, name))
        if (
            stop is None
            or derived is None
            or not any(n in derived.code for n in (*codes, page.name))
        ):
            return None
        steps += [
            Line(form, target) if target in derived.code and "[" in form else Block()
            for target, form in codes.items()
        ]
        code = substitute(
            derived.code, {target: form for target, form in codes.items() if "[" not in form}
        )
        steps.append(Line(f"{state[name].name} = {code}", serves=items.name))
    body: list[Statement] = [
        *made,
        Line(f"{items.name} += {listed.code}", serves=items.name),
        Line(f"{number.name} += 1", serves=number.name),
        Block(f"if {stop}", [Line("break", serves=items.name)]),
        *steps,
    ]
    block = Block(
        "while True", body, parts=[Part("derived", f"the pages of {tool}", f"until {stop}")]
    )
    after = scope.doing(
        [d for d in c.deeds if d not in chain] for c, chain in zip(scope.cases, chains, strict=True)
    )
    after = after.bind(items, [[item for one in own for item in one] for own in pages])
    return Step([*starts, let(items, "[]"), let(number, "0"), block], after)


def _with(deed: Deed, sent: dict[str, Any], names: list[str]) -> Deed:
    return replace(deed, arguments=deed.arguments | {name: sent[name] for name in names})


def _turns(scope: Scope, chains: list[list[Deed]]) -> Scope:
    pairs = zip(scope.cases, chains, strict=True)
    cases = (
        Case(c.run, c.values, (), (*c.path, at)) for c, chain in pairs for at in range(len(chain))
    )
    return replace(scope, cases=tuple(cases))


def _chain(deeds: tuple[Deed, ...]) -> list[Deed]:
    """Follow a read to each later one that asks for the page after it."""
    chain = [deeds[0]]
    for deed in (each for each in deeds[1:] if each.tool == deeds[0].tool):
        last = chain[-1]
        changed = {n: v for n, v in deed.arguments.items() if not same(v, last.arguments.get(n))}
        if not changed or type(_data(deed)) is not type(_data(last)):
            continue
        hints = [
            str(v)
            for key, v in leaves(last.result)
            if calls.MORE.search(key) and v and v is not True
        ]
        if all(
            _PAGING.fullmatch(name.partition("_")[0])
            or any(hint in str(value) for hint in hints)
            or _without_paging(value) == _without_paging(last.arguments.get(name)) != value
            for name, value in changed.items()
        ):
            chain.append(deed)
    return chain


def _data(deed: Deed) -> Any:
    found = parsed(deed.result)
    return as_data(deed.result) if found is None else found


def _without_paging(address: Any) -> Any:
    return (
        re.sub(rf"[?&/](?:{_PAGING.pattern})\w*[=/][^&]*", "", address)
        if isinstance(address, str)
        else address
    )


def _stops(
    every: Scope,
    going: Scope,
    page: Variable,
    listed: Term,
    items: Variable,
    number: Variable,
    sizes: list[str],
) -> Iterator[str]:
    """Give the usual ways to know the last page, the surest first."""
    terms = [term for term in views.fields(going, [page])[1:] if not term.cost]
    for term in terms:
        if calls.MORE.search(term.hint):
            yield f"not {term.code}"
            yield "not " + re.sub(r"\[('\w+')\]$", r".get(\1)", term.code)
        elif words.stems(term.hint) & {"last", "done", "final"} and not any(term.values):
            yield term.code
    yield f"not {listed.code}"
    for term in (each for each in terms if all(map(words.is_number, each.values))):
        if re.search(r"pages|page_?count|last_?page", term.hint, re.I):
            yield f"{number.name} >= {term.code}"
        elif re.search(r"total|count", term.hint, re.I):
            yield f"len({items.name}) >= {term.code}"
    full = len(listed.values[0])
    if str(full) in sizes or len(going.cases) > 1:
        yield f"len({listed.code}) < {full}"


def _polls(draft: Draft, scope: Scope) -> Step | None:
    chains = []
    for case in scope.cases:
        head, chain = case.deeds[0], []
        for deed in case.deeds:
            if (deed.tool, deed.arguments) == (head.tool, head.arguments):
                chain.append(deed)
            elif not re.match(r"(bash )?(sleep|wait)", deed.kind):
                break
        chains.append(chain)
    if max(map(len, chains)) < 2:
        return None
    arguments = calls.Arguments(draft, scope, scope.heads, {})
    deeds, before, arguments.before = [d for chain in chains for d in chain], arguments.before, []
    made, inner, status = calls.request(
        _turns(arguments.scope, chains), deeds, arguments, keep=True
    )
    last = [at == len(chain) - 1 for chain in chains for at in range(len(chain))]
    waits = [
        [d for d in c.deeds[: c.deeds.index(chain[-1])] if d not in chain]
        for c, chain in zip(scope.cases, chains, strict=True)
    ]
    ended = inner.where(last)
    after = replace(
        ended,
        cases=tuple(
            replace(c, values=e.values, deeds=c.deeds[c.deeds.index(chain[-1]) + 1 :])
            for c, e, chain in zip(scope.cases, ended.cases, chains, strict=True)
        ),
    )
    terms = sorted(views.fields(inner, [status]), key=lambda term: "stat" not in term.hint.lower())
    for term in terms:
        done = {repr(v) for v, end in zip(term.values, last, strict=True) if end}
        busy = {repr(v) for v, end in zip(term.values, last, strict=True) if not end}
        if (
            len(done) == 1
            and not done & busy
            and all(isinstance(v, str | bool) for v in term.values)
        ):
            states = list(
                dict.fromkeys(v for v, end in zip(term.values, last, strict=True) if not end)
            )
            finished = f"{term.code} == {min(done)}"
            if isinstance(states[0], bool):
                finished = term.code if min(done) == "True" else f"not {term.code}"
            waiting = (
                f"{term.code} in {literal(states)}"
                if isinstance(states[0], str)
                else negated(finished)
            )
            leave = Block(f"if {negated(waiting)}", [Line("break", effect=True)])
            body = [*made, leave, Line("await asyncio.sleep(1)", effect=True)]
            part = Part("derived", f"a wait on {deeds[0].tool}", f"each second, until {finished}")
            check = guard(
                negated(finished),
                "The wait did not end as it did in the runs.",
                "the wait ends well",
            )
            draft.consume(term.code)
            draft.explained = True
            draft.waited += [deed for own in waits for deed in own]
            return Step(
                [*before, Block(f"for _ in range({MOST_POLLS})", body, parts=[part]), check], after
            )
    return None
