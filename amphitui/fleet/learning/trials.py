"""Judges code by the agent's runs: a draft before it serves, and then by spot checks."""

import asyncio
import shlex
from typing import Any, Literal

from amphitui.effects.failures import error_text
from amphitui.effects.halts import Halt
from amphitui.fleet.learning import versions
from amphitui.fleet.learning.evidence import MOST_RUNS, Evidence
from amphitui.fleet.learning.routing import FIRST_CHECK
from amphitui.fleet.learning.spending import Spending
from amphitui.fleet.learning.subject import Subject
from amphitui.fleet.learning.versions import Content, Version
from amphitui.fleet.schema import BINDING, REPEATED, runs, workflows
from amphitui.rewrite.learning.second_opinion import second_opinion
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.show.text import count

AGREEING = 3
"""The unseen runs that must agree with a draft."""
AGREEING_WITH_A_CHANGE = 2
"""The same for a change to a serving version. They are runs in which that version gave way."""

Blame = Literal["agent", "code", "unclear"]


class Trials:
    def __init__(self, subject: Subject, evidence: Evidence) -> None:
        self._subject, self._evidence = subject, evidence

    def needed(self, draft: Version) -> int:
        is_a_change = any(each.kind == draft.kind for each in self._subject.versions("serving"))
        return AGREEING_WITH_A_CHANGE if is_a_change else AGREEING

    def try_on(self, draft: Version, row: Any) -> None:
        """Audit a draft against one run that its drafter has not seen."""
        subject = self._subject
        run, outcome, finding = self._judge(draft, row.id)
        if run and outcome == "gave way" and not subject.takes(draft, {"user_input": run.task}):
            outcome = "another kind"
        if run and outcome == "differs":
            blame = self._settle(draft.content.code, run, row)
            if blame != "agent":
                return self.reject(draft, row.batch, finding)
            outcome = "the agent erred"
        verdicts = draft.content.verdicts | {row.id: outcome}
        with subject.locked() as (connection, _):
            versions.change(connection, draft, "on trial", verdicts=verdicts)
        if outcome not in ("gave way", "another kind"):
            self._evidence.mark([row.id], lesson=None)
        return None

    def conclude(self, draft: Version, batch: str | None) -> bool:
        """Put a draft in service, or reject one that too few runs can vouch for."""
        verdicts, agreed = draft.content.verdicts.values(), len(draft.agreed)
        if agreed >= self.needed(draft):
            self._promote(draft, batch)
        elif sum(each in ("gave way", "cannot decide") for each in verdicts) >= 4 + 3 * agreed:
            self.reject(draft, batch, "It gave way, or could not be checked, in most runs.")
        elif sum(each == "another kind" for each in verdicts) >= 6 + 3 * agreed:
            why = "The rows that have come since are of another kind."
            with self._subject.locked() as (connection, _):
                versions.change(connection, draft, "dropped", note=why)
            self._subject.log(f"{draft.name} is dropped. {why}", batch)
        else:
            return False
        return True

    def reject(self, draft: Version, batch: str | None, why: str) -> None:
        with self._subject.locked() as (connection, state):
            if versions.change(connection, draft, "rejected", note=why):
                self._subject.update(connection, **backed_off(state))
        self._subject.log(f"{draft.name} is rejected. {why}", batch)

    def version_for(self, row: Any) -> Version | None:
        """Return the serving version that would have done a row which the agent has done."""
        subject, serving = self._subject, self._subject.versions("serving")
        for run in self._evidence.recordings([row.id]) if serving else ():
            return next((e for e in serving if subject.takes(e, {"user_input": run.task})), None)
        return None

    def spot_check(self, version: Version, row: Any) -> None:
        subject = self._subject
        run, outcome, finding = self._judge(version, row.id)
        if run and outcome == "differs":
            return self._withdraw(version, run, row, finding)
        if outcome == "cannot decide":
            subject.log(f"The spot check of {row.label} showed nothing. {finding}", row.batch)
        with subject.locked() as (connection, _):
            verdicts = version.content.verdicts | {row.id: outcome}
            versions.change(connection, version, "serving", verdicts=verdicts)
        lesson = "example" if outcome == "gave way" else None
        return self._evidence.mark([row.id], lesson=lesson, workflow=version.id)

    def check_stop(self, version: Version, row: Any) -> None:
        """Where the agent has asked a person or did not finish, code must not write on."""
        run, outcome, finding = self._judge(version, row.id)
        if run and outcome == "differs":
            if version.status == "serving":
                return self._withdraw(version, run, row, finding)
            if self._settle(version.content.code, run, row) != "agent":
                return self.reject(version, row.batch, finding)
        with self._subject.locked() as (connection, _):
            stops = *version.content.stops[-MOST_RUNS:], row.id
            versions.change(connection, version, version.status, stops=stops)
        return None

    def recheck(self, code: str, run: RecordedRun, batch: str | None) -> RecordedRun | None:
        """Return the agent's second try at a run, if that agrees with the code."""
        if not (rows := self._evidence.rows(runs.c.id == run.id, runs.c.confirmed < REPEATED)):
            return None
        blame, again = self._second_opinion(code, run, rows[0], batch)
        return again if blame == "agent" else None

    def _judge(self, version: Version, id: str) -> tuple[RecordedRun | None, str, str]:
        """Other runs are played too, since they show which texts the agent words freely."""
        found = self._evidence.recordings([id, *version.content.evidence[:4]])
        if not found or found[0].id != id:
            return None, "cannot decide", "Its journal cannot be used."
        audit = self._subject.candidates.audit(version.content.code, found)
        finding = next((str(each) for each in audit.findings if each.run == id), "")
        return found[0], audit.outcomes[id], finding

    def _settle(self, code: str, run: RecordedRun, row: Any) -> Blame:
        """Unless the agent has erred, the run becomes a recording for the next draft."""
        blame, _ = self._second_opinion(code, run, row, row.batch)
        self._evidence.mark([row.id], lesson=None if blame == "agent" else "disputed")
        return blame

    def _second_opinion(
        self, code: str, run: RecordedRun, row: Any, batch: str | None
    ) -> tuple[Blame, RecordedRun | None]:
        subject, meter = self._subject, Spending(self._subject, batch)
        # Until it is shown to be a mistake, the run counts, even if this worker dies meanwhile.
        self._evidence.mark([row.id], confirmed=BINDING)
        asking = second_opinion(run, subject.file.agent(), subject.worker.arguments(), meter)
        what = f"The agent and the code differ on {row.label} (run {row.id})."
        try:
            opinion = asyncio.run_coroutine_threadsafe(asking, subject.worker.loop).result()
        except (Exception, Halt) as error:
            subject.log(f"{what} A second try failed: {error_text(error)}", batch, meter.spend)
            return "code", None
        if opinion is None or opinion.repeats:
            self._evidence.mark([row.id], confirmed=REPEATED)
            outcome = "did the same" if opinion else "gave no result"
            subject.log(f"{what} A second try, with no writes, {outcome}.", batch, meter.spend)
            return "code", None
        self._evidence.mark([row.id], confirmed=0)
        if not subject.candidates.audit(code, [opinion.run]):
            subject.log(f"{what} A second try agreed with neither.", batch, meter.spend)
            return "unclear", None
        news = f"{what} A second try agreed with the code, so check what the agent wrote there."
        subject.log(news, batch, meter.spend, status="agent erred", run=row.id, row=row.label)
        return "agent", opinion.run

    def _promote(self, draft: Version, batch: str | None) -> None:
        subject, content = self._subject, draft.content
        ids = (*draft.agreed, *content.evidence)
        recordings = self._evidence.recordings(ids)
        code = subject.candidates.closed(content.code, recordings, content.fresh)
        changes = {"code": code, "open_code": content.code, "evidence": ids[:MOST_RUNS]}
        if serve(subject, draft, **changes):
            gave_way = [run for run, each in content.verdicts.items() if each == "gave way"]
            unassigned = self._evidence.rows(runs.c.id.in_(gave_way), runs.c.handler == "agent")
            self._evidence.mark([row.id for row in unassigned], workflow=draft.id)
            agreed = count(len(draft.agreed), "unseen run")
            subject.log(f"{draft.name} takes over: {agreed} agreed with it.", batch)

    def _withdraw(self, version: Version, run: RecordedRun, row: Any, finding: str) -> None:
        subject = self._subject
        of_its_kind = [each for each in subject.versions() if each.kind == version.kind]
        with subject.locked() as (connection, _):
            for each in (e for e in of_its_kind if e.status in (*versions.LIVE, "replaced")):
                versions.change(connection, each, "withdrawn", note=finding)
            subject.update(connection, wanted=0)
        self._evidence.mark([row.id], lesson="disputed", confirmed=BINDING)
        handled = versions.rows_handled(subject.db, [each.id for each in of_its_kind])
        latest = ", ".join(each.label for each in handled[-3:])
        subject.log(
            f"{version.name} is out of service, since a spot check disagreed. {finding} It and "
            f"any versions before it had handled {count(len(handled), 'row')}, of which the latest "
            f"are {latest}. To list them: "
            f"amphitui learned {shlex.quote(subject.name)} --rows {version.number}",
            row.batch,
            status="withdrawn",
            run=row.id,
            rows=[{"run": each.id, "row": each.label} for each in handled],
        )
        if self._settle(version.content.code, run, row) == "agent":
            old = version.content
            why = f"{version.name} again, since it was the agent that erred"
            again = Content(old.code, why, version.kind, version.id, old.evidence)
            with subject.locked() as (connection, _):
                versions.add(connection, subject.name, subject.id, "on trial", again)


