"""Sorts the agent's next calls into turns of a loop, one for each row that they are about.

An agent may finish one item before the next, or make one kind of call for all of them at once.
Either way a call belongs to the row whose values, or whose earlier results, it mentions.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amphitui.rewrite import views, words
from amphitui.rewrite.deeds import Deed, leaves
from amphitui.rewrite.mentions import Marks
from amphitui.rewrite.scope import Scope, Table

_LONGEST_GAP = 6
"""How many calls in a row may mention no item before the loop is taken to be over."""


@dataclass
class Turns:
    """One case's way through a loop."""

    rest: tuple[Deed, ...]
    """The calls after it."""
    by_row: dict[int, list[Deed]] = field(default_factory=dict)
    """In the order that the agent took the rows."""
    early: list[Deed] = field(default_factory=list)
    """Calls made during the loop that belong before it."""
    telling: bool = False
    """Whether some call has a value that only the list could have given."""
    batched: bool = False
    """Whether all the reading came before the first change."""

    @property
    def size(self) -> int:
        return sum(map(len, self.by_row.values()))

    @property
    def shuffled(self) -> bool:
        """Whether changes were made one after another, and not in the list's order."""
        rounds = {deed.round for own in self.by_row.values() for deed in own if deed.changes}
        return len(rounds) > 1 and list(self.by_row) != sorted(self.by_row)


class Passage(NamedTuple):
    """How the calls of every case fall on one table."""

    table: Table
    inner: Scope
    """A case for each row, with the calls that were made for it."""
    turns: list[Turns]

    @property
    def flags(self) -> list[bool]:
        return [bool(case.deeds) for case in self.inner.cases]

    @property
    def deeds(self) -> list[Deed]:
        return [deed for case in self.inner.cases for deed in case.deeds]

    @property
    def openers(self) -> list[str]:
        return [case.deeds[0].kind for case in self.inner.cases if case.deeds]

    @property
    def tool(self) -> str:
        return next((deed for deed in self.deeds if deed.changes), self.deeds[0]).tool

    @property
    def size(self) -> int:
        return sum(own.size for own in self.turns)

    @property
    def widest(self) -> int:
        return max(len(own.by_row) for own in self.turns)

    @property
    def in_order(self) -> bool:
        return all(list(own.by_row) == sorted(own.by_row) for own in self.turns)

    @property
    def plausible(self) -> bool:
        openers = self.openers
        # A case that does the same later on has something else to do first.
        idle = (deed for own in self.turns if not own.by_row for deed in own.rest[1:])
        if any(deed.changes and deed.kind in openers for deed in idle):
            return False
        alike = len(set(openers)) < len(openers) and self.widest > 1
        return any(own.telling for own in self.turns) and (alike or self.table.kind != "mapping")


def passage_of(scope: Scope, table: Table, split: bool = False) -> Passage:
    """`split` ends the loop before its first change, to leave that to a second one."""
    inner = scope.inside(table)
    singles = [
        term
        for term in views.fields(scope)
        if not term.cost and not (term.variable.listing and term.code == term.variable.name)
        if all(isinstance(value, str | int | float) for value in term.values)
    ]
    found = {}
    for at, (case, rows) in enumerate(zip(scope.cases, scope.rows(inner, table), strict=True)):
        known = frozenset(str(term.values[at]).lower().strip() for term in singles)
        found[case.path] = _turns(rows, case.deeds, known, split)
    deeds = (found[case.path[:-1]].by_row.get(case.path[-1], ()) for case in inner.cases)
    return Passage(table, inner.doing(deeds), list(found.values()))


def _turns(rows: list[Any], deeds: tuple[Deed, ...], known: frozenset[str], split: bool) -> Turns:
    owners, telling = _owners(rows, deeds, known, split)
    while owners and owners[-1] is None:
        owners.pop()
    if not owners:
        return Turns(deeds)
    loose = [at for at, owner in enumerate(owners) if owner is None]
    kinds = Counter(deeds[at].kind for at in loose)
    begun = len(set(owners) - {None})
    leading = owners[0] is None
    sent = {repr(deeds[at].arguments) for at in loose if deeds[at].kind == deeds[0].kind}
    if leading and (begun < 2 or kinds[deeds[0].kind] < begun or len(sent) > 1):
        return Turns(deeds)
    found = Turns((), telling=telling)
    end = len(owners)
    for at, (deed, owner) in enumerate(zip(deeds, owners, strict=False)):
        if owner is None and kinds[deed.kind] == 1 and begun > 1:
            if len(found.by_row) == begun:
                end = at  # every row has had its turn, so what follows is a second loop
                break
            if _prepares(deed, deeds[:at], deeds[at + 1 : end]):
                found.early.append(deed)
                continue
        near = owners[at:] if leading else owners[at::-1]
        found.by_row.setdefault(next(o for o in near if o is not None), []).append(deed)
    if leading and any(own[0].kind != deeds[0].kind for own in found.by_row.values()):
        return Turns(deeds)
    last = next((own for own in found.by_row.values() if own[-1] is deeds[end - 1]), [])
    shapes = [[deed.kind for deed in own] for own in found.by_row.values() if own is not last]
    while end < len(deeds) and not leading and deeds[end].kind in kinds:
        longer = [deed.kind for deed in (*last, deeds[end])]
        if not any(shape[: len(longer)] == longer for shape in shapes):
            break
        last.append(deeds[end])
        end += 1
    changes = [deed.changes for deed in deeds[:end]]
    found.rest, found.batched = deeds[end:], changes == sorted(changes) and len(set(changes)) > 1
    return found


def _owners(
    rows: list[Any], deeds: tuple[Deed, ...], known: frozenset[str], split: bool
) -> tuple[list[int | None], bool]:
    marks, telling = Marks(rows), False
    owners: list[int | None] = []
    made: set[tuple[int, str]] = set()
    changed: dict[int, str] = {}
    current = changing = gap = 0
    for deed in deeds:
        own = marks.owners(deed, known)
        tied = own or marks.owners(deed)
        gap = 0 if tied else gap + 1
        if gap > _LONGEST_GAP or (split and deed.changes):
            break
        if not tied:
            owners.append(None)
            continue
        row = min(tied, key=lambda row: ((row, deed.kind) in made, row < current, row))
        if deed.changes:
            # Coming back to change a row again begins a new stage, whose order must be kept.
            if row != changing and changed.get(row, deed.round) != deed.round:
                break
            changed[changing := row] = deed.round
        telling, current = telling or bool(own), row
        owners.append(row)
        made.add((row, deed.kind))
        marks.add(row, deed.result, learned=True)
    return owners, telling


def _prepares(deed: Deed, before: tuple[Deed, ...], after: tuple[Deed, ...]) -> bool:
    """Tell whether a call made once, early in a loop, served all the turns."""
    if not deed.changes:
        return not any(each.changes for each in before) or deed.access == "read"
    paths = [
        word for _, value in leaves(deed.arguments) for word in str(value).split() if "/" in word
    ]
    later = [str(each.arguments) for each in after if each.changes]
    shared = any(all(words.holds(text, path) for text in later) for path in paths)
    return bool(later) and shared and not any(each.changes for each in before)
