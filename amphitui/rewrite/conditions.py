"""Finds the condition that tells some cases from the others: for a filter, a branch or a choice.

Fitting the recordings is not enough, since among a few items something always fits. The task must
also speak of the condition, or else several runs must leave only one.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from amphitui.rewrite import views, words
from amphitui.rewrite.scope import Scope, Term, Variable
from amphitui.rewrite.told import Told

_COMPARISONS = {
    ">=": r"at least|no (?:less|fewer) than|since|on or after|>=|≥",
    "<=": r"at most|up to|no more than|on or before|<=|≤",
    ">": r"over|above|(?:more|greater|larger|bigger|higher|longer|older) than|exceed\w*|after|>",
    "<": r"under|below|(?:less|fewer|smaller|lower|cheaper|shorter) than|before|<",
}
_SUFFIXES = {">=": r"or (more|over|above|higher|later)", "<=": r"or (less|fewer|under|below|lower)"}
_NEGATION = r"(\b(not|except|but|skip|ignore|excluding|than|without|unless)\b[^.,;]{0,20}|un|non-?)"
_CATEGORY = frozenset(["status", "state", "type", "kind", "category", "level", "role", "answer"])


class Test(NamedTuple):
    code: str
    values: tuple[bool, ...]
    field: Term
    limit: str = ""
    """For a comparison, what it compares with."""

    def holds_for(self, flags: Sequence[bool]) -> bool:
        return all(value for value, flag in zip(self.values, flags, strict=True) if flag)


@dataclass
class Condition:
    code: str = ""
    """Empty if every case passes."""
    assumed: tuple[str, ...] = ()
    """What held in every case that passed, and may have been part of the rule."""


def separate(scope: Scope, flags: Sequence[bool], told: Told) -> Condition | None:
    """Find what is true in just the flagged cases.

    It joins every stated test that those cases pass, even one that no case happened to fail.
    """
    fitting = [test for test in stated(scope, told) if test.holds_for(flags)]
    chosen: list[Test] = []
    for limit in dict.fromkeys(test.limit for test in fitting if test.limit):
        rivals = [test for test in fitting if test.limit == limit]
        named = [test for test in rivals if told.names(test.field.hint)]
        rivals = named or [test for test in rivals if not _is_id(test.field)]
        rivals = [test for test in rivals if not all(test.values)] or rivals
        chosen += rivals * (len(rivals) == 1)
    others = [test for test in fitting if not test.limit]
    chosen += {test.values: test for test in reversed(others) if not all(test.values)}.values()
    untried = [test for test in others if all(test.values) and _may_select(test, told)]
    chosen += [test for test in untried if _qualifies(test, told)]
    codes = [test.code for test in chosen]
    passing = [all(test.values[at] for test in chosen) for at in range(len(flags))]
    if passing != list(flags):
        codes.append(_had_something(scope.where(passing), [*compress(flags, passing)], told))
        if not codes[-1] or len(flags) < 3:
            return _shown_by_runs(scope, flags, told)
    assumed = tuple(test.code for test in untried if test not in chosen)
    return Condition(" and ".join(codes), assumed)


def leaving_out(scope: Scope, code: str) -> str:
    """For `kind == 'a'` where the only other kind seen is 'b', test that it is one of the two."""
    left = re.fullmatch(r"(\S+) == '\w*'", code)
    seen = sorted(set(map(repr, scope.evaluate(left[1]) or ()))) if left else []
    return f"{left[1]} not in ({', '.join(seen)})" if left and len(seen) == 2 else ""


def stated(scope: Scope, told: Told) -> Iterator[Test]:
    """Give each test of the data that the task or the instructions speak of."""
    terms = views.fields(scope)
    given = [t for t in terms if t.variable.source in ("task", "answer") and not t.cost]
    given += [t for t in terms if t.variable.source == "item" and not t.cost and _is_key(t)]
    data = [t for t in terms if t.variable.source in ("item", "result", "answer")]
    for term in data:
        for code in _tests(
            term, [each for each in given if each.variable is not term.variable], told
        ):
            if values := scope.evaluate(f"bool({code})"):
                yield Test(code, values, term)
    numbers = [number for term in data if term.cost < 2 and (number := _ordered(term))]
    for operator, limit, owner in _limits(terms, numbers, told):
        for number in (each for each in numbers if each.code != limit):
            code = f"{number.code} {operator} {limit}"
            if values := scope.evaluate(code):
                yield Test(code, values, number, owner)


def negated(code: str) -> str:
    if re.fullmatch(r"not [^ ]+", code):
        return code.removeprefix("not ")
    flips = {" == ": " != ", " != ": " == ", " not in ": " in ", " in ": " not in "}
    flips |= {" > ": " <= ", " <= ": " > ", " < ": " >= ", " >= ": " < "}
    bare = re.sub(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", lambda s: "_" * len(s[0]), code)
    found = next((each for each in flips if each in bare), "")
    if not found or " and " in bare or " for " in bare:
        return f"not ({code})" if " and " in bare or found else f"not {code}"
    at = bare.index(found)
    return code[:at] + flips[found] + code[at + len(found) :]


def comparison(variable: Variable) -> str:
    """Give the operator that the task puts around one of its parts, as in "over 100"."""
    before, after = (text.lower() for text in variable.near)
    suffixed = (sign for sign, phrase in _SUFFIXES.items() if re.search(phrase, after))
    prefixed = (
        s for s, phrase in _COMPARISONS.items() if re.search(rf"(^|\s)({phrase})\W*$", before)
    )
    return next(suffixed, "") or next(prefixed, "")


def _tests(term: Term, given: list[Term], told: Told) -> Iterator[str]:
    values, code = term.values, term.code
    if term.variable.source == "answer" and code == term.variable.name:
        yield from (f"is_yes({code})", f"not is_yes({code})")
    elif _is_flag(term) and told.names(term.hint):
        yield from (code, f"not {code}")
    texts = all(isinstance(value, str) for value in values)
    lists = all(isinstance(value, list) for value in values)
    for other in given if term.cost < 2 else ():
        if other.variable.source == "item" and (
            term.cost
            or term.variable.source != "item"
            or other.variable.number > term.variable.number
        ):
            continue
        negative = re.search(rf"{_NEGATION}$", other.variable.near[0], re.I)
        alike = [
            str(a).lower() == str(b).lower() for a, b in zip(values, other.values, strict=True)
        ]
        weak = all(map(words.is_weak, other.values)) and not other.varies
        if any(alike) and not (
            weak and not words.akin(term.hint, " ".join(other.variable.near) + " id")
        ):
            yield _equality(term, other, "!=" if negative else "==")
        elif (
            lists or (texts and len(str(other.values[0])) > 2)
        ) and other.variable.source != "item":
            ending = texts and str(other.values[0]).startswith((".", "@"))
            test = f"{code}.endswith({other.code})" if ending else f"{other.code} in {code}"
            yield negated(test) if negative else test
    found = [item for value in values for item in value] if lists else values if texts else []
    for value in dict.fromkeys(v for v in found if isinstance(v, str) and 1 < len(v) < 40):
        word = value.strip(".").replace("_", " ").lower()
        if (
            word not in told.fixed.lower()
            or word in words.GRAMMAR
            or words.is_option(value, told.text)
        ):
            continue
        spoken = re.escape(word)
        if re.search(rf"{_NEGATION}{spoken}\b", told.fixed, re.I):
            yield f"{value!r} not in {code}" if lists else f"{code} != {value!r}"
        elif re.search(rf"\b{spoken}s?\b", told.fixed, re.I):
            yield f"{value!r} in {code}" if lists else f"{code} == {value!r}"
    if texts and code == term.variable.name and any(value.startswith("#") for value in values):
        yield from [f"not {code}.startswith('#')"] * (term.variable.source == "item")


def _equality(term: Term, other: Term, operator: str) -> str:
    pairs = list(zip(term.values, other.values, strict=True))
    if any(a == b for a, b in pairs):
        return f"{term.code} {operator} {other.code}"
    if all(isinstance(a, str) and isinstance(b, str) for a, b in pairs):
        return f"{term.code}.lower() {operator} {other.code}.lower()"
    return f"str({term.code}) {operator} str({other.code})"


def _may_select(test: Test, told: Told) -> bool:
    """Tell whether a test that every item passed is likely to be what the task selects by."""
    by_argument = any(variable.name in test.code for variable in told.passed)
    categorical = _is_flag(test.field) or words.stems(test.field.hint) & _CATEGORY
    positive = " != " not in test.code and " not in " not in test.code
    return (
        bool(categorical) and positive and not by_argument and test.field.variable.source == "item"
    )


def _qualifies(test: Test, told: Told) -> bool:
    """Tell whether the task uses a test's word as an adjective, as in "the unpaid orders"."""
    word = test.field.hint.rpartition("_")[2] if _is_flag(test.field) else test.field.values[0]
    prefix = "(un|in|non-?)" if test.code.startswith("not ") else ""
    return bool(
        re.search(
            rf"(\b(the|all|every|each)|^\w+) {prefix}{re.escape(str(word))} [a-z]{{3}}",
            told.text,
            re.I | re.M,
        )
    )


