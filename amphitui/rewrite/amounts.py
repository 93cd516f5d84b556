"""Numbers that the model worked out: counts, sums, extremes, and one step of arithmetic."""

import itertools
import re
from collections.abc import Iterator

from amphitui.rewrite import conditions, views, words
from amphitui.rewrite.scope import Scope, Table, Term, Variable
from amphitui.rewrite.told import Told

_SAID = {
    "len": r"count|how many|number of",
    "sum": r"total|sum|add|altogether",
    "max": r"max|largest|highest|biggest",
    "min": r"min|smallest|lowest|cheapest",
    "mean": r"average|mean",
}


def totals(scope: Scope, told: Told, around: str) -> Iterator[Term]:
    """`around` is the argument's name and text, which may say what the number is."""
    said = {name for name, p in _SAID.items() if re.search(p, f"{told.text} {around}", re.I)}
    for table in views.tables(scope)[:12]:
        inner = scope.inside(table)
        if len(inner.cases) < 2 or table.kind == "mapping":
            continue
        for condition, flags in _selections(inner, table, told):
            counted = "len" in said or words.akin(table.hint, around) or table in scope.tables
            forms = [(f"sum({table.each('1', condition)})", "count")] * bool(counted and condition)
            forms += [(f"len({table.columns[0][1]})", "count")] * bool(counted and not condition)
            forms += _aggregates(inner.where(flags), table, condition, said)
            for code, hint in forms:
                if values := scope.evaluate(code):
                    source = Variable(hint, "result", "")
                    # A small number is believed only beside one of these words.
                    signs = around if hint != "count" or "len" in said else "number item file row"
                    yield Term(code, values, source, f"{hint} {table.hint} {signs}", 3)


def arithmetic(scope: Scope, wanted: list[str]) -> Iterator[Term]:
    """Give each sum, difference, product and quotient, if too few to hit `wanted` by chance."""
    found = (views.as_number(term) for term in views.fields(scope) if term.cost < 2)
    numbers = [n for n in found if n and "id" not in words.stems(n.hint) and set(n.values) - {0, 1}]
    digits = sum(len(re.sub(r"\D", "", text).strip("0")) or 1 for text in set(wanted))
    if len(numbers) > 30 or 3 * len(numbers) * (len(numbers) - 1) > 10 ** min(digits, 9) / 15:
        return
    for one, other in itertools.combinations(reversed(numbers), 2):
        pairs = [(one, "*", other), (one, "+", other), (one, "-", other), (other, "-", one)]
        for left, sign, right in [*pairs, (one, "/", other), (other, "/", one)]:
            code = f"{left.code} {sign} {right.code}"
            if values := scope.evaluate(code):
                yield Term(code, values, Variable("amount", "worked", ""), "amount", 4)


def _selections(inner: Scope, table: Table, told: Told) -> Iterator[tuple[str, list[bool]]]:
    """Give the rows that the task speaks of first, so that those win a tie with all the rows."""
    own = [variable for variable, _ in table.columns]
    tests = [test for test in conditions.stated(inner, told) if test.field.variable in own]
    for test in tests[:8]:
        found = conditions.separate(inner, test.values, told) if any(test.values) else None
        if found and (code := found.code or " and ".join(found.assumed)):
            yield code, list(test.values)
    yield "", [True] * len(inner.cases)


def _aggregates(
    inner: Scope, table: Table, condition: str, said: set[str]
) -> Iterator[tuple[str, str]]:
    terms = views.fields(inner, [variable for variable, _ in table.columns])
    found = (views.as_number(term) for term in terms if term.cost < 2)
    numbers = [n for n in found if n and "id" not in words.stems(n.hint)][:8]
    for number in numbers:
        each = table.each(number.code, condition)
        yield from ((f"{name}({each})", name) for name in ("max", "min") if name in said)
        if "mean" in said:
            yield f"fmean({each})", "average"
    if "sum" in said:
        products = [f"{a.code} * {b.code}" for a, b in itertools.combinations(numbers, 2)]
        for code in [*(number.code for number in numbers), *products]:
            yield f"sum({table.each(code, condition)})", "total"
