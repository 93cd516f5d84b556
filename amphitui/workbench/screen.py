"""The one screen: it lays the panes out, hands each the view to draw, and keeps the focus."""

import asyncio
import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import TextArea

from amphitui.show import text
from amphitui.workbench.bench import Bench
from amphitui.workbench.page import Page
from amphitui.workbench.panes import status
from amphitui.workbench.panes.detail import Detail
from amphitui.workbench.panes.field import Field
from amphitui.workbench.panes.lines import Bar, Rows, Sheet, buttons
from amphitui.workbench.panes.mode import ModePanel
from amphitui.workbench.panes.notice import Notice
from amphitui.workbench.panes.prompt import Prompt
from amphitui.workbench.panes.trace import Calls, Trace, Waterfall
from amphitui.workbench.view import View
from amphitui.workbench.words import Words, cells, joined, spread

if TYPE_CHECKING:
    from amphitui.workbench.commands import Table

Pane = Trace | Detail | Calls | Waterfall

QUIET = 1.0
"""Seconds without a key after which the person is taken to have stopped typing."""

_SHORT = 16
"""Below this height, the mode panel leaves its lines to the trace and the prompt."""
_NAMES = "Trace", "Detail", "Tool calls", "Waterfall"


class RunScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = "#trace"

    def __init__(self, bench: Bench, table: "Table") -> None:
        super().__init__()
        self.bench, self.table = bench, table
        self.trace, self.detail = Trace("trace"), Detail("detail")
        self.calls, self.waterfall = Calls("calls"), Waterfall("waterfall")
        self.panes: Sequence[Pane] = self.trace, self.detail, self.calls, self.waterfall
        self.prompt = Prompt(bench.desk)
        self.finder = Field(id="finder", placeholder="Search the trace")
        self.outcome, self.problem = Notice("outcome", 0.2), Notice("problem", 0.25)
        self.front: Pane = self.trace
        """The pane that has the focus, or last had it."""
        self.zoomed = False
        self.last_key = -math.inf
        self.deaf = False
        """A field has vanished in mid-sentence, and the rest must not be taken for commands."""
        self._lower: Pane = self.calls
        self._header, self._footer, self._mode = Bar("header"), Bar("footer"), ModePanel("mode")
        self._upper = Horizontal(self.trace, self.detail, id="upper")
        self._ended: object = None
        self.finder.display = self.waterfall.display = False

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._mode
        yield Vertical(self._upper, self.calls, self.waterfall, id="panes")
        yield self.finder
        yield self.outcome
        yield self.problem
        yield self.prompt
        yield self._footer

    @property
    def view(self) -> View:
        assert self.bench.view is not None
        return self.bench.view

    @property
    def typing(self) -> bool:
        return isinstance(self.focused, Field)

    @property
    def quiet(self) -> bool:
        return time.monotonic() - self.last_key >= QUIET

    @property
    def deciding(self) -> bool:
        return self.focused is self.prompt.sheet

    def listen(self) -> None:
        """Note that the person has finished an act, so the next question may take the focus."""
        self.last_key = -math.inf

    async def lull(self, since: float) -> None:
        """If keys were pressed during slow work, let them end before its dialog takes any."""
        while self.last_key > since and not self.quiet:
            await asyncio.sleep(0.05)

    def bring(self, pane: Pane) -> None:
        self.front = pane
        if pane in (self.calls, self.waterfall):
            self._lower = pane
        self._arrange_panes()
        self.set_focus(pane, scroll_visible=False)

    def cycle(self, by: int) -> None:
        notices = [each.sheet for each in (self.outcome, self.problem) if each.display]
        stops: list[Widget] = [*self.panes, *notices]
        at = stops.index(self.focused) + by if self.focused in stops else 0
        target = stops[at % len(stops)]
        if isinstance(target, Pane):
            self.bring(target)
        else:
            self.set_focus(target, scroll_visible=False)

    def move(self, by: int, *, pages: bool = False) -> None:
        """Move the cursor of the focused list, or scroll the focused text."""
        pane = self.focused
        by *= max(pane.size.height - 1, 1) if pane and pages else 1
        if isinstance(pane, Sheet):
            pane.scroll_by(by)
        elif isinstance(pane, Trace) and self.bench.view:
            self.view.move(self.view.cursor + by)
        elif isinstance(pane, Calls | Waterfall) and self.bench.view:
            pane.pick(self.view, pane.near + (by if pane.cursor is not None or by != -1 else 0))

    def draw(self) -> None:
        bench, view, now = self.bench, self.bench.view, self.bench.now()
        bench.dirty = False
        if view:
            request = bench.desk.current
            view.update(
                live=bench.live or bench.elsewhere,
                lingering=bench.lingering(),
                waiting=request.about.id if request else "",
            )
        self._attend()
        self._arrange_panes()
        self._header.show(lambda width: [status.header(bench, width)])
        self._footer.show(lambda width: [self._hints(width)])
        self._mode.draw(view)
        self._draw_notices()
        for pane in self.panes:
            if pane.display:
                self._draw_pane(pane, view, now)

    def on_resize(self) -> None:
        self.draw()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(self.focused, Pane):
            self.front = self.focused
        self.bench.touch()

    def on_rows_picked(self, event: Rows.Picked) -> None:
        if self.bench.view and isinstance(event.rows, Trace | Calls | Waterfall):
            event.rows.pick(self.view, event.index)
            if event.twice and self.view.selected:
                folded = self.view.selected.id in self.view.folded
                if event.rows is self.trace and self.view.foldable(self.view.selected):
                    (self.view.expand if folded else self.view.collapse)()
                else:
                    self.bring(self.detail)
            self.draw()

    def on_mode_panel_scrubbed(self, event: ModePanel.Scrubbed) -> None:
        if view := self.bench.view:
            view.playhead.seek(round(event.fraction * (len(view.fold.events) - 1)))
            view.following = True
            self.bench.touch()

    def on_sheet_rewrapped(self) -> None:
        self.bench.touch()

    def on_prompt_answered(self) -> None:
        self.listen()
        self.draw()

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        if event.text_area is self.finder and (view := self.bench.view):
            view.search(self.finder.text)
            self.bench.touch()

    def on_field_sent(self, event: Field.Sent) -> None:
        self.finder.display = False
        self.bring(self.trace)
        if (view := self.bench.view) and event.text.strip():
            view.search(event.text)
            if not view.jump(view.matches, stay=not view.following):
                self.bench.say("No row matches.", "warning")
        self.draw()

    def _attend(self) -> None:
        prompt, request = self.prompt, self.bench.desk.current
        if request is not prompt.request:
            inside = self.focused in (prompt.field, prompt.sheet)
            withdrawn = bool(prompt.request and prompt.request.reply.cancelled())
            self.deaf = self.deaf or (withdrawn and self.focused is prompt.field and not self.quiet)
            free = self.quiet and not self.typing and self.is_active
            prompt.turn_to(request)
            if request and not request.call and (free or (inside and not withdrawn)):
                self.set_focus(prompt.field, scroll_visible=False)
            elif inside:
                self.bring(self.front)
        prompt.draw(self.table.offered(self, "prompt"))

    def _arrange_panes(self) -> None:
        """Show all the panes if there is room, and else the one in front."""
        self._mode.display = self.size.height >= _SHORT
        lower = self.front is self._lower
        crowded = self.size.height < 30 or self.prompt.tall
        solo = self.zoomed or self.size.width < 100 or (crowded and lower)
        shown = [self.front] if solo else [self.trace, self.detail, *[self._lower] * (not crowded)]
        for pane in self.panes:
            pane.display = pane in shown
            pane.set_class(solo, "solo")
        self._upper.display = self.trace.display or self.detail.display

    def _draw_pane(self, pane: Pane, view: View | None, now: float) -> None:
        # A pane's title also names the hidden panes that would take its place.
        rivals = [p for p in self.panes if not p.display and (p is not pane)]
        if not pane.has_class("solo"):
            hosts = self._lower if self._lower.display else self.trace
            rivals = rivals if pane is hosts else []
        title = joined(
            [(f"{n} ", f"key @pane-{n}"), (name, f"{'name' if p is pane else 'muted'} @pane-{n}")]
            for n, (p, name) in enumerate(zip(self.panes, _NAMES, strict=True), 1)
            if p is pane or p in rivals
        )
        note: Words = []
        if isinstance(pane, Detail):
            pane.draw(view, "\n".join(self.bench.printed))
            solo = pane.has_class("solo")
            title, note = (
                (title, pane.tabs()) if solo else (joined([title[:1], pane.tabs()], ""), [])
            )
        elif view is None:
            pane.empty = [(self._idle() if pane is self.trace else "", "label")]
            pane.show(0, None, lambda index, width: [])
        elif isinstance(pane, Trace):
            pane.draw(view, now, self.bench.gate.breakpoints)
            note = self._trace_note(view)
        elif isinstance(pane, Calls):
            pane.draw(view, now)
            note = [(text.count(pane.count, "call"), "muted")]
        else:
            pane.draw(view, now)
            note = pane.totals(view.moment)
        pane.entitle(title, note)

    def _idle(self) -> str:
        if self.bench.busy or self.bench.live:
            return f"{self.bench.busy or 'Starting'}…"
        return (
            "r runs it; s starts it paused." if self.bench.source else "t opens an agent or a run."
        )

    def _trace_note(self, view: View) -> Words:
        notes: list[Words] = []
        if view.terms:
            verb = "only" if view.filtering else "find"
            notes.append([(f"{verb} ", "muted @filter"), (text.line(view.query, 24), "warning")])
        if view.moment.going and not view.following:
            notes.append([("G", "key @follow"), (" follow", "muted @follow")])
        return joined(notes)

    def _draw_notices(self) -> None:
        bench, view = self.bench, self.bench.view
        if view and view.moment.at_end and not view.moment.going and not self.zoomed:
            offers = self.table.offered(self, "outcome")
            ended = view, view.moment.seq, view.moment.lingering, offers, self.outcome.dark
            if ended != self._ended:
                title, note, page = status.outcome(bench, view)
                self.outcome.draw(title, note, page.lines, offers)
                self._ended = ended
        else:
            self.outcome.display, self._ended = False, None
        if report := bench.report:
            page = Page()
            for line in report.text.split("\n")[:200]:
                page.say(line, {"  -": "error", "  +": "ok"}.get(line[:3], "plain"))
            title = [(report.title, f"{report.tone} bold")]
            self.problem.draw(title, [], page.lines, [("esc", "dismiss", "back")])
        elif bench.source and bench.source.error:
            title = [("Cannot load this save; the last good version stays", "error bold")]
            lines = Page(view.fold.tags if view else None).say(bench.source.error).lines
            self.problem.draw(title, [], lines, [("o", "edit", "editor")])
        else:
            self.problem.display = False
        if any(self.focused is n.sheet and not n.display for n in (self.outcome, self.problem)):
            self.bring(self.front)

    def _hints(self, width: int) -> Words:
        always = buttons(self.table.offered(self, "corner"))
        left = buttons(self.table.offered(self, "footer"), width - cells(always) - 2)
        return spread(left, always, width)
