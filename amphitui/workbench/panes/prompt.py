"""The inline prompt: the question or held call at the head of the desk's queue.

A question may take the focus. A held call never does, and gives it up after each verdict, so only
a deliberate move here can let a call through.
"""

import time

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from amphitui.effects.gate import HeldCall, Question
from amphitui.show import text
from amphitui.show.approval import proposal
from amphitui.workbench.desk import Desk, Request
from amphitui.workbench.page import LONGEST_HIGHLIGHTED, Page
from amphitui.workbench.panes.field import Field
from amphitui.workbench.panes.lines import Bar, Inked, Sheet, buttons
from amphitui.workbench.words import Words

SETTLING = 0.4
"""Seconds after a request appears in which a bare Enter or a click was meant for something else."""

_TITLES = {"approval": "Approve", "breakpoint": "Paused before", "in doubt": "In doubt:"}


class Prompt(Inked, Vertical):
    class Answered(Message):
        pass

    def __init__(self, desk: Desk) -> None:
        super().__init__(id="prompt")
        self.request: Request | None = None
        self.sheet = Sheet("asked", share=0.35)
        self.field = Field(id="answer", placeholder="Your answer")
        self._keys = Bar("choices")
        self._desk = desk
        self._tall = False
        self._changed = 0.0
        self.display = False

    def compose(self) -> ComposeResult:
        yield self.sheet
        yield self.field
        yield self._keys

    @property
    def target(self) -> Sheet | Field:
        """What takes the focus."""
        return self.sheet if self.request and self.request.call else self.field

    @property
    def tall(self) -> bool:
        return self.request is not None and self._tall

    @property
    def settled(self) -> bool:
        return time.monotonic() - self._changed >= SETTLING

    def unsettle(self) -> None:
        self._changed = time.monotonic()

    def turn_to(self, request: Request | None) -> None:
        if self.request:
            self.request.draft = self.field.text
        self.request = self.field.about = request
        self.display = request is not None
        if request is not None:
            self.unsettle()
            self.field.display = request.call is None
            self.field.fill(request.draft)
            self.sheet.can_focus = request.call is not None
            self.sheet.show(body := _body(request))
            self._tall = len(body) > 5

    def draw(self, choices: list[tuple[str, str, str]]) -> None:
        if self.request is None:
            return
        about, waiting = self.request.about, len(self._desk.requests)
        title = "Question"
        if isinstance(about, HeldCall):
            what = "a model call" if about.kind == "llm" else text.visible(about.name[:80])
            title = f"{_TITLES[about.reason]} {what}"
        where = f"  step {about.step}" * bool(about.step) + f"  {text.line(about.by, 30)}"
        notes: Words = [(f"1 of {waiting} waiting", "warning @next-request")] * (waiting > 1)
        if (below := self.sheet.excess - self.sheet.scroll_offset.y) > 0:
            notes.insert(0, (f"{text.count(below, 'more line')} ↓  ", "warning bold"))
        self.entitle([(title, "warning bold"), (where.rstrip(), "muted")], notes)
        self._keys.show(lambda width: [buttons(choices, width)])

    def send(self, request: object, answer: str) -> None:
        if request is self.request and self.request and (answer or self.settled):
            self._desk.settle(self.request, answer)
            self.post_message(self.Answered())

    def on_field_sent(self, event: Field.Sent) -> None:
        event.stop()
        self.send(event.about, event.text)


def _body(request: Request) -> list[Words] | str:
    page, about = Page(), request.about
    if isinstance(about, Question):
        source, language = text.clean(request.redact(about.prompt)), "markdown"
    elif about.kind == "llm":
        return page.say("The model is about to be asked. The Prompt tab has the request.").lines
    else:
        source, language = proposal(about.name, about.arguments)
        source = request.redact(source) or "(no arguments)"
        language = "python" if language == "text" else language
        if len(request.tags.cwd) > 1 and language == "diff":
            names, _, changes = source.partition("\n@@")
            source = names.replace(f" {request.tags.cwd}/", " ") + f"\n@@{changes}" * bool(changes)
        if about.reason == "in doubt":
            warning = "This write began and never finished, so it may have happened. Check first."
            page.say(warning, "warning")
    return source if len(source) > LONGEST_HIGHLIGHTED else page.code(source, language).lines
