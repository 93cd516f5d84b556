"""Finds the test that tells the cases that took a step from those that did not."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amphitui.rewrite.recording.recorded_values import is_number
from amphitui.rewrite.recording.text_facts import contains, numbers_in
from amphitui.rewrite.rules.expressions import Expression, agreed
from amphitui.rewrite.rules.sources import HandOver, Scope, Source


class _Test(NamedTuple):
    code: str
    uses: list[Source]
    named: bool
    """Whether the task has the field's name, or the value that it is compared with."""
    check: str = ""
    """A line that gives way on a value that no case had."""


def find_condition(
    flags: Sequence[bool], scope: Scope, wording: str
) -> tuple[Expression, list[str]]:
    """Return the test, and the lines that must come before it. Raises `HandOver`."""
    tests = [
        test
        for origin, source in scope.sources()
        if source.is_single and source.varies and origin != "setting"
        for test in _tests(source, flags, scope, wording.lower(), origin == "task")
    ]
    well_shown = min(flags.count(True), flags.count(False)) > 1
    tests = [test for test in tests if test.named] or (tests if well_shown else [])
    if not 0 < len(tests) <= 4:
        raise HandOver("the recordings do not show what decides the next step")
    uses = [source for test in tests for source in test.uses]
    checks = list(dict.fromkeys(test.check for test in tests if test.check))
    return Expression(agreed([test.code for test in tests]), uses), checks


def names_field(wording: str, key: str) -> bool:
    words = [word for word in key.lower().replace("-", "_").split("_") if len(word) > 2]
    return any(contains(wording, word) for word in words)


def _tests(
    source: Source, flags: Sequence[bool], scope: Scope, wording: str, is_input: bool
) -> Iterator[_Test]:
    code, values = source.code, source.values
    named = names_field(wording, source.key)
    truths = [bool(each) for each in values]
    if all(map(is_number, values)) and not {0, 1} <= set(values):
        return  # that 40 passed and 0 did not leaves the limit open
    if truths == list(flags):
        yield _Test(code if isinstance(values[0], bool) else f"bool({code})", [source], named)
    elif truths == [not flag for flag in flags]:
        yield _Test(f"not {code}", [source], named)
    elif all(isinstance(each, str) and not numbers_in(each) for each in values):
        yield from _equalities(source, flags, scope, wording, is_input)


def _equalities(
    source: Source, flags: Sequence[bool], scope: Scope, wording: str, is_input: bool
) -> Iterator[_Test]:
    code, values = source.code, source.values
    for given in scope.task_values():
        equal = [one == other for one, other in zip(values, given.values, strict=True)]
        for sign, wanted in (("==", list(flags)), ("!=", [not flag for flag in flags])):
            if equal == wanted:
                yield _Test(f"{code} {sign} {given.code}", [source, given], True)
                return
    seen = f"as_recorded({code}, {', '.join(map(repr, sorted(set(values))))})"
    for sign, side in (("==", True), ("!=", False)):
        inside = {value for value, flag in zip(values, flags, strict=True) if flag == side}
        outside = {value for value, flag in zip(values, flags, strict=True) if flag != side}
        if len(inside) == 1 and not inside & outside:
            [value] = inside
            named = contains(wording, value.lower())
            if named or len(set(values)) <= len(values) / 2:
                # A task may name an input only as an example, and "a" or "in" is in any text.
                is_the_rule = named and side and not is_input and len(value) > 2
                check = "" if is_the_rule else seen
                yield _Test(f"{code} {sign} {value!r}", [source], named, check)
                return
