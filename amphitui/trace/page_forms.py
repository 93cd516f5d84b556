"""Finds where a run began to fill in a web form. A new browser cannot be given half of one."""

from amphitui.trace.events import PageSeen
from amphitui.trace.fold import Fold, Node


def page_change(call: Node | None) -> str:
    return next((each.kind for each in call.noted(PageSeen)), "") if call else ""


def start_of_form(fold: Fold, before: int) -> Node | None:
    """Return the first step that set a field which is still unsent at the event `before`."""
    first = None
    for step in reversed([each for each in fold.steps.values() if each.start.seq < before]):
        change = page_change(step.call)
        only_reads = step.call is not None and getattr(step.call.start, "access", "") == "read"
        if change == "edit":
            first = step
        elif not (change == "read" or (only_reads and not change)):
            break
    return first
