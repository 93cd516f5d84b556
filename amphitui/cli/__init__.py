"""The `amphitui` command. Each command imports what it needs only when it runs."""

import difflib
import os
import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from amphitui.cli.commands.answer import answer
from amphitui.cli.commands.audit import audit
from amphitui.cli.commands.batch import batch
from amphitui.cli.commands.build import build
from amphitui.cli.commands.cancel import cancel
from amphitui.cli.commands.check import check
from amphitui.cli.commands.create import create
from amphitui.cli.commands.diff import diff
from amphitui.cli.commands.fleet import fleet
from amphitui.cli.commands.fork import fork
from amphitui.cli.commands.freeze import freeze
from amphitui.cli.commands.inbox import inbox
from amphitui.cli.commands.learned import learned
from amphitui.cli.commands.open import workbench
from amphitui.cli.commands.repair import repair
from amphitui.cli.commands.replay import replay
from amphitui.cli.commands.resume import resume
from amphitui.cli.commands.run import run
from amphitui.cli.commands.runs import runs
from amphitui.cli.commands.schedule import schedule
from amphitui.cli.commands.submit import submit
from amphitui.cli.commands.worker import worker

_OPEN = "open"
_GROUP_OPTIONS = "--help", "-h", "--version"
_GROUPS = {
    "Start here": (build, run, batch, create),
    "Saved runs": (runs, replay, inbox, answer, resume, check, fork, diff),
    "From runs to code": (learned, freeze, audit, repair),
    "Many runs": (submit, worker, schedule, cancel, fleet),
}
_COMMANDS = {str(command.name): command for group in _GROUPS.values() for command in group}


class _Commands(click.Group):
    """The group of commands. Arguments that do not name a command open the workbench."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return workbench if cmd_name == _OPEN else _COMMANDS.get(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Options may come first, as in `amphitui --workdir DIR runs`.
        at = 0
        while at < len(args) and args[at] in ("--debug", "--workdir"):
            at += 1 if args[at] == "--debug" else 2
        if at < len(args) and args[at] in _COMMANDS:
            end = at + (2 if isinstance(_COMMANDS[args[at]], click.Group) else 1)
            args = [*args[at:end], *args[:at], *args[end:]]
        elif args and args[0] not in _GROUP_OPTIONS:
            if at < len(args) and not ctx.resilient_parsing:
                _refuse_misspelt_command(args[at], ctx)
            args = [_OPEN, *args]
        elif not args and not ctx.resilient_parsing:  # Shell completion needs them left empty.
            args = [_OPEN]
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for title, group in _GROUPS.items():
            with formatter.section(title):
                rows = ((f"{each.name:<{width}}", each.get_short_help_str(80)) for each in group)
                formatter.write_dl(list(rows))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        records = (each.get_help_record(ctx) for each in (*workbench.params, *self.get_params(ctx)))
        with formatter.section("Options"):
            formatter.write_dl([record for record in records if record])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def main(self, *args: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            # Escape the characters that the terminal's encoding lacks, instead of crashing.
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")
        return super().main(*args, **options)


def _refuse_misspelt_command(word: str, ctx: click.Context) -> None:
    if not word.isalpha() or os.path.exists(word):
        return
    if close := difflib.get_close_matches(word, _COMMANDS, 1):
        raise click.UsageError(f"{word} is not a command or a file. Did you mean {close[0]}?", ctx)


@click.group(
    "amphitui",
    cls=_Commands,
    no_args_is_help=False,
    subcommand_metavar="[FILE[:Class] | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="amphitui", message="amphitui %(version)s")
def main() -> None:
    """Run, watch, debug and replay agents.

    `amphitui FILE` opens an agent file in the workbench; `amphitui` alone opens its start screen.
    """
