"""Loads the runs that the learner works from."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from amphitui.fleet import copies
from amphitui.fleet.database import Unreachable
from amphitui.fleet.learning.subject import Subject
from amphitui.fleet.learning.versions import Version
from amphitui.fleet.schema import runs
from amphitui.rewrite.recording.recorded_runs import (
    RecordedRun,
    is_agents_question,
    read_runs,
    read_stopped_run,
)
from amphitui.rewrite.repairing.recoveries import failed_calls
from amphitui.rewrite.repairing.repair_audit import as_it_would_be_now
from amphitui.rewrite.repairing.repair_run import unattended_recoveries
from amphitui.rewrite.results import RewriteError
from amphitui.trace import store
from amphitui.trace.fold import Fold
from amphitui.trace.fold_at_moment import Moment
from amphitui.trace.journal import JournalError

MOST_RUNS = 30
"""That a version keeps as its evidence."""

_COLUMNS = "id", "batch", "label", "handler", "workflow", "lesson", "finished"


class Evidence:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._db = subject, subject.db

    def rows(self, *conditions: Any, limit: int = 200) -> list[Any]:
        """List the subject's latest runs that fit, oldest first."""
        query = sa.select(*(runs.c[each] for each in _COLUMNS))
        query = query.where(runs.c.subject == self._subject.id, *conditions)
        return self._db.query(query.order_by(runs.c.finished.desc()).limit(limit))[::-1]

    def mark(self, ids: Iterable[str], **values: Any) -> None:
        self._db.query(runs.update().where(runs.c.id.in_(list(ids))).values(values))

    def journal(self, id: str) -> tuple[Fold, Path]:
        return store.load(path := copies.journal_of(self._db, id)), path

    def recordings(self, ids: Iterable[str]) -> list[RecordedRun]:
        """Read runs as they would be after the repairs since. Leave out any that cannot be read."""
        repairs = []
        for version in (each for each in self._subject.versions() if each.content.repaired_from):
            with _unless_unreadable():
                fold = self.journal(version.content.repaired_from)[0]
                repairs.append((fold.started.time, unattended_recoveries(fold)))
        found = []
        for id in dict.fromkeys(ids):
            with _unless_unreadable():
                fold, hooks = self.journal(id)[0], self._subject.source.hooks
                stopped = Moment(fold).status != "answered" and read_stopped_run(fold, hooks)
                run = stopped or read_runs([fold], hooks)[0]
                for when, recoveries in repairs:
                    run = as_it_would_be_now(run, recoveries) if run.time < when else run
                run = replace(run, original=None)
                found.append(run)
        return found

    def stopped(self) -> list[Any]:
        """List the runs in which the agent has asked a person, or did not finish."""
        return self.rows(runs.c.lesson == "open", runs.c.confirmed > 0, limit=MOST_RUNS)

    def asked_at(self, version: Version, fold: Fold) -> Any:
        """Find another run in which the same tool failed as in this, and the agent then asked."""
        same_kind = [each.id for each in self._subject.versions() if each.kind == version.kind]
        its = runs.c.workflow.in_(same_kind), runs.c.handler == "code", runs.c.calls > 0
        has_waited = (runs.c.status == "waiting") | (runs.c.replied == 1)
        tools = {call.tool for call in failed_calls(fold)}
        for row in self.rows(*its, has_waited, runs.c.id != fold.started.run, limit=MOST_RUNS):
            with _unless_unreadable():
                other = self.journal(row.id)[0]
                has_asked = any(map(is_agents_question, other.calls))
                if has_asked and any(call.tool in tools for call in failed_calls(other)):
                    return row
        return None

    def good_runs(self, version: Version, limit: int) -> list[str]:
        """List the latest runs that a version did with no help."""
        its = runs.c.workflow == version.id, runs.c.handler == "code", runs.c.status == "answered"
        unaided = runs.c.recoveries == 0, runs.c.failed_step.is_(None), runs.c.pruned == 0
        return [row.id for row in self.rows(*its, *unaided, limit=limit)]


@contextlib.contextmanager
def _unless_unreadable() -> Iterator[None]:
    try:
        yield
    except Unreachable:
        raise
    except (JournalError, RewriteError):
        pass
