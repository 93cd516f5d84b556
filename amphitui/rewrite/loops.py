"""Finds the list that the next calls go through, and writes a loop over it, or a choice from it."""

import re
from dataclasses import replace
from typing import NamedTuple

from amphitui.rewrite import calls, conditions, judgement, views, words
from amphitui.rewrite.conditions import Condition, negated
from amphitui.rewrite.draft import Draft, Step, Stop
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Table, Variable, substitute
from amphitui.rewrite.statements import Block, Line, Statement, guard, judges, let, needed
from amphitui.rewrite.turns import Turns, turns

_SYNTAX = {"api", "select", "v"}
_ORDERED = re.compile(r"\b(in (\w+ )?order|order of|first|priority|sorted|alphabetical\w*)\b", re.I)


class Passage(NamedTuple):
    """How the calls of every case fall on one table."""

    table: Table
    inner: Scope
    turns: list[Turns]

    @property
    def flags(self) -> list[bool]:
        return [bool(case.deeds) for case in self.inner.cases]

    @property
    def size(self) -> int:
        return sum(own.size for own in self.turns)

    @property
    def widest(self) -> int:
        return max(len(own.by_row) for own in self.turns)

    @property
    def tool(self) -> str:
        deeds = [deed for case in self.inner.cases for deed in case.deeds]
        return next((deed for deed in deeds if deed.changes), deeds[0]).tool


def loop(draft: Draft, scope: Scope) -> Step | None:
    """Write a loop; or bind the one row that the calls are about, and leave the calls for later."""
    passages = (_passage(scope, table) for table in views.tables(scope))
    found = [each for each in passages if any(own.telling for own in each.turns)]
    found.sort(key=lambda each: (-each.size, not all(each.flags), each.table.cost))
    for passage in filter(_plausible, found):
        if any(own.early for own in passage.turns):
            pairs = zip(scope.cases, passage.turns, strict=True)
            moved = ([*t.early, *(d for d in case.deeds if d not in t.early)] for case, t in pairs)
            return Step([], scope.doing(moved))
        step = _one_or_each(draft, scope, passage)
        if step and any(own.batched for own in passage.turns) and judges(needed(step.statements)):
            # What was done for each item may have depended on what was read about them all.
            apart = _passage(scope, passage.table, split=True)
            step = _each(draft, scope, apart) if apart.widest > 1 else step
        if step:
            return step
    return None


def _passage(scope: Scope, table: Table, split: bool = False) -> Passage:
    inner = scope.inside(table)
    known = [
        term
        for term in views.fields(scope)
        if not term.cost and not (term.variable.listing and term.code == term.variable.name)
        if all(isinstance(value, str | int | float) for value in term.values)
    ]
    found = [
        turns(rows, case.deeds, frozenset(str(t.values[at]).lower().strip() for t in known), split)
        for at, (case, rows) in enumerate(zip(scope.cases, scope.rows(inner, table), strict=True))
    ]
    own = {case.path: each.by_row for case, each in zip(scope.cases, found, strict=True)}
    deeds = (own[case.path[:-1]].get(case.path[-1], ()) for case in inner.cases)
    return Passage(table, inner.doing(deeds), found)


def _plausible(passage: Passage) -> bool:
    firsts = [case.deeds[0].kind for case in passage.inner.cases if case.deeds]
    # A case that does the same later on has something else to do first.
    lagging = any(
        d.kind in firsts and d.changes for t in passage.turns if not t.by_row for d in t.rest[1:]
    )
    alike = len(set(firsts)) < len(firsts) and passage.widest > 1
    return not lagging and (alike or passage.table.kind != "mapping")


def _one_or_each(draft: Draft, scope: Scope, passage: Passage) -> Step | None:
    table, told, flags = passage.table, draft.told, passage.flags
    found = conditions.separate(passage.inner, flags, told)
    sent = (name for case in passage.inner.cases for deed in case.deeds for name in deed.arguments)
    several = told.means_several(" ".join([table.hint, passage.tool, *sent]))
    one = all(len(own.by_row) == 1 for own in passage.turns)
    if one and not _needs_the_row(draft, scope, passage):
        return None
    if table.kind == "text":
        # Any text has lines. They are a list only if all of them, or a named sort, are used alike.
        kinds = {case.deeds[0].kind for case in passage.inner.cases if case.deeds}
        if found is None or len(kinds) > 1 or (one and (scope.entered or not several)):
            return None
        step = _each(draft, scope, passage)
        return None if judges(needed(step.statements)) and not all(flags) else step
    if one and (step := _pick(draft, scope, passage, found, several)):
        return step
    return _each(draft, scope, passage)


