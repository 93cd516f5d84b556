"""Writes a block for all its cases at once, taking calls off the front of each until none is left.

Where the cases go through a list it writes a loop, where they agree a call, and where they part a
branch. Each of those falls back on judgement, so every run can be written somehow.
"""

from dataclasses import replace

from amphitui.rewrite import calls, conditions, judgement, loops, pages, polls
from amphitui.rewrite.conditions import negated
from amphitui.rewrite.deeds import ASK, Deed
from amphitui.rewrite.draft import Draft, Plan, Step, Stop
from amphitui.rewrite.mentions import mentions
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Case, Scope
from amphitui.rewrite.statements import Block, Statement, guard, judges, needed

_MOST_PICKS = 4


def plan(draft: Draft, scope: Scope, wary: str = "") -> Plan:
    """`wary` is a reason to leave to the agent all that follows the plain reads."""
    statements: list[Statement] = []
    done: list[str] = []
    idle = 0
    while any(case.deeds for case in scope.cases):
        step = _next(draft, scope, done, may_pick=idle < _MOST_PICKS)
        left = [deed for case in step.scope.cases for deed in case.deeds] if step else []
        taken = {deed: None for case in scope.cases for deed in case.deeds}
        for deed in left:
            taken.pop(deed, None)
        risky = step is None or judges(step.statements) or any(deed.changes for deed in taken)
        if wary and scope.evidence and risky:
            break
        if step is None:
            branched = _branch(draft, scope)
            return Plan(statements + branched.statements, branched.stops)
        idle = 0 if taken else idle + 1
        done += [deed.tool for deed in taken if deed.changes or deed.tool == ASK]
        statements, scope = statements + step.statements, step.scope
    if wary and scope.evidence:
        step = judgement.hand_over(draft, scope, [len(c.deeds) for c in scope.cases], done, wary)
        statements, scope = statements + step.statements, step.scope
    return Plan([*statements, end := Block()], [Stop(end, scope, True)])


def _next(draft: Draft, scope: Scope, done: list[str], may_pick: bool) -> Step | None:
    if may_pick and (step := loops.loop(draft, scope)):
        return step
    if len(_groups(draft, scope)) > 1:
        aligned = _aligned(draft, scope)
        return Step([], aligned) if aligned else None
    head = scope.heads[0]
    reads = not head.changes and head.tool != ASK
    if reads and (step := pages.pages(draft, scope) or polls.polls(draft, scope)):
        return step
    step, judged = calls.call(draft, scope)
    again = [
        max(at for at, deed in enumerate(case.deeds) if deed.kind == head.kind) + 1
        for case in scope.cases
    ]
    if judged and head.changes and max(again) > 1 and _improvised(draft, step.scope, head):
        # The model chose how many calls to make, and not just what to put in them.
        pairs = list(zip(scope.cases, again, strict=True))
        if any(mentions(c.deeds[n:], deed.result) for c, n in pairs for deed in c.deeds[:n]):
            again = [len(case.deeds) for case in scope.cases]
        return judgement.hand_over(draft, scope, again, done, "the model chose how many to make")
    return step


def _improvised(draft: Draft, scope: Scope, head: Deed) -> bool:
    """Tell whether the next call of the same kind takes judgement too."""
    later = scope.doing([d for d in case.deeds if d.kind == head.kind] for case in scope.cases)
    if len(_groups(draft, later)) > 1:
        return True
    return calls.call(replace(draft, consumed=set(draft.consumed)), later)[1]


def _groups(draft: Draft, scope: Scope) -> dict[tuple[str, ...], list[bool]]:
    """Flag the cases for each thing that comes next; doing nothing more comes last."""
    heads = [calls.signature(c.deeds[0], draft.told) if c.deeds else () for c in scope.cases]
    kinds = sorted(dict.fromkeys(heads), key=lambda kind: not kind)
    return {kind: [head == kind for head in heads] for kind in kinds}


def _aligned(draft: Draft, scope: Scope) -> Scope | None:
    """Make the cases agree, if they differ only by a stray read or an order that is no matter."""
    for kind in _groups(draft, scope):
        moved = [_bring_forward(draft, case, kind) for case in scope.cases]
        if all(deeds is not None for deeds in moved):
            return scope.doing(deeds or () for deeds in moved)
    return None


