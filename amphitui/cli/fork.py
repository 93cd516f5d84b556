"""`amphitui fork`."""

import json
from typing import TYPE_CHECKING

import click

from amphitui.cli.common import command, headless, run_argument, running, tell

if TYPE_CHECKING:
    from amphitui.project.options import Options


@command("fork")
@run_argument()
@click.option(
    "--step",
    type=int,
    metavar="N",
    help="The step to rerun, from 1. The default is where today's code first differs.",
)
@click.option("--call", type=int, metavar="K", help="Which of the step's calls, from 1.")
@click.option("--result", metavar="JSON", help="Use this result, instead of making the call.")
@running
@headless
def fork(
    run: str,
    step: int | None,
    call: int | None,
    result: str | None,
    options: "Options",
    answers: tuple[str, ...],
    as_json: bool,
) -> int:
    """Start a new run that shares a saved run's past."""
    import asyncio

    from amphitui.cli.attend import Attendant, user_code
    from amphitui.show import text
    from amphitui.show.transcript import heading
    from amphitui.trace import store
    from amphitui.trace.moment import Moment, name
    from amphitui.travel.check import check
    from amphitui.travel.fork import RERUN, ForkPoint

    if step is None and (call is not None or result is not None):
        raise click.UsageError("--call and --result need --step.")
    try:
        value = RERUN if result is None else json.loads(result)
    except (ValueError, RecursionError) as error:
        raise click.UsageError(
            f"--result is not JSON ({error}). Text needs its own quotes: --result '\"yes\"'"
        ) from None
    path = store.find(run, options.workdir).absolute()
    attendant = Attendant(options, answers, as_json)
    with user_code() as stdout:
        if step is None:
            point = ForkPoint.after_edit(asyncio.run(check(path)))
        else:
            point = ForkPoint.at_step(store.load(path), step, call, value)
        moment = Moment(point.fold)
        if point.later_writes:
            tell("These later writes have already been made, and a fork does not undo them:")
        for node in point.later_writes:
            arguments = text.arguments(moment.arguments(node), point.fold.tags, 100)
            tell(f"  step {node.step}: {name(node)} {arguments}")
        with point.write(path, options.workdir, options) as new:
            tell(heading(new.fold))
            return attendant.attend(
                lambda: new.run(None, attendant.setup, options), stdout, new.fold
            )
