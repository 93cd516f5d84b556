"""Turns the way that a job ended into an `Outcome`: its status, exit code and advice."""

import asyncio
import os
import shlex
import traceback
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from amphitui import exit_codes
from amphitui.effects import failures
from amphitui.effects.halts import Diverged, Halt, JournalFailed, Unreplayable, Waiting
from amphitui.host.messages import Outcome
from amphitui.project.agent_module import short_path
from amphitui.project.options import Options
from amphitui.trace.events import RunFinished
from amphitui.trace.fold import Fold
from amphitui.trace.fold_at_moment import Moment
from amphitui.trace.journal import JOURNAL, JournalError
from amphitui.trace.pending_requests import Pending, waiting
from amphitui.trace.redaction import Tags
from amphitui.trace.store import WORKDIR
from amphitui.user_files import LoadError

_ENDINGS: list[tuple[Any, str, int]] = [
    (Waiting, "waiting", exit_codes.WAITING),
    (Diverged, "diverged", exit_codes.DIVERGED),
    (JournalFailed, "stopped", exit_codes.FAILED),
    (Unreplayable, "stopped", exit_codes.UNUSABLE),
    (LoadError | JournalError, "unusable", exit_codes.UNUSABLE),
    (Halt | asyncio.CancelledError | KeyboardInterrupt, "stopped", exit_codes.STOPPED),
    (BaseException, "failed", exit_codes.FAILED),
]


def answered(answer: str, fold: Fold | None) -> Outcome:
    """Return the outcome of a run that returned text, which is not always an answer."""
    end = Moment(fold).finished if fold else None
    if not (fold and end and end.error and end.status == "unfinished"):
        return Outcome("answered", exit_codes.ANSWERED, answer)
    problem = fold.tags.show(end.error.text)
    return Outcome("unfinished", exit_codes.UNFINISHED, answer, problem, in_journal=True)


def raised(error: BaseException, fold: Fold | None, tags: Tags) -> Outcome:
    """Return the outcome of a job that raised an error. `tags` hides the run's secrets."""
    status, code = next(
        (status, code) for kind, status, code in _ENDINGS if isinstance(error, kind)
    )
    failure = failures.record(error, tags)
    end = Moment(fold).finished if fold else None
    problem = tags.redact(failures.error_text(error))
    if isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
        problem = "The run was stopped."
    elif status == "failed" and fold:
        problem = failure_in_words(end, fold) or problem
    same_ending = bool(end and end.error and end.error.text == failure.text)
    return Outcome(
        status=status,
        exit_code=code,
        problem=problem,
        waiting=waiting(fold) if fold else [],
        in_journal=same_ending and status in ("failed", "waiting"),
        error=replace(failure, text=tags.show(failure.text), notes=()),
        difference=dict(vars(error)) if isinstance(error, Diverged) else None,
        traceback=tags.redact("".join(traceback.format_exception(error))),
    )


def advice(status: str, pending: list[Pending], journal: Path, options: Options) -> str:
    """Say which command to run next, for a saved run in this status."""
    run = run_argument(journal, options.workdir)
    flags = {"--model": options.model, "--base-url": options.base_url, "--api": options.api}
    again = run + "".join(f" {flag} {shlex.quote(v)}" for flag, v in flags.items() if v)
    match status:
        case "answered":
            return f"To see it again: amphitui replay {run}"
        case "failed":
            return f"To look into it: amphitui replay {run}"
        case "unfinished":
            return f"The task is not done. To look into it: amphitui replay {run}"
        case "diverged":
            return f"To go live from there, as a new run: amphitui fork {again}"
        case "unusable":
            return ""
    go_on = f"To go on: amphitui resume {again}"
    if step := next((each.form_step for each in pending if each.form_step), 0):
        go_on = f"To fill in the form again, and go on: amphitui fork {again} --step {step}"
    return "\n".join([*how_to_settle(pending, run), go_on])


def how_to_settle(pending: list[Pending], run: str) -> list[str]:
    """Say how to reply to a call in doubt, or to one whose state was lost."""
    lines = []
    if any(each.kind == "in doubt" for each in pending):
        lines = [
            "For each call in doubt, find out whether it happened. Then, with its --id:",
            f"  amphitui answer {run} --id ID --result JSON      # it did, with this result",
            f"  amphitui answer {run} --id ID --in-doubt rerun   # it did not",
            f"  amphitui answer {run} --id ID --in-doubt fail    # count it as failed",
        ]
    if any(each.lost for each in pending):
        lines.append(f"To go on without what was lost: amphitui answer {run} yes")
    return lines


def run_argument(journal: Path, workdir: str) -> str:
    """Name a run for a command line: by its id if it is in `workdir`, else by its path."""
    folder = journal.absolute().parent
    if journal.name != JOURNAL or folder.parent != Path(workdir, "runs").absolute():
        return shlex.quote(short_path(folder if journal.name == JOURNAL else journal))
    if Path(workdir).absolute() == Path(WORKDIR).absolute():
        return shlex.quote(folder.name)
    return f"{shlex.quote(folder.name)} --workdir {shlex.quote(os.fspath(workdir))}"


def failure_in_words(end: RunFinished | None, fold: Fold) -> str:
    if not (end and end.error and end.status == "failed"):
        return ""
    failure = end.error
    text = fold.tags.show(failure.text)
    if failure.builtin != "RuntimeError":
        text = f"{failure.type}: {text}"
    last_step = fold.steps[max(fold.steps)] if fold.steps else None
    place = fold.tags.show(failure.source or (last_step.start.source if last_step else ""))
    return f"{text}\n  at {short_path(place)}" if place and failures.is_user_file(place) else text
