"""One row out of a list: by a key, by a ranking, by its place, or else by judgement."""

import re
from dataclasses import replace

from amphitui.rewrite import calls, conditions, judgement, views, words
from amphitui.rewrite.conditions import Condition
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Table, Variable, substitute
from amphitui.rewrite.statements import Line, Statement, let
from amphitui.rewrite.told import Told
from amphitui.rewrite.turns import Passage

_SYNTAX = {"api", "select", "v"}
_SUPERLATIVES = {
    "max": r"largest|biggest|highest|most|max\w*|longest|best|newest|latest",
    "min": r"smallest|cheapest|lowest|least|fewest|min(imum)?|shortest|worst|oldest|earliest",
}
_MEASURES = {
    "cheapest|expensive": "price cost",
    "largest|biggest|smallest": "size bytes amount total",
    "newest|latest|recent|oldest|earliest": "date time created updated modified mtime published",
}


def needs_the_row(draft: Draft, scope: Scope, passage: Passage) -> bool:
    """Tell whether a call was made from a row, and does not merely have a word of it."""
    inner = passage.inner.where(passage.flags)
    if len({calls.signature(deed, draft.told) for deed in inner.heads}) > 1:
        return True
    trial = replace(draft, consumed=set())
    within = calls.Arguments(trial, inner, inner.heads)
    if not any(variable.name in trial.consumed for variable in passage.table.variables):
        return False
    # A table or a route that the task names was only looked up in the list, not chosen from it.
    deed, task = inner.heads[0], words.stems(draft.told.fixed) - words.GRAMMAR
    sent = words.stems(str(list(deed.arguments.values())))
    named = not deed.changes and sent & task and sent <= task | words.GRAMMAR | _SYNTAX
    without = calls.Arguments(trial, scope, inner.heads)
    return without.judged or (not named and without.fixed > within.fixed)


def pick(
    draft: Draft, scope: Scope, passage: Passage, found: Condition | None, several: bool
) -> Step | None:
    """Bind the one row that each case acted on. Give `None` if a loop is what was meant."""
    table, told = passage.table, draft.told
    what, before = f"which item to call {passage.tool} for", list[Statement]()
    by_key = found and re.search(r" == (str\()?_v", found.code) and scope.entered
    parts = []
    if code := _ranked(passage, told):
        parts = [Part("derived", what, "by the ranking that the task asks for")]
        draft.explained = True
    elif found and (by_key or not several):
        test = " and ".join(filter(None, [found.code, *found.assumed]))
        code = f"only({_rows(table, test)}, {views.singular(table.hint)!r})"
        parts = [Part("checked", what, "just one fits, or else the agent takes over")]
        draft.explained |= bool(test)
    elif (end := _end(scope, passage, told)) is not None and len(table.columns) == 1:
        code = f"{table.columns[0][1]}[{end}]"
        parts = [Part("derived", what, f"the {'last' if end else 'first'} of the list")]
    elif several and (found or not re.search(r"\w{3}est\b|\bmost\b", told.fixed)):
        return None
    else:
        positions = [min(own.by_row) for own in passage.turns]
        (before, scope), number = judgement.rows(draft, scope, table, passage.tool, positions)
        code = ", ".join(f"{listed}[{number}]" for listed in table.lists)
    draft.consume(code)
    chosen, bound = passage.inner.where(passage.flags), []
    for variable in table.variables:
        own = replace(variable, about=variable.about.replace("each", "one"))
        if variable.name in scope.cases[0].values:
            own = Variable(own.hint, "item", own.about, own.evidence)
        scope = scope.bind(own, chosen.term(variable).values)
        bound.append(own)
    if len(bound) == 1:
        return Step([*before, Line(code, bound[0].name, parts=parts)], scope)
    row = Variable("row", "item", "")
    unpacked = (let(variable, f"{row.name}[{at}]") for at, variable in enumerate(bound))
    return Step([*before, Line(code, row.name, parts=parts), *unpacked], scope)


def _rows(table: Table, test: str) -> str:
    names = [variable.name for variable in table.variables]
    row = names[0] if len(names) == 1 else f"({', '.join(names)})"
    return f"[{table.each(row, test)}]" if test else table.clause(names).partition(" in ")[2]


def _end(scope: Scope, passage: Passage, told: Told) -> int | None:
    """Give 0 or -1 if the agent took the first or the last row, and not by chance."""
    sizes = [len(rows) for rows in scope.rows(passage.inner, passage.table)]
    positions = [min(own.by_row) for own in passage.turns]
    often = sum(size > 1 for size in sizes) > 2
    if not any(positions) and (often or re.search(r"\b(first|top)\b(?! \d)", told.fixed)):
        return 0
    last = all(at == size - 1 for at, size in zip(positions, sizes, strict=True))
    return -1 if last and (often or re.search(r"\blast\b(?! \d)", told.fixed)) else None


def _ranked(passage: Passage, told: Told) -> str:
    """Write the `max` or `min` that picks each case's row, if the task asks for just one such."""
    table, inner, flags = passage.table, passage.inner, passage.flags
    asked = [f for f, said in _SUPERLATIVES.items() if re.search(rf"\b({said})\b", told.text, re.I)]
    implied = " ".join(m for said, m in _MEASURES.items() if re.search(said, told.text, re.I))
    found = []
    for term in views.fields(inner, table.variables) if asked else ():
        dated = all(isinstance(v, str) and words.DATE.search(v) for v in term.values)
        key = term if dated else views.as_number(term)
        meant = told.names(term.hint) or words.akin(term.hint, implied)
        if not key or term.cost > 1 or not (meant or (dated and "date" in implied)):
            continue
        for function in asked:
            best, ranks = max if function == "max" else min, dict[tuple[int, ...], list[int]]()
            for at, case in enumerate(inner.cases):
                ranks.setdefault(case.path[:-1], []).append(at)
            if all(flags[best(rows, key=key.values.__getitem__)] for rows in ranks.values()):
                found.append((function, key))
    if len(found) != 1:
        return ""
    [(function, key)], names = found, [variable.name for variable in table.variables]
    among = dict.fromkeys(
        test.code
        for test in conditions.stated(inner, told)
        if test.field.variable in table.variables and test.holds_for(flags)
    )
    row = "row" if len(names) > 1 else names[0]
    code = substitute(key.code, {n: f"row[{at}]" for at, n in enumerate(names) if len(names) > 1})
    return f"{function}({_rows(table, ' and '.join(among))}, key=lambda {row}: {code})"
