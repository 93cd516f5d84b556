"""The two dialogs: a form, and a list to pick from. Each is awaited, and Escape gives `None`."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import TextArea

from amphitui.workbench.page import Page
from amphitui.workbench.panes.field import Field
from amphitui.workbench.panes.lines import Bar, Inked, Pressed, Rows, Sheet, buttons
from amphitui.workbench.words import Words, fit, spelled, spread

Button = tuple[str, str]
"""A key, and what it does."""

_SHOWN = {"escape": "esc", "left": "←", "right": "→", "up": "↑", "down": "↓"}


def shown_key(key: str) -> str:
    return _SHOWN.get(key, key.replace("ctrl+", "^"))


class Frame(Inked, Vertical):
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

    def on_mount(self) -> None:
        self.query_one(Frame).entitle([(self.heading, "name")])
        choices = [(shown_key(key), label, key) for key, label in self.keys]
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
        accept: Callable[[str, str], Any] = lambda key, text: (key, text),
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
            row = len(lines) - 1 - (len(lines) > 1 and lines[-1] in ("}", "]"))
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
            problem.show(Page(budget=600).say(str(error), "error").lines)
            problem.display = True


class Entry(NamedTuple):
    words: Words
    value: Any = None
    """`None` for a heading, or for an entry that cannot be picked now."""
    aside: Words | None = None
    heading: bool = False


class Picker(Dialog):
    """A list that narrows to the entries holding every word typed."""

    def __init__(
        self,
        title: str,
        entries: Callable[[str], list[Entry]],
        verb: str = "choose",
        *,
        placeholder: str = "Type to search",
        leave: str = "close",
        classes: str = "",
        stay: Callable[[Any], None] | None = None,
    ) -> None:
        """`entries` is told what has been typed. With `stay`, picking calls it and stays open."""
        super().__init__(title, [("enter", verb), ("escape", leave)], classes)
        self.field = Field(placeholder=placeholder)
        self.rows = Rows("entries")
        self.rows.can_focus = False
        self.rows.empty = [("Nothing matches.", "label")]
        self._entries = entries
        self._stay = stay
        self._shown: list[Entry] = []
        self._query: str | None = None
        self._at = 0
        self._moved = False

    def compose(self) -> ComposeResult:
        with Frame():
            yield self.field
            yield self.rows
            yield Bar("keys")

    def on_mount(self) -> None:
        self.renew()

    def renew(self) -> None:
        """Ask for the entries again."""
        chosen = self._shown[self._at].value if self._shown and self._moved else None
        query, self._shown = self.field.text, []
        terms, heading = query.lower().split(), None
        for entry in self._entries(query.strip()):
            if entry.heading:
                heading = entry
            elif all(t in spelled(entry.words + (entry.aside or [])).lower() for t in terms):
                gap = [Entry([], heading=True)] * bool(heading and self._shown)
                self._shown += [*gap, heading, entry] if heading else [entry]
                heading = None
        if query != self._query:
            self._query, self._moved, chosen = query, False, None
        same = (i for i, entry in enumerate(self._shown) if chosen and entry.value == chosen)
        self._at = next(same, 0)
        self._move(0)

    def press(self, key: str) -> bool:
        page = max(self.rows.size.height - 1, 1)
        moves = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "tab": 1, "shift+tab": -1}
        if key in moves:
            self._moved = True
            self._move(moves[key])
        return key in moves or super().press(key)

    def submit(self) -> None:
        if self.field.text != self._query:
            self.renew()
        if self._shown and (value := self._shown[self._at].value) is not None:
            if self._stay:
                self._stay(value)
                self.renew()
            else:
                self.finish(value)

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        event.stop()
        self.renew()

    def on_rows_picked(self, event: Rows.Picked) -> None:
        event.stop()
        if not self._shown[event.index].heading:
            self._at, self._moved = event.index, True
            self._move(0)
            self.submit()

    def _move(self, by: int) -> None:
        shown = self._shown
        wanted = max(0, min(self._at + by, len(shown) - 1))
        stops = [index for index, entry in enumerate(shown) if not entry.heading]
        ahead = [i for i in stops if i >= wanted] if by >= 0 else [i for i in stops if i <= wanted]
        self._at = ahead[0 if by >= 0 else -1] if ahead else self._at * bool(stops)

        def row(index: int, width: int) -> Words:
            words, _, aside, _ = shown[index]
            return spread(words, [(" ", "plain"), *aside], width) if aside else fit(words, width)

        self.rows.show(len(shown), self._at, row)


def heading(title: str) -> Entry:
    return Entry([(title, "muted bold")], heading=True)