def _is_flag(term: Term) -> bool:
    if all(isinstance(value, bool) for value in term.values):
        return True
    gathered = term.variable.about.startswith("all of")
    return (
        not (term.cost or gathered)
        and any(term.values)
        and any(v in (None, "", [], {}) for v in term.values)
    )


def _is_key(term: Term) -> bool:
    """Tell whether a loop's item, or a field of it, may be what another list is searched by."""
    single = all(isinstance(value, str | int) for value in term.values)
    return single and (
        term.code == term.variable.name or not words.is_weak(term.values[0]) or _is_id(term)
    )


def _is_id(term: Term) -> bool:
    return "id" in words.stems(term.hint)


def _ordered(term: Term) -> Term | None:
    if all(isinstance(value, str) and words.DATE.match(value) for value in term.values):
        return term if all(len(value) == 10 for value in term.values) else term.then("_[:10]")
    return views.as_number(term)


def _limits(terms: list[Term], numbers: list[Term], told: Told) -> Iterator[tuple[str, str, str]]:
    """Give each comparison that was asked for: its operator, its right side, and a name for it."""
    for term in terms:
        sign = term.code == term.variable.name and comparison(term.variable)
        if sign and (number := _ordered(term)):
            yield sign, number.code, term.code
    for sign, phrase in _COMPARISONS.items():
        rest = r"(?<!no )(?<!or )(?<!\w)" + rf"(?:{phrase}) +[$€£]?"
        for value in re.findall(rf"{rest}({words.NUMBER.pattern})\b", told.instructions, re.I):
            yield sign, repr(float(value) if "." in value else int(value)), value
        for named in re.findall(rf"{rest}((?:[a-z_]+ ?){{1,3}})", told.fixed, re.I):
            for number in numbers:
                if any(
                    a[:3] == b[:3]
                    for a in words.stems(number.hint)
                    for b in words.stems(named) - words.GRAMMAR
                ):
                    yield sign, number.code, named


