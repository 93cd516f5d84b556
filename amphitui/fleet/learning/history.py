"""What has been learned, for a person: the versions, their diffs, and who handled the rows."""

import contextlib
import difflib
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from amphitui.fleet.database import Database
from amphitui.fleet.learning import versions
from amphitui.fleet.learning.versions import Version
from amphitui.fleet.location import FleetError
from amphitui.fleet.schema import OPEN, learning_log, runs, subjects, workflows
from amphitui.project.file_argument import split_target
from amphitui.show.text import count
from amphitui.user_files import LoadError


class Listed(NamedTuple):
    version: Version
    status: str
    """The version's own, or `outdated` if the agent's file or tools have changed since."""
    rows: int
    diff: str
    """Against the version that it was made from."""


class News(NamedTuple):
    time: float
    text: str
    tokens: int
    is_warning: bool


def listed(db: Database, file: str | None = None) -> list[Listed]:
    """List the versions of one agent file or of all, oldest first."""
    found = versions.find(db, *([workflows.c.file == file] if file else []))
    by_id = {each.id: each for each in found}
    latest = {row.file: row.id for row in db.query(subjects.select().order_by(subjects.c.opened))}
    by_code = runs.c.workflow.is_not(None), runs.c.handler == "code", runs.c.status != "retried"
    counts = sa.select(runs.c.workflow, sa.func.count()).where(*by_code).group_by(runs.c.workflow)
    rows = dict(map(tuple, db.query(counts)))
    return [
        Listed(
            each,
            "outdated"
            if each.status in versions.LIVE and each.subject != latest[each.file]
            else each.status,
            rows.get(each.id, 0),
            _diff(by_id.get(each.content.parent), each),
        )
        for each in found
    ]


def news(
    db: Database, batch: str | None = None, file: str | None = None, limit: int = 50
) -> list[News]:
    """List the latest things that the learner has done, oldest first."""
    log, chosen = learning_log.c, list[Any]()
    chosen += [log.batch == batch] if batch else []
    chosen += (
        [log.subject.in_(sa.select(subjects.c.id).where(subjects.c.file == file))] if file else []
    )
    found = db.query(learning_log.select().where(*chosen).order_by(log.number.desc()).limit(limit))
    return [News(row.time, row.text, row.tokens, bool(row.is_warning)) for row in found[::-1]]


def handlers(db: Database, batch: str | None = None) -> Counter[str]:
    """Count the rows that went to the `agent`, to a spot `check` and to `code`."""
    chosen: list[Any] = [runs.c.handler.is_not(None), runs.c.status.not_in([*OPEN, "retried"])]
    chosen += [runs.c.batch == batch] if batch else []
    counts = sa.select(runs.c.handler, sa.func.count()).where(*chosen).group_by(runs.c.handler)
    return Counter(dict(map(tuple, db.query(counts))))


def helped(db: Database, batch: str) -> int:
    """Count the code's rows in which the agent recovered a step or took over."""
    by_code = runs.c.batch == batch, runs.c.handler == "code", runs.c.status == "answered"
    needed_help = (runs.c.recoveries > 0) | runs.c.failed_step.is_not(None)
    return int(db.query(sa.select(sa.func.count()).where(*by_code, needed_help))[0][0])


def tokens_a_row(db: Database, batch: str | None = None, points: int = 60) -> list[float]:
    """Split the rows, as they ended, into equal parts. Give each part's tokens, learning's too."""
    chosen = [runs.c.handler.is_not(None), runs.c.finished.is_not(None), runs.c.status != "retried"]
    chosen += [runs.c.batch == batch] if batch else []
    part = sa.func.ntile(points).over(order_by=runs.c.finished).label("part")
    rows = sa.select(part, runs.c.tokens, runs.c.finished).where(*chosen).subquery()
    sums = sa.select(sa.func.count(), sa.func.sum(rows.c.tokens), sa.func.max(rows.c.finished))
    parts = db.query(sums.group_by(rows.c.part).order_by(rows.c.part))
    tokens = [int(each[1]) for each in parts]
    for each in news(db, batch, limit=10_000) if parts else ():
        at = next((at for at, found in enumerate(parts) if found[2] >= each.time), -1)
        tokens[at] += each.tokens
    return [total / found[0] for total, found in zip(tokens, parts, strict=True)]


