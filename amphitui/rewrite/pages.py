"""One read made again and again for the next page, as a loop that gathers all the items.

The pages are fetched first. Whatever the agent did between them then follows as one loop.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from amphitui.rewrite import calls, views, words
from amphitui.rewrite.deeds import Deed, data_of, leaves, same
from amphitui.rewrite.derive import Deriver
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Term, Variable, names_in, substitute
from amphitui.rewrite.statements import Block, Line, Statement, let
from amphitui.rewrite.told import Told, Want

_PAGING = re.compile(r"page|offset|skip|start|cursor|after|next|token|marker|since|from", re.I)
_OFFSET = re.compile(r"offset|skip|start", re.I)


@dataclass
class _Loop:
    """The inside of the loop, with a case for each page that was read."""

    scope: Scope
    page: Variable
    listed: Term
    items: Variable
    count: Variable
    last: list[bool]

    @property
    def going(self) -> Scope:
        return replace(self.scope.where(not end for end in self.last), tables=())


def pages(draft: Draft, scope: Scope) -> Step | None:
    told, tool = draft.told, scope.heads[0].tool
    chains = [_chain(case.deeds) for case in scope.cases]
    sent = [[calls.filled(deed, told) for deed in chain] for chain in chains]
    first = sent[0][0]
    if max(map(len, chains)) < 2 or any(e.keys() != first.keys() for own in sent for e in own):
        return None
    moving = [name for name in first if any(e[name] != own[0][name] for own in sent for e in own)]
    openers = [
        replace(chain[0], arguments=chain[0].arguments | {name: own[0][name] for name in moving})
        for chain, own in zip(chains, sent, strict=True)
    ]
    arguments = calls.Arguments(draft, scope, openers)
    state = {n: Variable("page_number" if n == "page" else n, "counter", "") for n in moving}
    before = [*arguments.before, *(let(state[name], arguments.codes[name]) for name in moving)]
    codes = arguments.codes | {name: state[name].name for name in moving}
    parts = [part for part in arguments.parts if part.what.rpartition(".")[2] not in moving]
    deeds, inner = [deed for chain in chains for deed in chain], arguments.scope.repeated(chains)
    made, inner, page = calls.request(inner, deeds, codes, parts, hint="page")
    loop = _inside(scope, inner, page, chains)
    if loop is None or not (stop := _stop(loop, first)):
        return None
    items, count = loop.items.name, loop.count.name
    body: list[Statement] = [
        *made,
        Line(f"{items} += {loop.listed.code}", serves=items),
        Line(f"{count} += 1", serves=count),
        Block(f"if {stop}", [Line("break", serves=items)]),
    ]
    for name in moving:
        values = [each[name] for own in sent for each in own[1:]]
        if not (code := _next(loop, values, told.want(tool, name), told)):
            return None
        body.append(Line(f"{state[name].name} = {code}", serves=items))
    block = Block(
        "while True", body, parts=[Part("derived", f"the pages of {tool}", f"until {stop}")]
    )
    after = scope.doing([d for d in case.deeds if d not in deeds] for case in scope.cases)
    after = after.bind(loop.items, loop.scope.where(loop.last).term(loop.items).values)
    return Step([*before, let(loop.items, "[]"), let(loop.count, "0"), block], after)


def _inside(scope: Scope, inner: Scope, page: Variable, chains: list[list[Deed]]) -> _Loop | None:
    lists = [t for t in views.fields(inner, [page]) if all(isinstance(v, list) for v in t.values)]
    if not lists:
        return None
    listed = max(lists, key=lambda term: sum(map(len, term.values)))
    hint = "items" if listed.hint in ("page", "results", "data") else listed.hint
    items = Variable(hint, "result", f"the pages of {chains[0][0].tool}", evidence=True)
    count = Variable("pages", "counter", "")
    so_far = [
        each for own in scope.gather(inner, listed.values) for each in itertools.accumulate(own)
    ]
    inner = inner.bind(items, so_far, offered=False)
    inner = inner.bind(count, [case.path[-1] + 1 for case in inner.cases], offered=False)
    last = [deed is chain[-1] for chain in chains for deed in chain]
    return _Loop(inner, page, listed, items, count, last)


def _next(loop: _Loop, values: list[Any], want: Want, told: Told) -> str:
    """Write an argument's next value, from the page just read or from a count."""
    items, count = loop.items.name, loop.count.name
    counts = (
        [f"len({items})"] if _OFFSET.search(f"{want.name} {values[0]}") else [f"{count} + 1", count]
    )
    offers = {Variable("page", "counter", ""): code for code in counts}
    offers[Variable("last", "result", "")] = f"{items}[-1]"
    scope = loop.going
    for variable, code in offers.items():
        if found := scope.evaluate(code):
            scope = scope.bind(variable, found)
    derived = Deriver(scope, told).derive(values, want)
    codes = {variable.name: code for variable, code in offers.items()}
    if derived is None or not names_in(derived.code) & {*codes, loop.page.name}:
        return ""
    return substitute(derived.code, codes)


def _stop(loop: _Loop, sent: dict[str, Any]) -> str:
    """Find what is true of just the last pages."""
    tests = _endings(loop, re.findall(r"\d+", str(list(sent.values()))))
    return next((c for c in tests if loop.scope.evaluate(f"bool({c})") == tuple(loop.last)), "")


def _endings(loop: _Loop, sizes: list[str]) -> Iterator[str]:
    """Give the usual ways to know the last page, the surest first."""
    terms = [term for term in views.fields(loop.going, [loop.page])[1:] if not term.cost]
    for term in terms:
        if calls.MORE.search(term.hint):
            yield f"not {term.code}"
            yield "not " + re.sub(r"\[('\w+')\]$", r".get(\1)", term.code)
        elif words.stems(term.hint) & {"last", "done", "final"} and not any(term.values):
            yield term.code
    yield f"not {loop.listed.code}"
    for term in (each for each in terms if all(map(words.is_number, each.values))):
        if re.search(r"pages|page_?count|last_?page", term.hint, re.I):
            yield f"{loop.count.name} >= {term.code}"
        elif re.search(r"total|count", term.hint, re.I):
            yield f"len({loop.items.name}) >= {term.code}"
    full = len(loop.listed.values[0])
    if str(full) in sizes or len(loop.going.cases) > 1:
        yield f"len({loop.listed.code}) < {full}"


def _chain(deeds: tuple[Deed, ...]) -> list[Deed]:
    """Follow a read to each later one that asks for the page after it."""
    chain = [deeds[0]]
    for deed in deeds[1:]:
        last = chain[-1]
        if deed.tool != last.tool or type(data_of(deed.result)) is not type(data_of(last.result)):
            continue
        changed = [n for n, v in deed.arguments.items() if not same(v, last.arguments.get(n))]
        if changed and all(_turns_page(name, deed, last) for name in changed):
            chain.append(deed)
    return chain


def _turns_page(name: str, deed: Deed, last: Deed) -> bool:
    now, before = str(deed.arguments[name]), str(last.arguments.get(name))
    pointers = (
        v for key, v in leaves(last.result) if calls.MORE.search(key) and isinstance(v, str)
    )
    paging = rf"[?&/](?:{_PAGING.pattern})\w*[=/][^&]*"
    return (
        bool(_PAGING.fullmatch(name.partition("_")[0]))
        or any(pointer and pointer in now for pointer in pointers)
        or re.sub(paging, "", now) == re.sub(paging, "", before)
    )
