"""Takes a row through learning: it gets a handler, and may move to a repaired workflow."""

import asyncio
import contextvars
import functools
import time
from collections.abc import Awaitable, Callable
from typing import Any

from amphitui.effects.failures import error_text
from amphitui.effects.span import Span
from amphitui.fleet import retry
from amphitui.fleet.causes import cause_of
from amphitui.fleet.database import patiently
from amphitui.fleet.learning import routing, versions
from amphitui.fleet.learning.learner import Learner
from amphitui.fleet.learning.subject import Subject
from amphitui.fleet.learning.versions import Version
from amphitui.fleet.leases import Claim
from amphitui.fleet.limits import Limits
from amphitui.fleet.settings import RunSettings
from amphitui.project.loader import AgentFile
from amphitui.rewrite.recording.recorded_calls import read_call
from amphitui.rewrite.recording.recorded_runs import read_stopped_run
from amphitui.rewrite.results import RewriteError
from amphitui.trace.events import StepFailed
from amphitui.trace.fold import Fold
from amphitui.trace.fold_at_moment import Moment
from amphitui.trace.journal import JournalError
from amphitui.travel.check import Checked

Check = Callable[[AgentFile], Awaitable[Checked]]
"""Checks the run's journal, as far as it goes, against some code."""

_POLL = 0.1


class Guide:
    """The learning of one worker's process."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._learner = subject, Learner(subject)
        if subject.problem:
            subject.worker.tell(f"Nothing will be learned. {subject.problem}", None)
        self._learner.start()

    def take(self, claim: Claim, limits: Limits, check: Check) -> "GuidedRun":
        return GuidedRun(self._subject, claim, limits, check)

    def wake(self) -> None:
        self._learner.wake()

    def stop(self) -> None:
        self._learner.stop()


class GuidedRun:
    def __init__(self, subject: Subject, claim: Claim, limits: Limits, check: Check) -> None:
        self.teaches = claim.lesson == "open"
        self._subject, self._claim, self._limits, self._check = subject, claim, limits, check
        self._version: Version | None = None
        self._will_switch = bool(claim.next_workflow)
        if claim.handler == "code":
            self._version = patiently(lambda: versions.get(subject.db, claim.workflow))

    @property
    def file(self) -> AgentFile:
        return self._subject.load(self._version) if self._version else self._subject.file

    def arguments(self, settings: RunSettings) -> dict[str, Any]:
        """Learned code runs with the settings of a frozen file."""
        if self._version is None or self._version.is_own:
            return {}
        limit = 3 if settings.max_fallbacks is None else settings.max_fallbacks
        return {"max_consecutive_fallbacks": limit, "strict_recovery": True}

    def choose_handler(self, arguments: dict[str, Any], *, learn: bool) -> None:
        """Wait for the row's turn. It has not begun, so any earlier choice is made again."""
        subject, claim = self._subject, self._claim
        self._version, self.teaches = None, False

        def assign() -> bool:
            serving = subject.serving()
            version = next((each for each in serving if subject.takes(each, arguments)), None)
            handler = routing.assign(subject, claim, serving, version)
            self._version = version if handler == "code" else None
            self.teaches = handler in ("agent", "check")
            return handler is not None

        if not learn or subject.problem:
            return patiently(lambda: self._mark(handler=None, workflow=None, lesson=None))
        while not patiently(assign):
            if self._limits.halt:
                raise self._limits.halt
            time.sleep(_POLL)
        return None

    def refuse_if_out_of_service(self) -> None:
        if self._version and self._version.status in ("withdrawn", "dropped"):
            raise JournalError(
                f"It began with {self._version.name}, which is out of service. See what it has "
                f"done, and go on by hand: amphitui replay {self._claim.retry_of}"
            )

    def has_stopped(self, fold: Fold) -> bool:
        """Tell whether the agent has asked a person or not finished, which code must respect."""
        if not self.teaches or self._claim.confirmed or Moment(fold).status == "answered":
            return False
        try:
            return read_stopped_run(fold, self._subject.source.hooks) is not None
        except RewriteError:
            return False

    def switches(self, fold: Fold) -> bool:
        """Tell whether the run has ended so that a newer version can go on with it."""
        refused = any(isinstance(e, StepFailed) and e.then == "raise" for e in fold.events)
        return self._will_switch and refused and Moment(fold).status == "failed"

    async def may_fall_back(self, span: Span, error: Exception, takes_over: bool) -> bool:
        """Hold a failed step while another row pays for it. Say no if newer code can go on."""
        subject, version = self._subject, self._version
        if version is None or version.subject != subject.id or self.teaches:
            return True
        cause = cause_of(subject.worker.tags.redact(error_text(error)), self._claim.input)
        step = f"{version.id} {span.place[1] if span.kind == 'step' and span.place else cause}"
        tried = {version.id}

        def decide() -> Version | str:
            newer = [e for e in subject.serving() if e.kind == version.kind and e.id not in tried]
            if newer:
                return newer[0]
            arguments = subject, self._claim, version, step, cause
            decision = routing.fall_back(*arguments, takes_over=takes_over)
            has_newer = any(e.kind == version.kind and e.id not in tried for e in subject.serving())
            return "wait" if decision == "go" and has_newer else decision

        while (decision := await asyncio.to_thread(patiently, decide)) not in ("teach", "go"):
            if isinstance(decision, Version):
                tried.add(decision.id)
                if await self._can_switch(decision, span):
                    mark = functools.partial(self._mark, next_workflow=decision.id)
                    await asyncio.to_thread(patiently, mark)
                    self._will_switch = True
                    return False
            else:
                self._limits.check_time(0)
                await asyncio.sleep(_POLL)
        self.teaches = decision == "teach"
        return True

    async def _can_switch(self, newer: Version, span: Span) -> bool:
        file = await asyncio.to_thread(self._subject.load, newer)

        async def check() -> Checked:
            return await self._check(file)

        try:
            checked = await asyncio.create_task(check(), context=contextvars.Context())
            failed = checked.fold.nodes[span.id]
            point = retry.switch_point(checked, failed)
        except JournalError:
            return False
        # A write that failed in another way may have taken effect, so the agent must look.
        repaired = None
        if failed.kind == "step" and (node := failed.call) and node.kind == "tool" and node.end:
            call = read_call(node, checked.fold)
            if call.error and not call.is_in_doubt and call.general_error == newer.content.cause:
                repaired = node
        return all(
            each is repaired or (each.end and not each.end.error) for each in point.later_writes
        )

    def _mark(self, **values: Any) -> None:
        with self._subject.db.transaction() as connection:
            routing.mark(connection, self._claim, **values)