def _had_something(scope: Scope, flags: Sequence[bool], told: Told) -> str:
    """Find a field that the calls are made from, and that is empty in just the other cases."""
    sent = [str([deed.arguments for deed in case.deeds]) for case in scope.where(flags).cases]
    for term in views.fields(scope) if any(flags) else ():
        if term.cost or [bool(value) for value in term.values] != list(flags):
            continue
        filled = [value for value in term.values if value]
        used = all(words.holds(text, str(v)) for text, v in zip(sent, filled, strict=True))
        if all(isinstance(value, str) for value in filled) and used:
            return term.code
        # Only a 1 that passed shows that a count has no higher threshold.
        counts = all(type(value) is int for value in term.values) and min(filled) == 1
        if counts and not _is_id(term) and told.names(term.hint):
            return f"{term.code} > 0"
    return ""


def _shown_by_runs(scope: Scope, flags: Sequence[bool], told: Told) -> Condition | None:
    """Accept a flag or a category that the task does not name, if nothing else could be meant."""
    plenty = min(sum(flags), len(flags) - sum(flags)) >= 2 and len(flags) >= 6
    if told.composing or not (plenty or len({case.run for case in scope.cases}) > 1):
        return None
    found: list[Condition] = []
    for term in (each for each in views.fields(scope) if not each.cost):
        sides: list[list[Any]] = [
            [value for value, flag in zip(term.values, flags, strict=True) if flag is side]
            for side in (True, False)
        ]
        truth = [bool(value) for value in term.values]
        if _is_flag(term) and truth in (list(flags), [not flag for flag in flags]):
            found.append(Condition(term.code if truth == list(flags) else f"not {term.code}"))
        elif all(isinstance(value, str) and len(value) < 40 for value in term.values):
            passing, failing = map(set, sides)
            category = len(sides[0]) > 1 or words.stems(term.hint) & _CATEGORY
            if category and len(passing) == 1 and not passing & failing:
                found.append(Condition(f"{term.code} == {min(passing)!r}"))
    return found[0] if len(found) == 1 else None
