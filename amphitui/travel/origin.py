"""Finding the code that made a saved run, in this checkout or another."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from amphitui.project.files import LoadError
from amphitui.project.loader import AgentFile, load
from amphitui.project.options import Options
from amphitui.trace.fold import Fold


def locate(fold: Fold, journal: Path) -> tuple[Path, Path]:
    """Give the folder to run in, and the agent's file.

    A journal that is still where it was written means the code it was written by. One that has
    moved, into a test folder or with its project, means the code nearest to it.
    """
    started = fold.started
    if not started.file:
        raise LoadError(
            f"The run does not say which file defines {started.agent}. Use the library, and pass "
            "the agent itself."
        )
    journal = Path(os.path.abspath(journal))
    here = [] if os.path.isabs(started.file) else [*journal.parents, Path.cwd()]
    then = [Path(started.cwd)]
    folders = then + here if str(journal.parent) == started.folder else here + then
    for folder in [*folders, Path.cwd()]:
        if os.path.isdir(folder) and os.path.isfile(folder / started.file):
            return folder, folder / started.file
    raise LoadError(
        f"Cannot find {started.file}, which made this run in {started.cwd}. "
        "Go to the folder that holds it, and try again."
    )


@contextlib.contextmanager
def original(fold: Fold, journal: Path, options: Options | None = None) -> Iterator[AgentFile]:
    """Load the run's agent as it is today, and work in the run's folder meanwhile."""
    folder, file = locate(fold, journal)
    with contextlib.chdir(folder):
        yield load(f"{file}:{fold.started.agent}", options)
