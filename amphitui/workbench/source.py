"""The agent file on the bench. Each save is loaded, and a broken one leaves the last good one."""

import asyncio
import importlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from amphitui.effects.halts import Halt
from amphitui.project.files import LoadError
from amphitui.project.options import Options

if TYPE_CHECKING:
    from amphitui.project.loader import AgentFile


async def import_engine() -> None:
    """Import what every agent file does, without keeping the screen waiting."""
    if not _engine.cache_info().currsize:
        await asyncio.to_thread(_engine)


@cache
def _engine() -> None:
    importlib.import_module("amphitui.api")


class Source:
    def __init__(self, target: str, options: Options) -> None:
        """Load `FILE` or `FILE:Class`, or raise `LoadError`."""
        self.file = _load(target, options)
        self.error = ""
        """Why the latest save could not be loaded."""
        self._target = f"{self.file.path}:{self.file.agent_class.__name__}"
        self._spent = False
        self._stamps = self._stamp()

    def take(self, *, fresh: bool) -> "AgentFile":
        """Give the file for a run. A `fresh` one has no module state left by an earlier run."""
        if (fresh and self._spent) or self._stamp() != self._stamps:
            self._reload()
        self._spent = True
        return self.file

    def spoil(self) -> None:
        """Note that other code has loaded the file too, so ours is no longer the module in use."""
        self._spent = True

    async def watch(self, busy: Callable[[], bool], reloaded: Callable[[], None]) -> None:
        """Reload after each save, once no run is using the modules."""
        from watchfiles import awatch

        # The agent's own logging set-up would otherwise put each change in its trace.
        logging.getLogger("watchfiles").setLevel(logging.ERROR)
        # Editors save by replacing the file, so it is the folders that are watched.
        while True:
            folders = {path.parent for path in self.file.watched}
            async for _ in awatch(*folders, recursive=False, debounce=300):
                while busy():
                    await asyncio.sleep(0.2)
                if self._stamp() != self._stamps:
                    self._reload()
                    reloaded()
                if folders != {path.parent for path in self.file.watched}:
                    break

    def _reload(self) -> None:
        self._stamps = self._stamp()
        try:
            self.file, self.error = self._latest(), ""
        except LoadError as error:
            self.error = str(error)
        else:
            self._spent, self._stamps = False, self._stamp()

    def _latest(self) -> "AgentFile":
        try:
            return _load(self._target, self.file.options)
        except LoadError as error:
            if " has no agent " not in str(error):
                raise
        file = _load(str(self.file.path), self.file.options)  # the class was renamed
        self._target = f"{file.path}:{file.agent_class.__name__}"
        return file

    def _stamp(self) -> list[tuple[int, int] | None]:
        return [_stamp(path) for path in self.file.watched]


def _load(target: str, options: Options) -> "AgentFile":
    from amphitui.project.loader import load

    try:
        return load(target, options)
    except Halt as halt:
        advice = 'Put slow work in a tool, or under `if __name__ == "__main__":`.'
        raise LoadError(f"{halt}\n{advice}") from None


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
