"""Two runs side by side: their figures, then their steps, with the cursor where they part."""

from textual.app import ComposeResult

from amphitui.show import text
from amphitui.trace.fold import Node
from amphitui.trace.moment import Moment
from amphitui.travel.diff import Comparison, describe
from amphitui.workbench.dialogs import Dialog, Frame
from amphitui.workbench.panes.lines import Bar, Rows
from amphitui.workbench.words import Words, fit

_SIGNS = {
    "same": ("=", "muted"),
    "other result": ("≈", "warning"),
    "other call": ("≠", "error"),
    "only left": ("◀", "error"),
    "only right": ("▶", "ok"),
}
_LABEL = 12


class SideBySide(Dialog):
    """Gives the step on the right that was picked."""

    def __init__(self, comparison: Comparison) -> None:
        keys = [("n", "next difference"), ("enter", "go to the step"), ("escape", "close")]
        _, left, right = comparison.figures()[-1]
        ending = " They end differently." * (comparison.parting is None and left != right)
        super().__init__(comparison.verdict() + ending, keys, "large")
        self._comparison = comparison
        self._rows = Rows("entries")
        parting = comparison.parting
        self._at = comparison.pairs.index(parting) if parting else 0

    def compose(self) -> ComposeResult:
        figures, bar = self._comparison.figures(), Bar("figures")
        bar.styles.height = len(figures)
        bar.show(lambda width: [_figure(*each, width - 3) for each in figures])
        with Frame():
            yield bar
            yield self._rows
            yield Bar("keys")

    def on_mount(self) -> None:
        self._move(0)

    def press(self, key: str) -> bool:
        pairs, page = self._comparison.pairs, max(self._rows.size.height - 1, 1)
        moves = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -page, "pagedown": page}
        if key == "n":
            order = [*range(self._at + 1, len(pairs)), *range(self._at)]
            moves[key] = next((i for i in order if pairs[i].change != "same"), self._at) - self._at
        if key in moves:
            self._move(moves[key])
        elif key == "enter":
            self.submit()
        else:
            return super().press(key)
        return True

    def submit(self) -> None:
        pairs = self._comparison.pairs
        self.finish(pairs[self._at].right if pairs else None)

    def on_rows_picked(self, event: Rows.Picked) -> None:
        event.stop()
        self._move(event.index - self._at)
        if event.twice:
            self.submit()

    def _move(self, by: int) -> None:
        count = len(self._comparison.pairs)
        self._at = max(0, min(self._at + by, count - 1))
        self._rows.show(count, self._at, self._row)

    def _row(self, index: int, width: int) -> Words:
        left, right, change = self._comparison.pairs[index]
        sign, tone = _SIGNS[change]
        half = (width - 3) // 2
        return [
            *_side(self._comparison.left, left, half, change == "same"),
            (f" {sign} ", f"{tone} bold"),
            *_side(self._comparison.right, right, half, change == "same"),
        ]


def _side(moment: Moment, step: Node | None, width: int, same: bool) -> Words:
    if step is None:
        return fit([], width)
    # Long arguments would push the result, which is often the difference, out of sight.
    asked, arrow, got = describe(moment, step, width).partition(" → ")
    tone, room = "muted" if same else "plain", width - 4
    result = fit([(arrow + got, "muted" if same else "warning")], min(len(arrow + got), room // 2))
    rest = room - min(len(arrow + got), room // 2)
    return [(f"{step.step:>3} ", step.mode), *fit([(asked, tone)], rest), *result]


def _figure(label: str, left: str, right: str, width: int) -> Words:
    half, tone = (width - 3) // 2, "muted" if left == right else "plain"
    return [
        (" ", "plain"),
        *fit([(label.ljust(_LABEL), "label"), (text.line(left), tone)], half),
        (" │ ", "faint"),
        (text.line(right), tone),
    ]
