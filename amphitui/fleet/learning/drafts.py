"""Makes new versions: a first draft, a change for rows that gave way, or a repair."""

import threading
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from amphitui.engine.agent_introspection import models
from amphitui.fleet.learning import trials, versions
from amphitui.fleet.learning.evidence import MOST_RUNS, Evidence
from amphitui.fleet.learning.spending import Spending
from amphitui.fleet.learning.subject import Subject
from amphitui.fleet.learning.trials import Trials
from amphitui.fleet.learning.versions import Content, Version
from amphitui.fleet.schema import runs
from amphitui.rewrite.drafting.draft_text import workflow_in
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.repairing.recoveries import failed_calls
from amphitui.rewrite.repairing.repair_audit import Earlier
from amphitui.rewrite.repairing.repair_run import repair_run, unattended_recoveries
from amphitui.rewrite.results import Drafter, Repair, RewriteError
from amphitui.show.text import count
from amphitui.trace.fold import Fold

EXAMPLES = 3
"""The runs that a first draft is made from."""
_PAUSE_WHEN_SPENT = 10


class Drafts:
    def __init__(
        self, subject: Subject, evidence: Evidence, judge: Trials, stop: threading.Event
    ) -> None:
        self._subject, self._evidence, self._judge, self._stop = subject, evidence, judge, stop

    def draft(self, examples: list[Any], old: Version | None) -> None:
        """Put a draft on trial, or back off. `old` is the version to change, if there is one."""
        subject, evidence, batch = self._subject, self._evidence, examples[-1].batch
        if old and old.status == "serving" and self._reopen(old, examples[0]):
            return
        meter = Spending(subject, batch)
        if meter.is_used_up and subject.worker.drafter != "rules":
            with subject.locked() as (connection, _):
                subject.update(connection, pause=_PAUSE_WHEN_SPENT)
            return
        fresh = evidence.recordings(each.id for each in examples)
        confirmed = evidence.rows(runs.c.confirmed > 0, limit=MOST_RUNS)
        known = [*evidence.recordings(e.id for e in confirmed), *self._earlier(old)]
        used = list({run.id: run for run in [*fresh, *known]}.values())
        erred: set[str] = set()
        try:
            code = subject.candidates.draft(
                used,
                len(fresh),
                old.content.code if old else "",
                self._drafter(meter),
                self._rechecker(batch, erred),
            )
        except RewriteError as error:
            code, news = "", f"No draft from {count(len(fresh), 'run')}: {error}"
        if self._stop.is_set() and not code:
            subject.log("Drafting was stopped.", batch, meter.spend)
            return
        with subject.locked() as (connection, state):
            subject.update(
                connection, drafted=time.time(), **{} if code else trials.backed_off(state)
            )
            if code:
                ids = tuple(run.id for run in used if run.id not in erred)
                why = _why(examples, old)
                content = Content(code, why, old.kind if old else 0, old.id if old else 0, ids)
                content = replace(content, fresh=tuple(run.id for run in fresh))
                made = versions.add(connection, subject.name, subject.id, "on trial", content)
                news = f"{made.name} is on trial: {why}."
        evidence.mark([each.id for each in examples], lesson=None)
        subject.log(news, batch, meter.spend)

    def repair(self, version: Version, row: Any) -> None:
        """Turn a row's recovery into the next version, if the audit passes."""
        subject, evidence = self._subject, self._evidence
        fold, journal = evidence.journal(row.id)
        recoveries = unattended_recoveries(fold)
        if recoveries and all(each.is_retry and not each.missing for each in recoveries):
            return  # the same call worked on a second try
        if why := self._why_no_repair(version, fold):
            subject.log(f"No repair from {row.label}. {why}", row.batch)
            return
        good = [*evidence.good_runs(version, 3), *version.content.evidence]
        earlier = Earlier(evidence.recordings(good), subject.source.hooks)
        path, meter = subject.load(version).path, Spending(subject, row.batch)
        try:
            found = repair_run(fold, journal, Drafter(), earlier)
            if not found.is_audited and not meter.is_used_up:
                found = repair_run(fold, journal, self._drafter(meter), earlier)
        except RewriteError as error:
            found = Repair(fold, journal, (), (), (str(error),))
        if not found.is_audited or [each.path.name for each in found.edits] != [path.name]:
            why = " ".join(found.explanations or found.summary)
            subject.log(f"No repair from {row.label}. {why}", row.batch, meter.spend)
            return
        old, [edit] = version.content, found.edits
        content = Content(
            workflow_in(edit.after.decode(edit.encoding)),
            f"repaired after {row.label}",
            version.kind,
            version.id,
            (row.id, *old.evidence)[:MOST_RUNS],
            repaired_from=row.id,
            cause="" if any(e.may_have_taken_effect for e in recoveries) else _first_cause(fold),
            own_names=old.own_names,
        )
        with subject.locked() as (connection, _):
            made = versions.add(connection, subject.name, subject.id, "on trial", content)
        # A change that was on trial has the old step, so its runs go into a new draft.
        for stale in subject.versions("on trial"):
            if stale.kind == version.kind and stale.id != made.id:
                ids = {*stale.content.fresh, *stale.agreed} - set(old.evidence)
                evidence.mark(ids, lesson="example")
        news = f"{made.name} takes over, repaired after {row.label}. {' '.join(found.changes)}"
        if not trials.serve(subject, made):
            news = f"{made.name} is not used, since {version.name} was dropped during its repair."
        subject.log(news, row.batch, meter.spend)

    def _why_no_repair(self, version: Version, fold: Fold) -> str:
        for call in failed_calls(fold):
            if call.is_in_doubt:
                return f"The error of {call.tool} is no clear refusal, so it may have taken effect."
        if asker := self._evidence.asked_at(version, fold):
            return f"At the same step, the agent asked a person about {asker.label}."
        return ""

    def _reopen(self, old: Version, row: Any) -> bool:
        """The draft may have the right code already, in a branch that no run had taken."""
        subject, content = self._subject, old.content
        found = self._evidence.recordings([row.id, *content.evidence[:4]])
        if content.open_code in ("", content.code) or not found or found[0].id != row.id:
            return False
        if subject.candidates.audit(content.open_code, found).outcomes[row.id] != "same":
            return False
        why = f"a branch of {old.name} is opened for {row.label}"
        opened = Content(content.open_code, why, old.kind, old.id, content.evidence, content.fresh)
        with subject.locked() as (connection, _):
            made = versions.add(connection, subject.name, subject.id, "on trial", opened)
        subject.log(f"{made.name} is on trial: {why}.", row.batch)
        return True

    def _earlier(self, old: Version | None) -> list[RecordedRun]:
        """Return the runs that an old version repeats, which its successor must repeat too."""
        if old is None:
            return []
        ids = [*old.agreed[-3:], *old.content.evidence][:MOST_RUNS]
        ids += self._evidence.good_runs(old, 2) if old.status == "serving" else []
        if not (found := self._evidence.recordings(ids)):
            return []
        outcomes = self._subject.candidates.audit(old.content.code, found).outcomes
        return [run for run in found if outcomes[run.id] in ("same", "gave way")]

    def _rechecker(
        self, batch: str | None, erred: set[str]
    ) -> Callable[[str, RecordedRun], RecordedRun | None]:
        """Ask the agent again at most once for a draft, and add a run that was wrong to `erred`."""
        asked: list[str] = []

        def recheck(code: str, run: RecordedRun) -> RecordedRun | None:
            asked.append(run.id)
            again = self._judge.recheck(code, run, batch) if len(asked) == 1 else None
            erred.update([run.id] if again else [])
            return again

        return recheck

    def _drafter(self, meter: Spending) -> Drafter:
        subject = self._subject
        llm = next(iter(models(subject.file.agent_class, subject.file.llm)), None)
        kind: Any = subject.worker.drafter
        kind = "rules" if kind == "model" and llm is None else kind
        return Drafter(kind, llm, None, subject.db.location.workdir, stop=self._stop, meter=meter)


def _why(examples: list[Any], old: Version | None) -> str:
    rows = ", ".join(each.label for each in examples[:3])
    return f"{old.name} changed for {rows}" if old else f"drafted from {rows}"


def _first_cause(fold: Fold) -> str:
    return next((call.general_error for call in failed_calls(fold)), "")
