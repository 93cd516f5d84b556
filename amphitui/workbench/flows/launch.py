"""Opening agent files and saved runs, and starting runs."""

import os
from pathlib import Path
from typing import Any

from amphitui.show import text
from amphitui.workbench.dialogs import Entry, Form, Picker
from amphitui.workbench.screen import RunScreen
from amphitui.workbench.words import Words, joined


async def open_file(screen: RunScreen, target: str) -> bool:
    """Load a file, asking which agent if it has several; tell whether one was chosen."""
    from amphitui.workbench.source import import_engine

    with screen.bench.working("Loading"):
        await import_engine()
    from amphitui.project.loader import SeveralAgents

    try:
        await screen.bench.open_file(target)
    except SeveralAgents as several:
        entries = [Entry([(text.line(name), "name")], name) for name in several.names]
        name = await Picker("Which agent?", lambda query: entries, "open").ask(screen.app)
        if name is None:
            return False
        await screen.bench.open_file(f"{target}:{name}")
    screen.bench.show(None, None)
    return True


async def again(screen: RunScreen, *, paused: bool = False) -> None:
    """Run at once if the input is known. A saved run's code is never run by one key."""
    bench = screen.bench
    known = bench.source and (bench.choices or bench.source.file.user_input is not None)
    if bench.saved or not known:
        await with_input(screen, paused=paused)
    else:
        _start(screen, paused=paused)


async def with_input(screen: RunScreen, *, paused: bool = False) -> None:
    bench = screen.bench
    await _take_up_code(screen)
    assert bench.source is not None
    file = bench.source.file
    given = bench.choices.get("user_input", file.user_input)
    if bench.saved and bench.view:
        given = bench.view.fold.plain(bench.view.fold.started.input)
    modes = [mode.value for mode in file.agent().modes()]
    form = _InputForm(f"Run {file.agent_class.__name__}", given, modes, bench.choices.get("mode"))
    form.prefer(file.options.mode)
    if outcome := await form.ask(screen.app):
        typed = outcome[1]
        # An input that is not text cannot be typed, so it is kept unless something was.
        kept = {} if typed or isinstance(given, str | None) else {"user_input": file.user_input}
        bench.choices = {"user_input": typed, "mode": form.mode} | kept
        _start(screen, paused=paused)


async def follow_up(screen: RunScreen) -> None:
    context = screen.bench.context
    await _take_up_code(screen)
    body: list[Words] = [[("A new run, with the context that the last one left.", "muted")]]
    form = Form("Follow up", body, [("enter", "run")], text="", placeholder="What next?")
    if outcome := await form.ask(screen.app):
        screen.bench.choices["user_input"], screen.bench.context = outcome[1], context
        _start(screen, follow_up=True)


async def start_screen(screen: RunScreen) -> None:
    from amphitui.workbench.start import StartScreen

    chosen = await StartScreen(screen.bench).ask(screen.app)
    if isinstance(chosen, Path):
        await screen.bench.open_run(chosen)
    elif chosen and await open_file(screen, chosen):
        await again(screen)


def _start(screen: RunScreen, **how: bool) -> None:
    screen.bench.start(**how)
    screen.last_key = 0.0  # that key was for this, so a first question may have the focus


async def _take_up_code(screen: RunScreen) -> None:
    """Put the file that made the run in view on the bench, unless it is there."""
    from amphitui.workbench.source import import_engine

    bench = screen.bench
    if bench.view and bench.path and (bench.saved or bench.view.fold.sessions):
        await import_engine()
        from amphitui.travel.origin import locate

        path, agent = locate(bench.view.fold, bench.path)[1], bench.view.fold.started.agent
        file = bench.source and bench.source.file
        if not (file and os.path.exists(file.path) and os.path.samefile(file.path, path)) or (
            bench.saved and file and file.agent_class.__name__ != agent
        ):
            await bench.open_file(f"{path}:{agent}")


class _InputForm(Form):
    def __init__(self, title: str, given: Any, modes: list[str], mode: str | None) -> None:
        keys = [("enter", "run"), ("ctrl+j", "new line"), *[("tab", "mode")] * (len(modes) > 1)]
        typable = isinstance(given, str | None)
        placeholder = "The task, or the input" if typable else "Leave empty for the file's input"
        super().__init__(
            title, [[]], keys, text=(given or "") if typable else "", placeholder=placeholder
        )
        self._modes = modes
        self.mode = mode if mode in modes else None

    def prefer(self, mode: str | None) -> None:
        self.mode = self.mode or (mode if mode in self._modes else next(iter(self._modes), None))

    def on_mount(self) -> None:
        self._show_modes()

    def press(self, key: str) -> bool:
        if key == "tab" and self.mode in self._modes:
            key = f"mode-{self._modes[(self._modes.index(self.mode) + 1) % len(self._modes)]}"
        if key.startswith("mode-"):
            self.mode = key.removeprefix("mode-")
            self._show_modes()
            return True
        return key != "ctrl+j" and super().press(key)

    def _show_modes(self) -> None:
        tones = {mode: "workflow badge" if mode == self.mode else "muted" for mode in self._modes}
        chips = ([(f" {mode.upper()} ", f"{tone} @mode-{mode}")] for mode, tone in tones.items())
        self.sheet.show([joined(chips, " ")])
