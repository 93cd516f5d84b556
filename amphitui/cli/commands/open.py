"""`amphitui [FILE]` opens the workbench."""

import os
import shlex
from typing import TYPE_CHECKING

import click

from amphitui.cli.base_command import command, require_terminal
from amphitui.cli.options import run_options

if TYPE_CHECKING:
    from amphitui.project.options import Options


@command("open")
@click.argument("file", required=False, type=click.Path(readable=False))
@run_options
def workbench(file: str | None, options: "Options") -> int:
    """Open an agent file in the workbench, or build one there from a task in Markdown."""
    from amphitui.project.file_argument import split_target

    if file is not None:
        split_target(file)
    require_terminal(f"amphitui {_command_without_screen(file)} {shlex.quote(file or 'FILE')}")

    from amphitui.workbench.main import open_workbench

    return open_workbench(options, file=file)


def _command_without_screen(file: str | None) -> str:
    # With a terminal this advice is never shown, and the import would hold up the first frame.
    if file is None or file.endswith(".py") or all(map(os.isatty, (0, 1, 2))):
        return "run"
    from amphitui.building.task_file import SUFFIXES

    return "build" if file.lower().endswith(SUFFIXES) else "run"
