"""Importing the modules that need `mcp`, which takes over a second, without holding up the loop."""

import importlib
import logging

from amphitui.effects.tasks import on_thread

_loaded: set[str] = set()


async def load(module: str) -> None:
    if module not in _loaded:
        await on_thread(lambda: importlib.import_module(f"amphitui.external.{module}"))
        # Without a handler their warnings go to stderr, and we report the same failures better.
        for name in ("mcp", "client", "uvicorn", "sse_starlette"):
            logging.getLogger(name).addHandler(logging.NullHandler())
        _loaded.add(module)
