"""A think agent at work: one external effect, whose bridged calls are rounds inside it."""

from amphitui.core.delegation import AgentWorker
from amphitui.effects.span import Place
from amphitui.engine.rounds import Thought
from amphitui.engine.state import Run


async def delegate(
    run: Run, name: str, declared: AgentWorker, place: Place | None, numbered: bool
) -> Thought:
    """`run.ota` is already the delegation's own context, with its goal and exposed tools."""
    raise NotImplementedError("There is no bridge to external agents yet.")
