"""A framed text under the panes, with the keys that suit it: how a run ended, or a problem."""

from textual.app import ComposeResult
from textual.containers import Vertical

from amphitui.workbench.panes.lines import Bar, Inked, Sheet, buttons
from amphitui.workbench.words import Words


class Notice(Inked, Vertical):
    def __init__(self, id: str, share: float) -> None:
        super().__init__(id=id)
        self.sheet = Sheet(share=share)
        self._keys = Bar()
        self.display = False

    def compose(self) -> ComposeResult:
        yield self.sheet
        yield self._keys

    def draw(
        self, title: Words, subtitle: Words, lines: list[Words], offers: list[tuple[str, str, str]]
    ) -> None:
        self.display, self._keys.display = True, bool(offers)
        tone = title[0][1].split()[0]
        for each in ("ok", "error", "warning"):
            self.set_class(each == tone, each)
        self.entitle(title, subtitle)
        self.sheet.show(lines)
        self._keys.show(lambda width: [buttons(offers, width)])
