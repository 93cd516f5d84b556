"""Keeps drafted code from going on after a failure, unless a recording has shown that failure."""

import ast
import re
from collections.abc import Callable, Container, Iterable

from amphitui.effects.general_errors import general_error
from amphitui.rewrite.drafting.allowed_code import Refused
from amphitui.rewrite.recording.recorded_calls import RecordedCall
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.secrets import SECRET_TAG

LONGEST_ERROR = 1000


def error_for_code(call: RecordedCall) -> str:
    """Return a failed call's error as code may hold it, or "" if it is too long or has a secret."""
    text = general_error(call.error or "", call.arguments)
    return "" if len(text) > LONGEST_ERROR or SECRET_TAG.search(text) else text


def allowing(errors: Iterable[str], is_read: bool, literal: Callable[[str], str] = repr) -> str:
    """Write the method call that lets a step fail with one of these errors."""
    arguments = [*map(literal, errors), *([] if is_read else ["unless_in_doubt=True"])]
    return f".allow_failure({', '.join(arguments)})"


def with_recorded_errors(
    code: str, runs: list[RecordedRun], lines: Container[int] | None = None
) -> str:
    """Give each `allow_failure` the errors that its tool has had. A write with none loses it.

    Only the calls that end on one of the `lines` are changed, if those are given.
    """
    text = [line.encode() for line in code.split("\n")]  # columns count bytes
    calls = [
        (node, node.func)
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
        if node.func.attr == "allow_failure" and (lines is None or node.end_lineno in lines)
    ]
    for node, method in sorted(calls, key=lambda each: _end(each[0]), reverse=True):
        if (new := _narrowed(node, method, runs)) is None:
            continue
        (first, start), (last, end) = _end(method), _end(node)
        before = re.sub(rb"\.\s*allow_failure$", b"", text[first][:start])
        if before == text[first][:start]:
            raise Refused(f"Line {first + 1}: keep `.allow_failure` on one line.")
        text[first : last + 1] = [before + new.encode() + text[last][end:]]
    return b"\n".join(text).decode()


def _narrowed(node: ast.Call, method: ast.Attribute, runs: list[RecordedRun]) -> str | None:
    named = re.match(r"ActionCall\('([^']+)'", ast.unparse(method.value))
    tool = named[1] if named else ""
    failed = (c for run in runs for c in run.attempts if c.error and tool in ("", c.tool))
    recorded = [error_for_code(call) for call in failed]
    is_read = tool in runs[0].reads
    # A file that is missing is in no recording: the auditor works that out.
    if tool == "read_file" or (is_read and not (recorded and all(recorded))):
        return None
    kept = [e.value for e in node.args if isinstance(e, ast.Constant) and isinstance(e.value, str)]
    errors = dict.fromkeys(filter(None, [*kept, *recorded]))
    return allowing(errors, is_read) if errors else ""


def _end(node: ast.expr) -> tuple[int, int]:
    return (node.end_lineno or 0) - 1, node.end_col_offset or 0
