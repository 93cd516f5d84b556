"""Finds the list that the next calls go through, and writes a loop over it."""

import re
from dataclasses import replace

from amphitui.rewrite import conditions, judgement, picks, views
from amphitui.rewrite.conditions import Condition, negated
from amphitui.rewrite.draft import Draft, Step, Stop
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Table, Variable
from amphitui.rewrite.statements import Block, Line, Statement, guard, judges, let, needed
from amphitui.rewrite.turns import Passage, passage_of

_ORDERED = re.compile(r"\b(in (\w+ )?order|order of|first|priority|sorted|alphabetical\w*)\b", re.I)


def loop(draft: Draft, scope: Scope) -> Step | None:
    """Write a loop; or bind the one row that the calls are about, and leave the calls for later."""
    found = [passage_of(scope, table) for table in views.tables(scope)]
    found.sort(key=lambda each: (-each.size, not all(each.flags), each.table.cost))
    for passage in (each for each in found if each.plausible):
        if any(own.early for own in passage.turns):
            pairs = zip(scope.cases, passage.turns, strict=True)
            moved = ([*t.early, *(d for d in case.deeds if d not in t.early)] for case, t in pairs)
            return Step([], scope.doing(moved))
        step = _one_or_each(draft, scope, passage)
        if step and any(own.batched for own in passage.turns) and judges(needed(step.statements)):
            # What was done for each item may have depended on what was read about them all.
            apart = passage_of(scope, passage.table, split=True)
            step = _each(draft, scope, apart) if apart.widest > 1 else step
        if step:
            return step
    return None


def _one_or_each(draft: Draft, scope: Scope, passage: Passage) -> Step | None:
    table, told = passage.table, draft.told
    one = all(len(own.by_row) == 1 for own in passage.turns)
    if one and not picks.needs_the_row(draft, scope, passage):
        return None
    found = conditions.separate(passage.inner, passage.flags, told)
    sent = (name for deed in passage.deeds for name in deed.arguments)
    several = told.means_several(" ".join([table.hint, passage.tool, *sent]))
    if table.kind != "text":
        picked = picks.pick(draft, scope, passage, found, several) if one else None
        return picked or _each(draft, scope, passage)
    # Any text has lines. They are a list only if all of them, or a named sort, are used alike.
    if found is None or len(set(passage.openers)) > 1 or (one and (scope.entered or not several)):
        return None
    step = _each(draft, scope, passage)
    return None if judges(needed(step.statements)) and not all(passage.flags) else step


def _each(draft: Draft, scope: Scope, passage: Passage) -> Step:
    before: list[Statement] = []
    passage = _sliced(draft, scope, passage) or passage
    found = conditions.separate(passage.inner, passage.flags, draft.told)
    over = f"over {passage.table.variables[0].about}"
    parts = [Part("derived", f"a loop for {passage.tool}", over)]
    shuffled = any(own.shuffled for own in passage.turns)
    if found and not passage.in_order and (ordered := _sorted(draft, scope, passage)):
        passage, found = ordered, conditions.separate(ordered.inner, ordered.flags, draft.told)
    elif found and shuffled and not _ORDERED.search(draft.told.fixed):
        draft.reordered = True
        parts.append(Part("literal", "the order of the loop", "the list's, and not the agent's"))
    elif shuffled:
        found = None
    if found is None:
        (before, scope), passage = _judged(draft, scope, passage)
        found = Condition()
    for _, code in passage.table.columns:
        draft.consume(code)
    draft.explained |= bool(found.code or found.assumed)
    plan = draft.plan(draft, passage.inner.where(passage.flags))
    message, what = (
        "No run shows an item like this.",
        "each item is of the sort that the task names",
    )
    body = [*(guard(negated(code), message, what) for code in found.assumed), *plan.statements]
    if found.code:
        body = [Block(f"if {found.code}", body, parts=[Part("derived", "a filter", found.code)])]
    after = _Collector(scope.doing(own.rest for own in passage.turns), passage.table)
    after.collect(plan.stops, filtered=bool(found.code))
    return Step([*before, *after.starts, Block(passage.table, body, parts=parts)], after.scope)