def _needs_the_row(draft: Draft, scope: Scope, passage: Passage) -> bool:
    """Tell whether a call was made from a row, and does not merely have a word of it."""
    inner = passage.inner.where(passage.flags)
    if len({calls.signature(deed, draft.told) for deed in inner.heads}) > 1:
        return True
    trial = replace(draft, consumed=set())
    calls.Arguments(trial, inner, inner.heads, {})
    if not any(variable.name in trial.consumed for variable in passage.table.variables):
        return False
    # A table or a route that the task names was only looked up in the list, not chosen from it.
    deed, task = inner.heads[0], words.stems(draft.told.fixed) - words.GRAMMAR
    sent = words.stems(str(list(deed.arguments.values())))
    named = not deed.changes and sent & task and sent <= task | words.GRAMMAR | _SYNTAX
    return not named or calls.Arguments(trial, scope, inner.heads, {}).judged


def _pick(
    draft: Draft, scope: Scope, passage: Passage, found: Condition | None, several: bool
) -> Step | None:
    table, inner, flags = passage.table, passage.inner, passage.flags
    names = [variable.name for variable, _ in table.columns]
    row = names[0] if len(names) == 1 else f"({', '.join(names)})"
    positions = [min(own.by_row) for own in passage.turns]
    what, before = f"which item to call {passage.tool} for", list[Statement]()
    by_key = found and re.search(r" == (str\()?_v", found.code) and (scope.entered or not several)
    ranked = (
        conditions.ranking(inner, table, flags, draft.told) if len(flags) > len(positions) else None
    )
    if ranked:
        own = [t for t in conditions.stated(inner, draft.told) if t.field.variable.name in names]
        held = (
            t
            for t in own
            if t.field.code not in ranked[1]
            and all(v for v, f in zip(t.values, flags, strict=True) if f)
        )
        among = " and ".join(dict.fromkeys(test.code for test in held))
        key = substitute(
            ranked[1], {n: f"row[{at}]" for at, n in enumerate(names) if len(names) > 1}
        )
        listed = (
            f"[{table.each(row, among)}]" if among else table.clause(names).partition(" in ")[2]
        )
        code = f"{ranked[0]}({listed}, key=lambda {'row' if len(names) > 1 else row}: {key})"
        part = Part("derived", what, f"the {ranked[0]}imum that the task asks for")
    elif found and (by_key or not several):
        test = " and ".join(filter(None, [found.code, *found.assumed]))
        listed = f"[{table.each(row, test)}]" if test or len(names) > 1 else table.columns[0][1]
        code = f"only({listed}, {views.singular(table.hint)!r})"
        part = Part("checked", what, "just one fits, or else the agent takes over")
    elif (end := _end(draft, scope, passage)) is not None and len(names) == 1:
        code = f"{table.columns[0][1]}[{end}]"
        part = Part("derived", what, f"the {'last' if end else 'first'} of the list")
    elif several and (found or not re.search(r"\w{3}est\b|\bmost\b", draft.told.fixed)):
        return None
    else:
        (before, scope), number = judgement.rows(draft, scope, table, passage.tool, positions)
        picked = [
            f"{'list(' + c + ')' if table.kind == 'mapping' else c}[{number}]"
            for _, c in table.columns
        ]
        code, part = ", ".join(picked), None
    draft.explained |= bool(ranked or (found and found.code))
    draft.consume(code)
    holder = Variable("row", "item", "the item")
    statements = [*before, line := Line(code, holder.name, parts=[part] if part else [])]
    chosen = inner.where(flags)
    for at, (variable, _) in enumerate(table.columns):
        own_ = replace(variable, about=variable.about.replace("each", "one"))
        if variable.name in scope.cases[0].values:
            own_ = Variable(own_.hint, "item", own_.about, own_.evidence)
        if len(names) > 1:
            statements.append(let(own_, f"{holder.name}[{at}]"))
        else:
            line.target = own_.name
        scope = scope.bind(own_, chosen.term(variable).values)
    return Step(statements, scope)


def _end(draft: Draft, scope: Scope, passage: Passage) -> int | None:
    """Give 0 or -1 if the agent took the first or the last row, and not by chance."""
    sizes = [len(rows) for rows in scope.rows(passage.inner, passage.table)]
    positions = [min(own.by_row) for own in passage.turns]
    often = sum(size > 1 for size in sizes) > 2
    if not any(positions) and (often or re.search(r"\b(first|top)\b(?! \d)", draft.told.fixed)):
        return 0
    last = all(at == size - 1 for at, size in zip(positions, sizes, strict=True))
    return -1 if last and (often or re.search(r"\blast\b(?! \d)", draft.told.fixed)) else None


