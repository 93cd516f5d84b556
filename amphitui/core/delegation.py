"""External agents: the protocol that a driver speaks, and the worker that briefs one."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amphitui.core.decisions import as_text
from amphitui.core.worker import Worker


@dataclass
class AgentRequest:
    message: str
    cwd: Path
    mcp_servers: dict[str, dict[str, Any]]
    allowed_tools: list[str] = field(default_factory=list)
    done_signal: "asyncio.Future[str] | None" = None
    """Gets the result when the external agent calls `agent_done`."""


@dataclass
class AgentResult:
    output: str | None
    exit_code: int | None
    completion: str
    """`agent_done`, `process_exit` or `timeout`."""


class BaseAgent:
    """Drives one kind of external agent."""

    async def run(self, request: AgentRequest) -> AgentResult:
        raise NotImplementedError(f"{type(self).__name__} must override run().")


class AgentWorker(Worker):
    """Thinks by handing the goal to an external agent."""

    def __init__(
        self, agent: BaseAgent, *, verbose: bool | None = None, verbose_prompt: bool | None = None
    ) -> None:
        if not isinstance(agent, BaseAgent):
            raise TypeError(
                f"AgentWorker takes a BaseAgent, such as ClaudeCodeAgent(), not {agent!r:.60}."
            )
        self._agent = agent
        self._verbose = verbose
        self._verbose_prompt = verbose_prompt

    async def thinking(self, ota_context: Any, context: Any = None) -> str:
        """Write the whole message for the external agent."""
        knowledge = context.summary() if context is not None else None
        parts = [
            as_text(ota_context.summary()),
            knowledge and f"What you know:\n{as_text(knowledge)}",
            "When you have finished, call the tool agent_done with your result.",
        ]
        return "\n\n".join(filter(None, parts))
