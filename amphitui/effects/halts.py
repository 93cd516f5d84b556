"""The ways a run ends early without having failed.

A `Halt` is not an `Exception`, so neither a retry, a recovery nor a user's `except Exception` can
absorb it. Like a crash, it leaves the open spans open, and the run can be resumed.
"""

from typing import ClassVar

from amphitui.trace.events import Status


class Halt(BaseException):
    status: ClassVar[Status] = "stopped"


class Denied(Halt):
    """A person refused a step of the workflow, or dismissed a question."""


class Waiting(Halt):
    """A person is needed and nobody is there."""

    status = "waiting"


class BudgetSpent(Halt):
    """The run has used the tokens, money or time that it was given."""


class JournalFailed(Halt):
    """The journal cannot be written, so going on could repeat a call after a crash."""


class Unreplayable(Halt):
    """A recorded or supplied value cannot be given to the code."""


class RecordingEnded(Halt):
    """A check has reached the end of a recording that was never finished."""


class Diverged(Halt):
    """Today's code does not do what the recording says it did."""

    def __init__(self, *, step: int, source: str, recorded: str, now: str, seq: int) -> None:
        super().__init__()
        self.step = step
        """The step's number, or 0 outside any step."""
        self.source = source
        self.recorded = recorded
        self.now = now
        self.seq = seq
        """The first event of the recording that no longer holds."""

    def __str__(self) -> str:
        import difflib

        where = f" at step {self.step}" if self.step else ""
        where += f" ({self.source})" if self.source else ""
        sides = self.recorded.split("\n"), self.now.split("\n")
        lines = list(difflib.unified_diff(*sides, lineterm="", n=3))[3:]
        shown = [line if len(line) < 400 else f"{line[:400]}..." for line in lines[:60]]
        shown += [f"... {len(lines) - 60} more lines"] * (len(lines) > 60)
        heading = f"The code parts from the recording{where} (- recorded, + now):"
        return "\n".join([heading, *(f"  {line}" for line in shown)])