def serve(subject: Subject, version: Version, **content: Any) -> bool:
    """Put a version that is on trial in service, in place of the others of its kind."""
    others = [e for e in subject.versions(*versions.LIVE) if e.kind == version.kind]
    with subject.locked() as (connection, _):
        its_parent = workflows.select().where(workflows.c.id == version.content.parent)
        parent = connection.execute(its_parent.with_for_update()).first()
        if version.content.repaired_from and parent and parent.status != "serving":
            versions.change(connection, version, "dropped", note="What it repairs was dropped.")
            return False
        if not versions.change(connection, version, "serving", **content):
            return False
        handled, next_check = 0, FIRST_CHECK
        for old in (each for each in others if each.id != version.id):
            versions.change(connection, old, "replaced", note=f"{version.name} took its place.")
            if old.status == "serving":
                counts = connection.execute(
                    workflows.select().where(workflows.c.id == old.id)
                ).one()
                handled = counts.handled
                next_check = min(counts.next_check, handled + FIRST_CHECK)
        this = workflows.update().where(workflows.c.id == version.id)
        connection.execute(this.values(handled=handled, next_check=next_check))
        subject.update(connection, failures=0, pause=0)
    return True


def backed_off(state: Any) -> dict[str, int]:
    """After the first failure, each doubles the runs that must pass before another draft."""
    pause = min(3 * 2**state.failures, 3000) if state.failures else 0
    return {"failures": state.failures + 1, "pause": pause}
