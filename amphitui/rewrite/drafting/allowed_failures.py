"""Keeps drafted code from going on after a failure, unless a recording has taken it that way."""

import ast
import re
from collections.abc import Callable, Container, Iterable
from typing import TypeVar

from amphitui.effects.doubt import STATUS
from amphitui.effects.general_errors import ANY_REST
from amphitui.rewrite.drafting.allowed_code import Refused
from amphitui.rewrite.findings import Audit
from amphitui.rewrite.recording.recorded_calls import RecordedCall
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.secrets import SECRET_TAG

T = TypeVar("T")

_LONGEST_ERROR = 1000
_START_OF_A_LONG_ERROR = 120
_MISSING_FILE = RecordedCall("read_file", {}, error="There is no file ….")
"""The auditor works this failure out, so no recording has to have it."""


def error_for_code(call: RecordedCall) -> str:
    """Return a failed call's error as code may name it, or "" if it may not."""
    text = call.general_error
    if len(text) > _LONGEST_ERROR:
        start = text[:_START_OF_A_LONG_ERROR].rpartition(" ")[0]
        text = f"{start} {ANY_REST}" if STATUS.search(start) and not call.writes else ""
    return "" if call.is_in_doubt or SECRET_TAG.search(text) else text


def allowing(errors: Iterable[str], writes: bool, literal: Callable[[str], str] = repr) -> str:
    """Write the method call that lets a step fail with one of these errors."""
    arguments = [*map(literal, errors), *(["unless_in_doubt=True"] if writes else [])]
    return f".allow_failure({', '.join(arguments)})"


def audited_with_known_errors(
    code: str,
    runs: list[RecordedRun],
    audit: Callable[[str], tuple[T, Audit]],
    lines: Container[int] | None = None,
) -> tuple[T, Audit]:
    """Audit a draft, with each `allow_failure` cut down to the errors that the audit gives it.

    One that gets none is removed. Only those that end on one of the `lines` are changed, if given.
    """
    recorded = [_MISSING_FILE, *(call for run in runs for call in run.attempts if call.error)]
    first = audit(wide := _rewritten(code, recorded, recorded, lines))
    met = [call for call in recorded if (call.tool, call.general_error) in first[1].errors_met]
    narrow = _rewritten(code, recorded, met, lines)
    return first if narrow == wide or first[1].differences else audit(narrow)


def _rewritten(
    code: str,
    recorded: list[RecordedCall],
    allowed: list[RecordedCall],
    lines: Container[int] | None,
) -> str:
    text = [line.encode() for line in code.split("\n")]  # columns count bytes
    calls = [
        (node, node.func)
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if node.func.attr == "allow_failure" and (lines is None or node.end_lineno in lines)
    ]
    in_recordings = {form for call in recorded for form in (call.error, error_for_code(call))}
    for node, method in sorted(calls, key=lambda each: _end(each[0]), reverse=True):
        tool = re.match(r"ActionCall\('([^']+)'", ast.unparse(method.value))
        its = [call for call in allowed if not tool or tool[1] == call.tool]
        # A changed workflow may name an error whose recording is no longer among its runs.
        named = (str(each.value) for each in node.args if isinstance(each, ast.Constant))
        kept = [each for each in named if each not in in_recordings and not each.endswith(ANY_REST)]
        errors = dict.fromkeys(filter(None, [*kept, *map(error_for_code, its)]))
        new = allowing(errors, bool(kept) or any(call.writes for call in its)) if errors else ""
        (first, start), (last, end) = _end(method), _end(node)
        before = re.sub(rb"\.\s*allow_failure$", b"", text[first][:start])
        if before == text[first][:start]:
            raise Refused(f"Line {first + 1}: keep `.allow_failure` on one line.")
        text[first : last + 1] = [before + new.encode() + text[last][end:]]
    return b"\n".join(text).decode()


def _end(node: ast.expr) -> tuple[int, int]:
    return (node.end_lineno or 0) - 1, node.end_col_offset or 0
