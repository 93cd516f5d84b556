"""How the auditor ends one run of a workflow."""

from amphitui.rewrite.findings import Outcome
from amphitui.rewrite.recording.recorded_calls import RecordedCall
from amphitui.rewrite.recording.recorded_values import as_data


class Stop(BaseException):
    """Ends one run of the workflow. The engine and the workflow's own `except` let it pass."""

    def __init__(self, outcome: Outcome, text: str, call: RecordedCall | None = None) -> None:
        self.outcome, self.text = outcome, text
        self.call = call
        """The workflow's call that had no match."""
        self.line: int | None = None
        self.was_raised = False
        """Whether the workflow raised an error, which in a real run brings the agent in."""


def describe(call: RecordedCall) -> str:
    arguments = (f"{name}={as_data(value)!r:.200}" for name, value in call.arguments.items())
    return f"{call.tool}({', '.join(arguments)})"
