"""From runs to source text: `freeze` writes a workflow, and `repair` mends one.

Neither calls a model, runs a tool, imports the user's file or prints. Both are plain functions that
are safe on a thread, and write nothing until their result is told to.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from amphitui.rewrite.offers import Saving, can_freeze, can_repair, saving
from amphitui.rewrite.results import Frozen, Part, Repair, RewriteError
from amphitui.trace.fold import Fold
from amphitui.trace.store import PathLike

__all__ = [
    "Frozen",
    "Part",
    "Repair",
    "RewriteError",
    "Saving",
    "can_freeze",
    "can_repair",
    "freeze",
    "repair",
    "saving",
]

Run = Fold | PathLike
"""A fold, a run's folder or journal, or an id in the default workdir."""


def freeze(runs: Run | Sequence[Run], output: PathLike | None = None) -> Frozen:
    """Draft and prove a workflow that does what the agent did. Raises `RewriteError`.

    `output` is where it is meant to go: by default a free name beside the agent's file.
    """
    from amphitui.rewrite import freezing

    saved = [_open(run) for run in ([runs] if isinstance(runs, Fold | str | os.PathLike) else runs)]
    if not saved:
        raise RewriteError("Name at least one run to freeze.")
    return freezing.freeze([fold for fold, _ in saved], saved[0][1], output)


def repair(run: Run) -> Repair:
    """Turn a run's recoveries into changes to its workflow. Raises `RewriteError`."""
    from amphitui.rewrite import repairing

    return repairing.repair(*_open(run))


def _open(run: Run) -> tuple[Fold, Path]:
    """Give a run, and where its journal is now."""
    from amphitui.trace import store
    from amphitui.trace.journal import JOURNAL, JournalError

    if isinstance(run, Fold):
        return run, Path(run.started.folder, JOURNAL)
    try:
        return store.load(journal := store.find(run)), journal.absolute()
    except JournalError as error:
        raise RewriteError(str(error)) from None
