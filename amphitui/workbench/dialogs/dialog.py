"""What all dialogs share, and the simplest of them: a form."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from amphitui.workbench.pages.page import Page
from amphitui.workbench.widgets.field import Field
from amphitui.workbench.widgets.lines import Bar, Offer, Pressed, Sheet, Styled, buttons
from amphitui.workbench.words import Words

Button = tuple[str, str]
"""A key, and what it does."""

_SHOWN = {"escape": "esc", "left": "←", "right": "→", "up": "↑", "down": "↓"}


def shown_key(key: str) -> str:
    return _SHOWN.get(key, key.replace("ctrl+", "^"))


class Frame(Styled, Vertical):
    pass


class Dialog(ModalScreen[None]):
    def __init__(self, title: str, keys: Sequence[Button], classes: str = "") -> None:
        super().__init__(classes=classes)
        self.heading = title
        self.keys = list(keys)
        self.mounted = asyncio.Event()
        self._outcome: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    async def ask(self, app: App[Any]) -> Any:
        app.push_screen(self)
        return await self._outcome

    def finish(self, outcome: Any) -> None:
        if not self._outcome.done() and self.is_active:
            self.dismiss()
            self._outcome.set_result(outcome)

    def press(self, key: str) -> bool:
        """Act on a key before any field sees it; tell whether it was taken."""
        if key == "escape":
            self.finish(None)
        return key == "escape"

    def submit(self) -> None:
        raise NotImplementedError

    async def on_event(self, event: events.Event) -> None:
        # While the app closes, Textual mounts a screen without the widgets that it composed.
        if self.app.is_running or not isinstance(event, events.Mount):
            await super().on_event(event)

    def on_mount(self) -> None:
        self.query_one(Frame).set_title([(self.heading, "name")])
        choices = [Offer(shown_key(key), label, key) for key, label in self.keys]
        self.query_one("#keys", Bar).show(lambda width: [buttons(choices, width)])
        self.set_focus(next(iter([*self.query(Field), *self.query(Sheet), None])))
        self.mounted.set()

    def on_pressed(self, event: Pressed) -> None:
        event.stop()
        if event.name == "enter":
            self.submit()
        elif event.name == "ctrl+q":
            self.app.call_later(self.app.action_quit)
        else:
            self.press(event.name)

    def on_field_sent(self, event: Field.Sent) -> None:
        event.stop()
        self.submit()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and not any(field.text for field in self.query(Field)):
            self.finish(None)


class Submitted(NamedTuple):
    key: str
    text: str


class Form(Dialog):
    """Text to read, perhaps a field to fill in, and keys that end it.

    `accept` takes the key and the field's text and gives the outcome. If it raises `ValueError`,
    the form stays open, with the message and all that was typed.
    """

    def __init__(
        self,
        title: str,
        body: list[Words] | str,
        keys: Sequence[Button] = (),
        *,
        text: str | None = None,
        placeholder: str = "",
        accept: Callable[[str, str], Any] = Submitted,
        size: Literal["", "wide", "large"] = "",
    ) -> None:
        leave = "escape", "cancel" if keys else "close"
        super().__init__(title, [*keys, leave], size)
        self.sheet = Sheet("body", body, 0.65 if text is None else 0.2)
        self.sheet.display = bool(body)
        self.field = None if text is None else Field(text, placeholder=placeholder)
        self._accept = accept

    def compose(self) -> ComposeResult:
        with Frame():
            yield self.sheet
            if self.field:
                yield self.field
            yield Sheet("problem")
            yield Bar("keys")

    def on_mount(self) -> None:
        if self.field:
            # In JSON, the last value is a better place to start than the closing bracket.
            lines = self.field.document.lines
            ends_in_bracket = len(lines) > 1 and lines[-1] in ("}", "]")
            row = len(lines) - (2 if ends_in_bracket else 1)
            self.field.move_cursor((row, len(lines[row])))

    def press(self, key: str) -> bool:
        page = max(self.sheet.size.height - 1, 1)
        moves = {"pageup": -page, "pagedown": page}
        if self.field is None:
            moves |= {"up": -1, "k": -1, "down": 1, "j": 1, "space": page}
            moves |= {"home": -(2**31), "g": -(2**31), "end": 2**31, "G": 2**31}
        if key in moves:
            self.sheet.scroll_by(moves[key])
        # A field sends Enter itself, after the keys that were typed before it.
        elif key in dict(self.keys[:-1]) and not (key == "enter" and self.field):
            self.submit(key)
        else:
            return super().press(key)
        return True

    def submit(self, key: str = "enter") -> None:
        try:
            self.finish(self._accept(key, self.field.text if self.field else ""))
        except ValueError as error:
            problem = self.query_one("#problem", Sheet)
            problem.show(Page(budget=600).paragraph(str(error), "error").lines)
            problem.display = True
