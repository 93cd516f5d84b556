"""Finds what a saved run is waiting for: questions, approvals, and writes that are in doubt.

A write is *in doubt* when the journal shows that it began but not how it ended. It may have
happened, so it never runs again until a person decides.
"""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from amphitui.trace.events import (
    FINAL,
    Access,
    Attempted,
    Delayed,
    EffectKind,
    EffectStarted,
    Held,
    HoldReason,
    Released,
    Replied,
)
from amphitui.trace.fold import Fold, Node
from amphitui.trace.fold_at_moment import Moment, name, role
from amphitui.trace.page_forms import start_of_form

WaitKind = Literal["question"] | HoldReason

_SENTENCES = {
    "approval": "needs approval.",
    "breakpoint": "is held at a breakpoint.",
    "in doubt": "began and never finished, so it may have happened.",
}


class Pending(Struct, frozen=True):
    """A question or a held call, as plain data with no known secret in it."""

    id: str
    """The effect's id, unique in the run."""
    kind: WaitKind
    text: str
    """The question, or a sentence that says why the call waits."""
    step: int = 0
    by: str = ""
    effect: EffectKind = "human"
    name: str = ""
    access: Access = "read"
    arguments: dict[str, Any] | None = None
    preview: str = ""
    """For a live run: what the call would do, such as a diff."""
    language: str = "text"
    """The language of the preview: `diff`, `bash` or `text`."""
    lost: str = ""
    """For an approval: the state that a resume could not restore, and why."""
    form_step: int = 0
    """If that is a half-filled form: the step that began to fill it."""

    def as_data(self) -> dict[str, Any]:
        """Return the fields that `--json` and `--notify` give."""
        shown = "id", "kind", "text", "step", "name", "arguments"
        return {name: getattr(self, name) for name in shown}

    def in_words(self) -> str:
        """Return the question, or the call with the start of its arguments."""
        if self.kind == "question":
            return self.text
        given = ", ".join(f"{name}={value!r:.80}" for name, value in (self.arguments or {}).items())
        return f"{self.name}({given}) {self.lost}".rstrip()


def why_held(call: str, step: int, reason: HoldReason, lost: str = "") -> str:
    where = f"{call} (step {step})" if step else call
    if lost:
        return f"{lost} {where} waits. Go on without it, or fork from an earlier step."
    return f"{where} {_SENTENCES[reason]}"


def waiting(fold: Fold, *, replied_too: bool = False) -> list[Pending]:
    """List what a person must reply to before a resume can continue. The run must not be live."""
    if Moment(fold).status in FINAL:
        return []
    nodes = (node for node in _open_nodes(fold.root) if replied_too or not unused_reply(node))
    return [found for node in nodes if (found := _pending(fold, node))]


def unused_reply(call: Node) -> Replied | None:
    """Return the reply that is stored for a call, unless a resume has already used it."""
    latest = [note for note in call.notes if isinstance(note, Replied | Released)][-1:]
    return next((note for note in latest if isinstance(note, Replied)), None)


def waits_for_state(call: Node) -> bool:
    """Return whether a call had passed the gate, and was then held because a state was lost."""
    latest = [note for note in call.notes if isinstance(note, Held | Released)][-1:]
    return any(isinstance(note, Held) and note.lost for note in latest)


def may_have_run(call: Node) -> bool:
    """Return whether an unfinished call may have changed something, apart from its inner calls."""
    if [(role(child), child.end) for child in call.children] == [("first", None)]:
        return False  # it did nothing but start an agent, whose calls are all recorded
    waits = [note for note in call.notes if isinstance(note, Held | Delayed)]
    running = not waits or waits[0].reason == "in doubt"
    for note in call.notes:
        if isinstance(note, Delayed) or (isinstance(note, Held) and note.lost):
            running = False
        elif isinstance(note, Attempted) or (isinstance(note, Released) and note.action == "run"):
            running = True
    return running


def _open_nodes(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.end is None:
            yield child
            yield from _open_nodes(child)


def _pending(fold: Fold, node: Node) -> Pending | None:
    start, moment = node.start, Moment(fold)
    if not isinstance(start, EffectStarted):
        return None
    reason: HoldReason
    lost = ""
    if start.kind == "human":
        prompt = fold.plain(start.request).get("prompt") if isinstance(start.request, dict) else ""
        return Pending(node.id, "question", str(prompt), node.step, start.by)
    if start.access == "write" and may_have_run(node):
        reason = "in doubt"
    elif (hold := moment.hold(node)) and hold.reason == "approval":
        reason, lost = "approval", fold.tags.show(hold.lost)
    else:
        return None
    called, arguments = fold.tags.show(name(node)), fold.plain(moment.arguments(node))
    text = why_held(called, node.step, reason, lost)
    arguments = arguments if isinstance(arguments, dict) else None
    call = start.kind, called, start.access, arguments
    step = fold.steps.get(node.step)
    form = start_of_form(fold, step.start.seq) if lost and step else None
    form_step = form.step if form else 0
    return Pending(
        node.id, reason, text, node.step, start.by, *call, lost=lost, form_step=form_step
    )
