"""Turning what the agent did into code. Each shows what it would write, and waits for a yes."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from amphitui.show import text
from amphitui.workbench.dialogs import Form
from amphitui.workbench.flows import launch
from amphitui.workbench.page import Page
from amphitui.workbench.screen import RunScreen

T = TypeVar("T")

_PARTS = {"derived": "ok", "judgement": "agent", "checked": "workflow", "literal": "warning"}


def repairable(screen: RunScreen) -> bool:
    from amphitui.rewrite import can_repair

    return can_repair(screen.view.fold)


def freezable(screen: RunScreen) -> bool:
    from amphitui.rewrite import can_freeze

    return can_freeze(screen.view.fold)


async def repair(screen: RunScreen) -> None:
    from amphitui import rewrite

    fold = screen.view.fold
    if not (mend := await _attempt(screen, "Repairing", lambda: rewrite.repair(fold))):
        return
    page = Page(fold.tags)
    for sentence in mend.changes:
        page.say(sentence)
    for sentence in mend.explanations:
        page.say(sentence, "warning")
    if not mend.diff:
        await Form("Nothing to repair", page.lines).ask(screen.app)
        return
    page.gap().code(mend.diff.replace("\r\n", "\n"), "diff")
    form = Form("Repair the workflow", page.lines, [("y", "apply it")], size="wide")
    if await form.ask(screen.app) and (paths := await _attempt(screen, "Writing", mend.apply)):
        names = ", ".join(path.name for path in paths)
        screen.bench.tell("Repaired", f"Changed {names}. Press r to run it.", "ok")


async def freeze(screen: RunScreen) -> None:
    from amphitui import rewrite

    fold = screen.view.fold
    if not (frozen := await _attempt(screen, "Freezing", lambda: rewrite.freeze(fold))):
        return
    page = Page(fold.tags)
    proof = f"Replayed against the recording: the same {text.count(frozen.writes, 'write')}."
    needs = "The parts marked judgement" if frozen.needs_model else "No step"
    page.add(("✓ ", "ok"), (proof, "plain"), (f" {needs} will call a model.", "muted")).gap()
    for kind, what, why in frozen.parts:
        page.add(
            (f"{kind:<10} ", _PARTS.get(kind, "muted")),
            (text.preview(what, fold.tags), "plain"),
            (f"  {text.preview(why, fold.tags)}", "muted"),
        )
    page.gap().code(frozen.source, "python")
    keys = [("y", "write it, and open it"), ("w", "only write it")]
    title = f"Freeze into {text.line(frozen.path.name)}"
    chosen = await Form(title, page.lines, keys, size="large").ask(screen.app)
    if chosen and (path := await _attempt(screen, "Writing", frozen.write)):
        screen.bench.say(f"Wrote {text.shorten(str(path), fold.tags)}.", "information")
        if chosen[0] == "y" and await launch.open_file(screen, str(path)):
            if isinstance(given := fold.plain(fold.started.input), str):
                screen.bench.choices = {"user_input": given}
            await launch.with_input(screen)


async def _attempt(screen: RunScreen, doing: str, work: Callable[[], T]) -> T | None:
    from amphitui.rewrite import RewriteError

    try:
        with screen.bench.working(doing):
            return await asyncio.to_thread(work)
    except RewriteError as error:
        screen.bench.tell(f"{doing} did not work", str(error))
        return None
