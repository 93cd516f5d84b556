"""`amphitui runs`."""

import json
import time
from typing import TYPE_CHECKING

import click

from amphitui.cli.common import command, tell

if TYPE_CHECKING:
    from amphitui.trace.store import Summary

_HEADINGS = "RUN", "STATUS", "AGENT", "STEPS", "RECOVERIES", "TIME", "TOKENS", "COST", "INPUT"


@command("runs")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--prune", is_flag=True, help="Remove old runs that answered or failed.")
@click.option(
    "--keep",
    type=click.IntRange(0),
    default=20,
    show_default=True,
    help="How many of the newest runs --prune leaves alone.",
)
def runs(as_json: bool, prune: bool, keep: int, workdir: str) -> None:
    """List the saved runs, newest first."""
    from amphitui.show.text import count
    from amphitui.trace import store

    if prune:
        removed = count(len(list(store.prune(workdir, keep))), "run")
        tell(f"Removed {removed}. The newest {keep} stay, and any that can be resumed.")
    summaries = [store.summarise(path) for path in store.journals(workdir)]
    if as_json:
        print(json.dumps([_data(each) for each in summaries], indent=2))
    elif summaries:
        _print_table([_HEADINGS, *map(_cells, summaries)])
    else:
        tell(f"There are no saved runs in {workdir}.")


def _data(run: "Summary") -> dict[str, object]:
    return {
        "run": run.id,
        "status": run.status,
        "agent": run.agent,
        "input": run.input,
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(run.started)),
        "steps": run.steps,
        "recoveries": run.recoveries,
        "seconds": round(run.seconds, 3),
        "tokens": None if run.spend.unknown_tokens else run.spend.tokens,
        "cost": None if run.spend.unknown_cost else run.spend.cost,
        "journal": str(run.path),
    }


def _cells(run: "Summary") -> tuple[str, ...]:
    from amphitui.show import text

    counts = f"{run.steps:,}", f"{run.recoveries:,}"
    spent = text.duration(run.seconds), text.tokens(run.spend), text.cost(run.spend)
    named = text.line(run.id), run.status, text.line(run.agent, 24)
    return *named, *counts, *spent, text.line(run.input, 40)


def _print_table(rows: list[tuple[str, ...]]) -> None:
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(set_cell_size, row, widths)).rstrip())