def rows_of(db: Database, version: Version) -> list[tuple[Any, Version]]:
    """List the runs that a version handled, and those of the versions that led to it."""
    same_file = versions.find(db, workflows.c.file == version.file, workflows.c.id <= version.id)
    its = {each.id: each for each in same_file if each.kind == version.kind}
    return [(row, its[row.workflow]) for row in versions.rows_handled(db, list(its))]


def adopt(db: Database, version: Version, output: Path | None = None) -> Path:
    """Write a version as a new file beside the agent's, and return its path."""
    from amphitui.rewrite.freezing.freeze_runs import free_name
    from amphitui.rewrite.learning.candidates import Candidates
    from amphitui.rewrite.results import Frozen, RewriteError

    if version.status in ("rejected", "withdrawn"):
        raise FleetError(
            f"{version.name} was {version.status}, so it is not adopted. {version.content.note}"
        )
    if output and output.exists():
        raise FleetError(f"{output} exists. Choose another name.")
    try:
        agent, content = _agent_source(db, version), version.content
        path = output.resolve() if output else free_name(agent.path)
        checked = count(len(content.evidence), "run")
        comment = f"# Learned as {version.name} ({version.status}), and checked against {checked}."
        source = Candidates(agent, path).file(content.code, comment, content.own_names or ())
        return Frozen(path, source, (), content.evidence, 0).write()
    except RewriteError as error:
        raise FleetError(str(error)) from None


def put_in_workdir(db: Database, id: int) -> None:
    """Give this machine the file of a version that another machine has run."""
    from amphitui.fleet.learning.subject import write_file
    from amphitui.rewrite.results import RewriteError

    version = versions.get(db, id)
    with contextlib.suppress(LoadError, RewriteError):  # a replay does not need the agent's file
        write_file(db.location, version, _agent_source(db, version))


def drop(db: Database, version: Version) -> str:
    """Take a version out of service, with any change to it, and name all that were dropped.

    Its kind of row is learned afresh.
    """
    if version.status not in versions.LIVE:
        raise FleetError(f"{version.name} is {version.status} already.")
    its_kind = [
        e
        for e in versions.find(db, workflows.c.subject == version.subject)
        if e.kind == version.kind
    ]
    chosen = [e for e in its_kind if e.status in versions.LIVE and e.id >= version.id]
    if version.status == "serving":  # a retry must not go on with the code that it was made from
        chosen += [e for e in its_kind if e.status == "replaced" and not e.is_own]
    with db.transaction() as connection:
        for each in chosen:
            if versions.change(connection, each, "dropped", note="A person dropped it."):
                row = {"subject": each.subject, "time": time.time()}
                connection.execute(
                    learning_log.insert().values(**row, text=f"{each.name} was dropped.")
                )
    return ", ".join(each.name for each in sorted(chosen, key=lambda each: each.number))


def forget(db: Database, file: str) -> None:
    """Drop a file's versions, and the runs that any later draft would have had to agree with."""
    for version in versions.find(
        db, workflows.c.file == file, workflows.c.status.in_(versions.LIVE)
    ):
        drop(db, version)
    its = runs.c.file == file, runs.c.subject.is_not(None)
    db.query(runs.update().where(*its).values(confirmed=0))
    db.query(runs.update().where(*its, runs.c.lesson != "open").values(lesson=None))
    db.query(subjects.update().where(subjects.c.file == file).values(failures=0, pause=0))


def _agent_source(db: Database, version: Version) -> Any:
    from amphitui.rewrite.recording.agent_source import source_of

    [subject] = db.query(subjects.select().where(subjects.c.id == version.subject))
    return source_of(split_target(db.location.root / version.file)[0], subject.agent)


def _diff(old: Version | None, new: Version) -> str:
    before, after = (each.content.code.splitlines(True) if each else [] for each in (old, new))
    return "".join(difflib.unified_diff(before, after, old.name if old else "nothing", new.name))
