"""Makes the journal of a retry: a fork of the failed run that keeps every finished write."""

import os
import shutil
from pathlib import Path
from typing import Any

from amphitui.core.tool_call import key_of
from amphitui.trace import store
from amphitui.trace.events import EffectStarted, StepFailed
from amphitui.trace.fold import Fold, Node
from amphitui.trace.fold_at_moment import name
from amphitui.trace.journal import JOURNAL, Journal, JournalError
from amphitui.trace.page_forms import page_change, start_of_form
from amphitui.travel.check import Checked
from amphitui.travel.fork import ForkPoint, is_write
from amphitui.travel.fork_writes import refuse_second_retry


def retry_point(checked: Checked, journal: Path) -> ForkPoint:
    """Choose the failed step, or a later point if a recovery made writes. Raises `JournalError`."""
    refuse_second_retry(checked.fold, journal)
    point = None if checked.divergence else _at_the_failure(checked.fold)
    point = point or ForkPoint.after_edit(checked)
    if point.call is None and (cut := _before_the_form(point.fold, point.cut)) < point.cut:
        point = ForkPoint(point.fold, cut, same_code=not checked.divergence)
    if (made := _finished_writes(point)) and not checked.divergence:
        point = ForkPoint(checked.fold, max(node.end.seq for node in made if node.end) + 1)
    if made := _finished_writes(point):
        raise JournalError(
            f"A retry would repeat {name(made[0])} at step {made[0].step}, since the code or the "
            "row now differs before it. Undo that change, or go on by hand: "
            f"amphitui fork {journal.parent.name}"
        )
    return point


def switch_point(checked: Checked, failed: Node | None = None) -> ForkPoint:
    """Choose where newer code goes on with a run, at or before the step that failed.

    Raises `JournalError` if that would repeat a write.
    """
    fold, divergence = checked.fold, checked.divergence
    refusals = (e for e in fold.events if isinstance(e, StepFailed) and e.then == "raise")
    refusal = next(refusals, None)
    failed = fold.nodes[refusal.id] if refusal else failed
    cut = failure = refusal.seq if refusal else len(fold.events)
    if failed and failed.kind == "step":
        cut = failure = failed.start.seq
    if divergence and divergence.seq < cut:
        cut = fold.steps[divergence.step].start.seq if divergence.step else divergence.seq
    cut = _before_the_form(fold, cut)
    point = ForkPoint(fold, cut, same_code=cut == failure)
    if made := _finished_writes(point):
        raise JournalError(f"The newer workflow would repeat {name(made[0])}.")
    return point


def _before_the_form(fold: Fold, cut: int) -> int:
    """Move a cut back, so that a half-filled form is filled again."""
    return first.start.seq if (first := start_of_form(fold, cut)) else cut


def write_retry(point: ForkPoint, journal: Path, folder: Path, **changes: Any) -> None:
    """Create `folder` whole or not at all, since half a copy could lack a finished write."""
    draft = store.create_private(folder.with_name(f".{folder.name}-{os.urandom(4).hex()}"))
    try:
        copy = Journal(draft / JOURNAL)
        try:
            for event in point.events_for(folder, retry_keys=_keys(point), **changes):
                copy.append(event)
            copy.sync()
        finally:
            copy.close()
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        if not (folder / JOURNAL).exists():  # otherwise another worker was first
            raise
    store.note_fork(journal, folder / JOURNAL)


def _at_the_failure(fold: Fold) -> ForkPoint | None:
    """Go back to the failure that an agent was given, or it would only give up again."""
    for event in fold.events:
        if isinstance(event, StepFailed) and event.then == "takeover":
            step = fold.nodes[event.id].step
            return ForkPoint.at_step(fold, step) if step else ForkPoint(fold, event.seq)
    if any(switch.mode == "workflow" for switch in fold.switches):
        return None
    ended = [(call, call.end) for call in fold.calls if call.end and call.kind == "tool"]
    last_write = max(
        (end.seq for call, end in ended if is_write(call) and not end.error), default=0
    )
    failed = (call for call, end in ended if end.error and call.start.seq > last_write)
    return next((ForkPoint.at_call(fold, call) for call in failed), None)


def _keys(point: ForkPoint) -> dict[str, str]:
    """Collect the keys of the writes that failed, in this try or before. They may have happened."""
    started, dropped = point.fold.started, set(point.later_writes)
    inherited, keys = dict(started.retry_keys or {}), dict[str, str]()
    for call in point.fold.calls:
        is_own = not (call.end and call.end.seq < started.shared)
        if is_own and isinstance(call.start, EffectStarted):
            key = inherited.pop(call.start.digest, None) or key_of(started.unique_name, call.id)
            if call in dropped:
                keys.setdefault(call.start.digest, key)
    return inherited | keys


def _finished_writes(point: ForkPoint) -> list[Node]:
    """Setting a field of a web page sends nothing, so it may be done again."""
    made = (node for node in point.later_writes if node.end and not node.end.error)
    return [node for node in made if page_change(node) != "edit"]
