"""One read made again and again until its answer changes, as a loop that waits."""

from dataclasses import replace

from amphitui.rewrite import calls, views
from amphitui.rewrite.conditions import negated
from amphitui.rewrite.deeds import Deed
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Term
from amphitui.rewrite.statements import Block, Line, Statement, guard
from amphitui.rewrite.strings import literal

MOST_POLLS = 600


def polls(draft: Draft, scope: Scope) -> Step | None:
    chains = [_chain(case.deeds) for case in scope.cases]
    if max(map(len, chains)) < 2:
        return None
    arguments = calls.Arguments(draft, scope, scope.heads)
    deeds, inner = [deed for chain in chains for deed in chain], arguments.scope.repeated(chains)
    made, inner, status = calls.request(inner, deeds, arguments.codes, arguments.parts)
    last = [deed is chain[-1] for chain in chains for deed in chain]
    terms = sorted(views.fields(inner, [status]), key=lambda term: "stat" not in term.hint.lower())
    found = next(filter(None, (_states(term, last) for term in terms)), None)
    if found is None:
        return None
    waiting, finished = found
    draft.consume(finished)
    draft.explained = True
    leave = Block(f"if {negated(waiting)}", [Line("break", effect=True)])
    part = Part("derived", f"a wait on {deeds[0].tool}", f"each second, until {finished}")
    body: list[Statement] = [*made, leave, Line("await asyncio.sleep(1)", effect=True)]
    wait = Block(f"for _ in range({MOST_POLLS})", body, parts=[part])
    check = guard(negated(finished), "The wait did not end as in the runs.", "the wait ends well")
    cases = []
    for case, ended, chain in zip(scope.cases, inner.where(last).cases, chains, strict=True):
        end = case.deeds.index(chain[-1]) + 1
        draft.waited += [deed for deed in case.deeds[:end] if deed not in chain]
        cases.append(replace(case, values=ended.values, deeds=case.deeds[end:]))
    return Step([*arguments.before, wait, check], replace(inner, cases=tuple(cases)))


def _chain(deeds: tuple[Deed, ...]) -> list[Deed]:
    chain = []
    for deed in deeds:
        if (deed.tool, deed.arguments) == (deeds[0].tool, deeds[0].arguments):
            chain.append(deed)
        elif not deed.only_waits:
            break
    return chain


def _states(term: Term, last: list[bool]) -> tuple[str, str] | None:
    """Give the tests for "still going" and for "finished", if this field is what was watched."""
    if not all(isinstance(value, str | bool) for value in term.values):
        return None
    done, busy = (
        list(dict.fromkeys(v for v, end in zip(term.values, last, strict=True) if end is side))
        for side in (True, False)
    )
    if len(done) > 1 or done[0] in busy:
        return None
    if isinstance(done[0], bool):
        finished = term.code if done[0] else f"not {term.code}"
        return negated(finished), finished
    return f"{term.code} in {literal(busy)}", f"{term.code} == {done[0]!r}"