def _judged(draft: Draft, scope: Scope, passage: Passage) -> tuple[Step, Passage]:
    """Have a model choose the rows and their order, and go through just those."""
    table, chosen = passage.table, [list(own.by_row) for own in passage.turns]
    step, numbers = judgement.rows(draft, scope, table, passage.tool, chosen)
    lists = (f"[{listed}[n] for n in {numbers}]" for listed in table.lists)
    narrowed = Table(tuple(zip(table.variables, lists, strict=True)), table.hint)
    inner = step.scope.entering(table).inside(narrowed)
    deeds = (own for each in passage.turns for own in each.by_row.values())
    return step, Passage(narrowed, inner.doing(deeds), passage.turns)


def _sliced(draft: Draft, scope: Scope, passage: Passage) -> Passage | None:
    """Find "the first 3" or "the last 3", if those are just the rows that were taken."""
    table = passage.table
    for variable in scope.variables:
        end = variable.near[0].lower().rpartition(" ")[2]
        if end in ("first", "last"):
            cut = f"[:{variable.name}]" if end == "first" else f"[-{variable.name}:]"
            lists = (f"{listed}{cut}" for listed in table.lists)
            narrowed = Table(tuple(zip(table.variables, lists, strict=True)), table.hint)
            tried = passage_of(scope.entering(table), narrowed)
            if tried.size == passage.size and all(tried.flags):
                draft.explained = True
                return tried
    return None


def _sorted(draft: Draft, scope: Scope, passage: Passage) -> Passage | None:
    """Find the order that the agent went in: by a named field, alphabetical, or reversed."""
    [(item, code), *others] = passage.table.columns
    terms = views.fields(passage.inner, [item])[1:]
    named = (views.as_number(t) or t for t in terms if not t.cost and draft.told.names(t.hint))
    keys = [*(f", key=lambda {item.name}: {term.code}" for term in named), ""]
    forms = [f"sorted({code}{key}{way})" for key in keys for way in ("", ", reverse=True")]
    for form in [*forms, f"{code}[::-1]"] if not others else ():
        table = replace(passage.table, columns=((item, form),))
        tried = passage_of(scope.entering(passage.table), table)
        if tried.size == passage.size and tried.in_order:
            return tried
    return None


class _Collector:
    """Keeps a list of what each turn bound, for whatever comes after the loop."""

    def __init__(self, scope: Scope, table: Table) -> None:
        self.scope = self._outer = scope
        self.starts: list[Statement] = []
        self._table = table
        self._shown: set[Variable] = set()

    def collect(self, stops: list[Stop], filtered: bool) -> None:
        worked = [stop for stop in stops if stop is stops[0] or stop.scope.worked]
        tables = [self._table_at(stop, stop is stops[0] and not filtered) for stop in worked]
        self.scope = replace(self.scope, tables=(*self.scope.tables, *filter(None, tables[::-1])))
        results = Variable("results", "result", "the results of the loop")
        outcomes = [(s, s.scope.outcome) for s in stops if s.is_end and s.scope.outcome]
        for stop, outcome in outcomes:
            _append(stop, results, outcome)
        if outcomes:
            self.starts.append(let(results, "[]"))
            empty = self.scope.bind(results, [[]] * len(self.scope.cases), offered=False)
            self.scope = replace(empty, outcome=results)

    def _table_at(self, stop: Stop, whole: bool) -> Table | None:
        """`whole` says that every row gets here, so that the lists themselves will do."""
        table, known = self._table, {*self._outer.variables, *self._table.variables}
        new = [
            variable
            for variable in stop.scope.variables
            if variable not in known
            if variable.evidence or variable is stop.scope.outcome or variable.source == "judged"
        ]
        items = [
            (v, code if whole else self._keep(v, stop, "chosen_")) for v, code in table.columns
        ]
        columns = (*items, *((variable, self._keep(variable, stop)) for variable in new))
        return Table(columns, table.hint) if new or not whole else None

    def _keep(self, variable: Variable, stop: Stop, prefix: str = "") -> str:
        about = f"all of {variable.about.removeprefix('each item of ')}"
        evidence = variable.evidence and variable not in self._shown
        kept = Variable(prefix + views.plural(variable.hint), "result", about, evidence)
        self._shown.add(variable)
        self.starts.append(let(kept, "[]"))
        _append(stop, kept, variable)
        values = self._outer.gather(stop.scope, stop.scope.term(variable).values)
        self.scope = self.scope.bind(kept, values)
        return kept.name


def _append(stop: Stop, kept: Variable, variable: Variable) -> None:
    stop.group.body.append(Line(f"{kept.name}.append({variable.name})", serves=kept.name))
