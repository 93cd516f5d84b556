"""Saved runs: `<workdir>/runs/<id>/journal.jsonl`."""

import contextlib
import gc
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from amphitui.trace.events import RunStarted
from amphitui.trace.fold import Fold, Inconsistent, Spend
from amphitui.trace.journal import JOURNAL, JournalError, Reader, in_use
from amphitui.trace.moment import Moment

WORKDIR = ".amphitui"
TRACE_JSON = "trace.json"

PathLike = str | os.PathLike[str]


class Summary(NamedTuple):
    id: str
    path: Path
    status: str
    """A `Moment.status`, or `unreadable`."""
    started: float
    agent: str = ""
    input: str = ""
    steps: int = 0
    recoveries: int = 0
    seconds: float = 0.0
    spend: Spend = Spend()


def create_folder(workdir: PathLike) -> Path:
    """Make the folder of a new run, in a place that git ignores."""
    runs = Path(workdir, "runs").absolute()
    is_new = not runs.parent.exists()
    runs.mkdir(parents=True, exist_ok=True)
    if is_new:
        (runs.parent / ".gitignore").write_text("*\n", "utf-8")
    while True:
        folder = runs / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            # A workdir that existed may be the user's project, which must not ignore itself.
            (folder / ".gitignore").write_text("*\n", "utf-8")
            return folder


def journals(workdir: PathLike = WORKDIR) -> list[Path]:
    """List the journals of a workdir, newest first."""

    def age(path: Path) -> tuple[str, int]:
        # Ids have whole seconds, and a folder's own time stays put while its journal grows.
        return path.parent.name[:15], path.parent.stat().st_mtime_ns

    return sorted(Path(workdir, "runs").glob(f"*/{JOURNAL}"), key=age, reverse=True)


def find(run: PathLike, workdir: PathLike = WORKDIR) -> Path:
    """Find the file for an id, a unique prefix or ending of one, `last`, a folder or a file."""
    given, path = os.fspath(run), Path(run)
    saved = journals(workdir)
    if given == "last" and saved:
        return saved[0]
    if os.path.isfile(path):
        return path
    for name in (JOURNAL, TRACE_JSON):
        if given and os.path.isfile(path / name):
            return path / name
    matches = [each for each in saved if given and each.parent.name.startswith(given)]
    matches = matches or [each for each in saved if each.parent.name.endswith(f"-{given}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        some = ", ".join(each.parent.name for each in matches[:4])
        raise JournalError(f"{given!r} matches {len(matches)} runs ({some}). Give more of the id.")
    if not saved:
        raise JournalError(
            f"No run {given!r}: there are no saved runs in {workdir}. Run an agent first, or name "
            "another folder with --workdir."
        )
    raise JournalError(f"No run {given!r} in {workdir}. `amphitui runs` lists the saved runs.")


def load(path: Path, progress: Callable[[float], None] | None = None) -> Fold:
    """Fold all that is whole in a journal; `Fold.notice` names the line that is not."""
    return read(Reader(path), progress)


def read(reader: Reader, progress: Callable[[float], None] | None = None) -> Fold:
    events = iter(reader)
    started = next(events)
    assert isinstance(started, RunStarted)
    fold, total = Fold(started), reader.path.stat().st_size
    collecting = gc.isenabled()
    gc.disable()  # a fold makes no garbage, and looking for some doubles the time
    try:
        for event in events:
            fold.add(event)
            if progress and not event.seq % 8192:
                progress(reader.size / max(total, reader.size))
    except Inconsistent as error:
        reader.damage = str(error)
    finally:
        if collecting:
            gc.enable()
    if reader.torn:
        fold.notice = f"Line {reader.line} of the journal is cut off, and was left out."
    elif reader.damage:
        fold.damaged = True
        fold.notice = (
            f"Line {reader.line} of the journal is damaged ({reader.damage}). "
            "Only the lines before it were read."
        )
    return fold


def summarise(path: Path) -> Summary:
    try:
        moment = Moment(load(path), live=in_use(path))
    except JournalError:
        return Summary(path.parent.name, path, "unreadable", path.parent.stat().st_mtime)
    started = moment.fold.started
    return Summary(
        id=path.parent.name,
        path=path,
        status=moment.status,
        started=started.time,
        agent=started.agent,
        input=str(moment.fold.plain(started.input)),
        steps=len(moment.fold.steps),
        recoveries=moment.recoveries,
        seconds=moment.elapsed,
        spend=moment.spend,
    )


def prune(workdir: PathLike = WORKDIR, keep: int = 20) -> Iterator[Summary]:
    """Remove, beyond the newest `keep`, the runs that have ended for good; give each."""
    for path in journals(workdir)[keep:]:
        summary = summarise(path)
        if summary.status in ("answered", "failed"):
            shutil.rmtree(path.parent)
            yield summary
