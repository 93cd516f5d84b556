"""Calling tools the way a model does, and watching the processes that they start."""

import asyncio
from pathlib import Path

import psutil

from amphitui import (
    ALL_BUILTIN_TOOLS,
    AmphibiousAutoma,
    Context,
    OTAContext,
    ScriptedLlm,
    ThinkUnit,
    ToolWorker,
    think_unit,
)


class Builtins(OTAContext):
    pass


for spec in ALL_BUILTIN_TOOLS:
    Builtins.tool(spec)


async def decide(*decisions, between=lambda: None):
    """Make each decision in one run; give every call's result. `between` follows each."""
    results = []

    class Using(AmphibiousAutoma[Builtins, Context]):
        main = think_unit(ToolWorker(), max_attempts=len(decisions) + 1)

        async def on_agent(self, ota_context, context=None):
            yield ThinkUnit("main")

        async def after_action(self, ota_context, context=None):
            results.extend(ota_context.action_result.results)
            between()
            return
            yield

    await Using().arun(llm=ScriptedLlm(*decisions, "done"))
    return results


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    async with asyncio.timeout(20):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value


async def pids_in(path: Path, count):
    await until(lambda: path.exists() and path.read_text().count("\n") >= count)
    return [int(pid) for pid in path.read_text().split()]
