"""`amphitui learned` shows what `--learn` has made, and adopts or drops it."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amphitui.cli.base_command import command
from amphitui.cli.output import print_stderr, print_table, workdir_flag

if TYPE_CHECKING:
    from amphitui.fleet.database import Database
    from amphitui.fleet.learning.history import Listed


@command("learned")
@click.argument("file", required=False, type=click.Path(readable=False))
@click.option("--diff", is_flag=True, help="Show each version as a diff from the one before.")
@click.option("--rows", metavar="N", help="List the rows that were handled up to version N.")
@click.option("--adopt", metavar="N", help="Write version N as a new file beside the agent's.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="That file.")
@click.option("--drop", metavar="N", help="Take version N out of service.")
@click.option("--forget", is_flag=True, help="Drop every version of FILE, and its evidence.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def learned(file: str | None, workdir: str, **flags: Any) -> None:
    """Show the versions of learned code, and adopt or drop one."""
    from amphitui.cli.saved_runs import fleet_database
    from amphitui.fleet.learning import history
    from amphitui.project.agent_module import short_path

    actions = [name for name in ("diff", "rows", "adopt", "drop", "forget") if flags[name]]
    if len(actions) > 1 or (flags["output"] and not flags["adopt"]):
        raise click.UsageError("Give one of --diff, --rows, --adopt with -o, --drop and --forget.")
    if flags["forget"] and not file:
        raise click.UsageError("--forget needs the agent's FILE.")
    db = fleet_database(workdir)
    name = db.location.name_of(file) if db and file else None
    found = history.listed(db, name) if db else []
    if db and name and flags["forget"]:
        history.forget(db, name)
        print_stderr(f"{name} will be learned afresh." if found else f"{name} has no learned code.")
    elif db and (number := flags["rows"] or flags["adopt"] or flags["drop"]):
        version = _choose(found, number).version
        if flags["rows"]:
            _print_rows(history.rows_of(db, version), flags["as_json"])
        elif flags["adopt"]:
            path = short_path(history.adopt(db, version, flags["output"]))
            print(f"Wrote {path}. Try it: amphitui run {shlex.quote(path)} --input '...'")
        else:
            print_stderr(
                f"Dropped {history.drop(db, version)}. A run that has begun keeps its code."
            )
    elif flags["as_json"]:
        print(json.dumps(list(map(_as_data, found)), indent=2))
    elif db and found:
        _print_versions(db, found, name, flags["diff"], workdir)
    else:
        print_stderr("Nothing has been learned. Add --learn to batch, submit or schedule add.")


def _choose(found: "list[Listed]", number: str) -> "Listed":
    chosen = [each for each in found if number.removeprefix("v") == str(each.version.number)]
    if len(chosen) != 1:
        why = "Several files have a" if chosen else "There is no"
        advice = "Name the FILE." if chosen else "`amphitui learned` lists them."
        raise click.UsageError(f"{why} version {number}. {advice}")
    return chosen[0]


def _as_data(listed: "Listed") -> dict[str, Any]:
    version, content = listed.version, listed.version.content
    return {
        "file": version.file,
        "version": version.number,
        "status": listed.status,
        "rows": listed.rows,
        "why": content.why,
        "note": content.note or None,
        "evidence": content.evidence,
        "agreed": version.agreed,
        "code": content.code,
    }


def _print_rows(found: list[Any], as_json: bool) -> None:
    names = "run", "row", "status", "version"
    rows = [(row.id, row.label, row.status, version.name) for row, version in found]
    if as_json:
        print(json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=2))
    else:
        print_table([tuple(map(str.upper, names)), *rows])


def _print_versions(
    db: "Database", found: "list[Listed]", file: str | None, with_diffs: bool, workdir: str
) -> None:
    from amphitui.fleet.learning import history
    from amphitui.show import text

    if with_diffs:
        for each in found:
            version = each.version
            print(
                text.clean(
                    f"# {version.name} of {version.file} ({each.status}): {version.content.why}"
                )
            )
            print(text.clean(each.diff or "The code is the same.\n"))
        return
    rows = [("FILE", "VERSION", "STATUS", "ROWS", "AGREED", "WHY")]
    for version, status, handled, _ in found:
        counts = f"{handled:,}", f"{len(version.agreed):,}"
        rows.append(
            (version.file, version.name, status, *counts, text.line(version.content.why, 80))
        )
    print_table(list(rows))
    print_stderr("")
    for news in history.news(db, file=file, limit=8):
        print_stderr(text.line(news.text, 600))
    print_stderr(f"\nTo see the code: amphitui learned --diff{workdir_flag(workdir)}")