def _each(draft: Draft, scope: Scope, passage: Passage) -> Step:
    before: list[Statement] = []
    found = conditions.separate(passage.inner, passage.flags, draft.told)
    parts = [
        Part("derived", f"a loop for {passage.tool}", f"over {passage.table.columns[0][0].about}")
    ]
    shuffled = any(_is_shuffled(own) for own in passage.turns)
    reordered = any(list(own.by_row) != sorted(own.by_row) for own in passage.turns)
    if found and reordered and (table := _sorted(draft, scope, passage)):
        passage = _passage(scope, table)
    elif found is None or (shuffled and _ORDERED.search(draft.told.fixed)):
        chosen = [list(own.by_row) for own in passage.turns]
        (before, scope), numbers = judgement.rows(draft, scope, passage.table, passage.tool, chosen)
        table = passage.table
        wrap = "list({})" if table.kind == "mapping" else "{}"
        columns = tuple((v, f"[{wrap.format(c)}[n] for n in {numbers}]") for v, c in table.columns)
        hidden = replace(scope, entered=scope.entered | {code for _, code in table.columns})
        deeds = (own for each in passage.turns for own in each.by_row.values())
        table = Table(columns, table.hint)
        passage, found = (
            Passage(table, hidden.inside(table).doing(deeds), passage.turns),
            Condition(),
        )
    elif shuffled:
        draft.reordered = True
        parts.append(
            Part("literal", "the order of the loop", "the list's, which was not the agent's")
        )
    for _, code in passage.table.columns:
        draft.consume(code)
    plan = draft.plan(draft, passage.inner.where(passage.flags))
    body = [
        *(
            guard(
                negated(code),
                "No run shows an item like this one.",
                "each item is of the sort that the task names",
            )
            for code in found.assumed
        ),
        *plan.statements,
    ]
    draft.explained |= bool(found.code or found.assumed)
    if found.code:
        body = [Block(f"if {found.code}", body, parts=[Part("derived", "a filter", found.code)])]
    after = scope.doing(own.rest for own in passage.turns)
    lists, after = _collect(after, passage.table, plan.stops, bool(found.code))
    return Step([*before, *lists, Block(passage.table, body, parts=parts)], after)


def _is_shuffled(own: Turns) -> bool:
    rounds = {deed.round for deeds in own.by_row.values() for deed in deeds if deed.changes}
    return len(rounds) > 1 and list(own.by_row) != sorted(own.by_row)


def _sorted(draft: Draft, scope: Scope, passage: Passage) -> Table | None:
    """Find the order that the agent went in: alphabetical, reversed, or by a field that is named."""
    [(item, code), *others] = passage.table.columns
    terms = [
        t
        for t in views.fields(passage.inner, [item])[1:]
        if not t.cost and draft.told.names(t.hint)
    ]
    keys = [f", key=lambda {item.name}: {(views.as_number(t) or t).code}" for t in terms]
    forms = [f"sorted({code}{k}{r})" for k in [*keys, ""] for r in ("", ", reverse=True")]
    for form in [*forms, f"{code}[::-1]"] if not others else ():
        table = replace(passage.table, columns=((item, form),))
        tried = _passage(replace(scope, entered=scope.entered | {code}), table)
        same = [own.size for own in tried.turns] == [own.size for own in passage.turns]
        if same and all(list(own.by_row) == sorted(own.by_row) for own in tried.turns):
            return table
    return None


def _collect(scope: Scope, table: Table, stops: list[Stop], filtered: bool) -> Step:
    """Keep a list of what each turn bound, for whatever comes after the loop."""
    outer, starts, tables = scope, list[Statement](), []
    items, shown = dict(table.columns), set[Variable]()

    def keep(variable: Variable, hint: str, stop: Stop) -> str:
        nonlocal scope
        kept = Variable(
            hint,
            "result",
            f"all of {variable.about.replace('each item of ', '')}",
            variable.evidence and variable not in shown,
        )
        shown.add(variable)
        starts.append(let(kept, "[]"))
        stop.group.body.append(Line(f"{kept.name}.append({variable.name})", serves=kept.name))
        scope = scope.bind(kept, outer.gather(stop.scope, stop.scope.term(variable).values))
        return kept.name

    for at, stop in enumerate(each for each in stops if each is stops[0] or each.scope.worked):
        whole = not (at or filtered)
        new = [v for v in stop.scope.variables if v not in outer.variables and v not in items]
        new = [v for v in new if v.evidence or v is stop.scope.outcome or v.source == "judged"]
        columns = [
            (v, code if whole else keep(v, f"chosen_{views.plural(v.hint)}", stop))
            for v, code in items.items()
        ]
        columns += [(v, keep(v, views.plural(v.hint), stop)) for v in new]
        if new or not whole:
            tables.append(
                Table(tuple(columns), table.hint, "listing" if table.kind == "text" else "list")
            )
    results = Variable("results", "result", "the results of the loop")
    ends = [stop for stop in stops if stop.is_end and stop.scope.outcome]
    for stop in ends:
        assert stop.scope.outcome is not None
        stop.group.body.append(
            Line(f"{results.name}.append({stop.scope.outcome.name})", serves=results.name)
        )
    if ends:
        starts.append(let(results, "[]"))
        scope = replace(
            scope.bind(results, [[]] * len(scope.cases), offered=False), outcome=results
        )
    return Step(starts, replace(scope, tables=(*scope.tables, *reversed(tables))))
