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
    failed = [_MISSING_FILE, *(call for run in runs for call in run.attempts if call.error)]
    errors = {(e.tool, e.general_error): e for e in failed if error_for_code(e)}
    allowed = {
        step: [call for call in errors.values() if _tool_of(step) in (None, call.tool)]
        for step in _steps_that_may_fail(code, lines)
    }
    best = audit(_rewritten(code, allowed))
    if best[1].differences:
        return best
    met = [errors[each] for each in errors if each in best[1].errors_met]
    if (narrow := {step: [e for e in its if e in met] for step, its in allowed.items()}) != allowed:
        allowed, best = narrow, audit(_rewritten(code, narrow))
    # The audit does not say which of a tool's steps met an error, so each is tried without it.
    for step, call in [(step, call) for step, its in allowed.items() for call in its]:
        if len({each for each in narrow if call in narrow[each]}) > 1:
            fewer = allowed | {step: [each for each in allowed[step] if each is not call]}
            if _is_as_good((found := audit(_rewritten(code, fewer)))[1], best[1]):
                allowed, best = fewer, found
    return best


def _is_as_good(audit: Audit, other: Audit) -> bool:
    return (audit.outcomes, audit.writes) == (other.outcomes, other.writes)


def _steps_that_may_fail(code: str, lines: Container[int] | None) -> list[ast.Call]:
    return [
        node
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if node.func.attr == "allow_failure" and (lines is None or node.end_lineno in lines)
    ]


def _tool_of(step: ast.Call) -> str | None:
    named = re.match(r"ActionCall\('([^']+)'", ast.unparse(step))
    return named[1] if named else None


def _rewritten(code: str, allowed: dict[ast.Call, list[RecordedCall]]) -> str:
    text = [line.encode() for line in code.split("\n")]  # columns count bytes
    for step in sorted(allowed, key=_end, reverse=True):
        errors = dict.fromkeys(map(error_for_code, allowed[step]))
        new = allowing(errors, any(call.writes for call in allowed[step])) if errors else ""
        (first, start), (last, end) = _end(step.func), _end(step)
        before = re.sub(rb"\.\s*allow_failure$", b"", text[first][:start])
        if before == text[first][:start]:
            raise Refused(f"Line {first + 1}: keep `.allow_failure` on one line.")
        text[first : last + 1] = [before + new.encode() + text[last][end:]]
    return b"\n".join(text).decode()


def _end(node: ast.expr) -> tuple[int, int]:
    return (node.end_lineno or 0) - 1, node.end_col_offset or 0