def _bring_forward(draft: Draft, case: Case, kind: tuple[str, ...]) -> list[Deed] | None:
    deeds, passed = case.deeds, list[Deed]()
    for at, deed in enumerate(deeds):
        if calls.signature(deed, draft.told) == kind:
            free = all(
                d.round == deed.round or not (d.changes or deed.changes or d.tool == ASK)
                for d in passed
            )
            if free and not any(
                mentions([deed], each.result) for each in passed if each.round != deed.round
            ):
                return [deed, *passed, *deeds[at + 1 :]]
            stray = all(_is_stray(each, deeds[at:]) for each in passed)
            return list(deeds[at:]) if stray else None
        passed.append(deed)
    return [] if not kind and all(_is_stray(each, ()) for each in passed) else None


def _is_stray(deed: Deed, later: tuple[Deed, ...]) -> bool:
    unlocks = any(deed.files & each.files for each in later)
    return (
        deed.access == "read" and deed.tool != ASK and not (unlocks or mentions(later, deed.result))
    )


def _branch(draft: Draft, scope: Scope) -> Plan:
    """Branch; and come together again where the cases do, if what follows is the same for all."""
    for kind in dict.fromkeys(deed.kind for deed in scope.cases[0].deeds):
        joins = [
            next((at for at, d in enumerate(c.deeds) if d.kind == kind), -1) for c in scope.cases
        ]
        if min(joins) < 0 or not max(joins):
            continue
        pairs = list(zip(scope.cases, joins, strict=True))
        tail = plan(draft, scope.doing(case.deeds[at:] for case, at in pairs))
        uses = any(
            mentions(c.deeds[at:], d.result)
            for c, at in pairs
            for d in c.deeds[:at]
            if not d.changes
        )
        changes = any(deed.changes for case, at in pairs for deed in case.deeds[at:])
        if changes and not uses and not judges(needed(tail.statements)):
            middle = _fork(draft, scope.doing(case.deeds[:at] for case, at in pairs))
            return Plan(middle.statements + tail.statements, tail.stops)
        break
    forked = _fork(draft, replace(scope, worked=False))
    return Plan(
        [before := Block(), *forked.statements], [Stop(before, scope, False), *forked.stops]
    )


def _fork(draft: Draft, scope: Scope) -> Plan:
    groups = _groups(draft, scope)
    for flags in groups.values():
        if (found := conditions.separate(scope, flags, draft.told)) and found.code:
            draft.explained = True
            draft.consume(found.code)
            one, other = (
                plan(draft, scope.where(f is side for f in flags)) for side in (True, False)
            )
            part = Part("derived", "a branch", found.code)
            block = Block(f"if {found.code}", one.statements, other.statements, [part])
            message, what = "No run shows a case like this one.", "the case is one that a run shows"
            unless = [negated(code) for code in found.assumed]
            if () not in groups:  # an `else` that acts must not take in a kind that was never seen
                unless += filter(None, [conditions.leaving_out(scope, found.code)])
            checks = [guard(code, message, what) for code in unless]
            return Plan([*checks, block], one.stops + other.stops)
    labels: dict[tuple[str, ...], str] = {}
    for kind, flags in groups.items():
        deeds = scope.where(flags).cases[0].deeds
        label = " then ".join(dict.fromkeys(deed.kind for deed in deeds[:4])) or "nothing"
        labels[kind] = f"{label} with {', '.join(kind[1:])}" if label in labels.values() else label
    chosen = [
        next(labels[k] for k, flags in groups.items() if flags[at])
        for at in range(len(scope.cases))
    ]
    (asked, scope), choice = judgement.choice(draft, scope, chosen)
    plans = [(labels[kind], plan(draft, scope.where(flags))) for kind, flags in groups.items()]
    rest = plans[-1][1].statements
    for label, each in reversed(plans[:-1]):
        rest = [Block(f"if {choice.name} == {label!r}", each.statements, rest)]
    return Plan([*asked, *rest], [stop for _, each in plans for stop in each.stops])
