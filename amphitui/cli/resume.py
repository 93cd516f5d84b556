"""`amphitui resume`."""

from typing import TYPE_CHECKING

import click

from amphitui.cli.common import command, headless, run_argument, running, tell

if TYPE_CHECKING:
    from amphitui.project.options import Options


@command("resume")
@run_argument()
@click.option(
    "--in-doubt",
    type=click.Choice(["rerun", "fail"]),
    help="Settle a write that began and never finished.",
)
@running
@headless
def resume(
    run: str, in_doubt: str | None, options: "Options", answers: tuple[str, ...], as_json: bool
) -> int:
    """Continue a crashed, stopped or waiting run. No finished call is made again."""
    from amphitui.cli.attend import Attendant, user_code
    from amphitui.show.transcript import heading
    from amphitui.trace import store
    from amphitui.travel.resume import Resumption

    attendant = Attendant(options, answers, as_json, in_doubt)
    with Resumption(store.find(run, options.workdir)) as saved, user_code() as stdout:
        started = saved.fold.started
        fixed = [
            (options.input, saved.fold.plain(started.input)),
            (None if options.mode == "auto" else options.mode, started.mode),
            (options.max_fallbacks, started.limit),
        ]
        if any(given not in (None, was) for given, was in fixed):
            raise click.UsageError(
                "A resumed run keeps its input, mode and limit. To change one, start a new run."
            )
        tell("\n".join(filter(None, [f"Resuming {heading(saved.fold)}", saved.fold.notice])))
        return attendant.attend(
            lambda: saved.run(None, attendant.setup, options), stdout, saved.fold
        )
