"""What goes into an audit, and what comes out. All of it crosses a pipe to a child process."""

from typing import Literal

from msgspec import Struct

from amphitui.show.text import count

Outcome = Literal["same", "differs", "gave way", "cannot decide"]


class Subject(Struct, frozen=True):
    """The workflow to audit."""

    source: str | None
    """The text of its file. With a `target`, `None` means the file as it is saved."""
    target: str = ""
    """`FILE` or `FILE:Class` to load. Without one, only the text's `on_workflow` is run."""
    secrets: tuple[str, ...] = ()
    """The names of the variables that hold secrets."""
    labels: tuple[str, ...] = ()
    """Texts that are meant to be fixed in the code, although a result holds them too."""
    vary: bool = True
    lenient_prose: bool = False
    """For many runs: two may word a sentence alike by chance, and each adds details of its own."""
    doubted: tuple[str, ...] = ()
    """The runs that cannot vouch for a branch alone, since the draft may have been fit to them."""


class Finding(Struct, frozen=True):
    """One thing that the auditor saw. It quotes the run, so show it as plain text."""

    outcome: Outcome
    run: str
    task: str
    line: int
    code: str
    text: str
    varied: bool = False
    """Whether it took a varied recording to show it."""

    def __str__(self) -> str:
        where = f"Line {self.line} (`{self.code}`)" if self.line else "The workflow"
        return f"{where}, in run {self.run} ({self.task}): {self.text}"


class Assumption(Struct, frozen=True):
    """Something that the audit accepted without being able to check it."""

    line: int
    text: str


class Branch(Struct, frozen=True):
    """One side of a test, a loop's body or an `except`, that no recording has taken."""

    kind: Literal["if", "expression", "filter", "loop", "except"]
    line: int
    column: int
    code: str
    side: bool
    gives_way: bool
    """Whether it hands over to the agent at once."""
    answer_only: bool
    """Whether the workflow's calls are all behind it."""

    def __str__(self) -> str:
        if self.kind in ("loop", "except"):
            return f"no recorded run entered `{self.code}`"
        return f"no recorded run had `{self.code}` {'true' if self.side else 'false'}"


class Audit(Struct, frozen=True):
    """What a workflow did against each recording. It is true if it repeated them all."""

    outcomes: dict[str, Outcome]
    findings: tuple[Finding, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    untaken: tuple[Branch, ...] = ()
    writes: int = 0
    """The recorded writes that it repeated."""
    variations: int = 0
    """The varied recordings that it was run against."""
    model_calls: int = 0
    """The most that it made in one run."""
    errors_met: frozenset[tuple[str, str]] = frozenset()
    """Each tool that failed for it, with that error in its general form."""

    def __bool__(self) -> bool:
        return not self.findings

    @property
    def summary(self) -> str:
        """Say what was checked, against how many runs."""
        total, same = len(self.outcomes), len(self.runs("same"))
        runs = count(total, "recorded run")
        text = f"It repeats {runs if same == total else f'{same} of {runs}'}"
        if same and not self.differences:
            text += f", with {count(self.writes, 'write')}"
            text += (
                f", and follows {count(self.variations, 'variation')}" if self.variations else ""
            )
        others = {
            "differs": "differs in",
            "gave way": "gives way in",
            "cannot decide": "cannot be checked in",
        }
        rest = [f"{verb} {len(found)}" for key, verb in others.items() if (found := self.runs(key))]
        return f"{text}. It {' and '.join(rest)}." if rest else f"{text}."

    @property
    def differences(self) -> list[Finding]:
        return [each for each in self.findings if each.outcome == "differs"]

    def runs(self, outcome: str) -> list[str]:
        return [run for run, each in self.outcomes.items() if each == outcome]


class Reply(Struct):
    audit: Audit | None = None
    problem: str = ""
    """Why the workflow could not be loaded."""
