"""Makes the original's import paths resolve to amphitui, and leaves other `bridgic.*` alone."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_TOOLS = "bridgic.amphibious.builtin_tools"

_NAMES = {
    "bridgic.amphibious": """
        AmphibiousAutoma Context OTAContext OTARecord RunMode human_channel create_project
        CognitiveWorker think_unit ThinkUnitDescriptor ErrorStrategy _DELEGATE
        AgentWorker think_agent ThinkAgentDescriptor BaseAgent ClaudeCodeAgent CodexAgent
        AgentRequest AgentResult ActionCall HumanCall LLMCall EnterAgent ThinkUnit ThinkAgent RETURN
        StepToolCall ToolArgument ActionResult ActionStepResult ToolResult Step
        AgentTrace TraceStep RecordedToolCall StepOutputType request_human_tool bash_tool
        read_file_tool write_file_tool edit_file_tool glob_tool grep_tool""",
    "bridgic.amphibious._type": """
        ThinkResult OTARecord RunMode ErrorStrategy ActionCall HumanCall LLMCall EnterAgent
        ThinkUnit ThinkAgent RETURN StepToolCall ToolArgument ActionResult ActionStepResult
        ToolResult Step TraceStep RecordedToolCall StepOutputType""",
    _TOOLS: """
        request_human_tool bash_tool read_file_tool write_file_tool edit_file_tool glob_tool
        grep_tool ALL_BUILTIN_TOOLS current_agent""",
    f"{_TOOLS}.filesystem": """
        read_file_tool write_file_tool edit_file_tool glob_tool grep_tool
        tools.files:read_file tools.files:write_file tools.files:edit_file
        tools.search:glob tools.search:grep""",
    f"{_TOOLS}.shell": "bash_tool tools.shell:bash",
    f"{_TOOLS}.human": "request_human_tool current_agent",
    "bridgic.amphibious.scaffold": "create_project compat.scaffold:cli",
    "bridgic.core.model": """
        BaseLlm ModelUnrecoverableError ModelRetryLimitError RetryPolicyConfig
        retryable_model_call is_recoverable_exception""",
    "bridgic.core.model.types": """
        Role Message ContentBlock TextBlock ToolCallBlock ToolResultBlock Response TokenUsage
        ToolCall ToolCallDict Tool MessageChunk StreamResponse AsyncStreamResponse""",
    "bridgic.core.model.protocols": """
        ToolSelection StructuredOutput Constraint PydanticModel JsonSchema Regex RegexPattern
        Choice EbnfGrammar LarkGrammar""",
    "bridgic.core.agentic.tool_specs": "ToolSpec FunctionToolSpec",
    "bridgic.llms.openai": "OpenAILlm OpenAIConfiguration",
    "bridgic.llms.openai_like": "OpenAILikeLlm OpenAILikeConfiguration",
    "bridgic.llms.vllm": "VllmServerLlm VllmServerConfiguration",
}
"""Each module's names: public ones of ours, or `module:name` for the rest."""

_PARENTS = {"bridgic", "bridgic.core", "bridgic.core.agentic", "bridgic.llms"}
_GRAPH_MODULES = "bridgic.core.automa", "bridgic.asl", "bridgic.core.agentic.asl"
_GRAPH_NAMES = {
    *("AutomaToolSpec", "as_tool", "ToolSetBuilder", "ToolSetResponse"),
    *("GraphAutoma", "ConcurrentAutoma", "SequentialAutoma"),
}


def install() -> None:
    """Call this before importing a program written for the original. Calling it again is free."""
    if not any(isinstance(finder, _Aliases) for finder in sys.meta_path):
        for name in [name for name in sys.modules if name in _NAMES]:
            del sys.modules[name]
        sys.meta_path.insert(0, _Aliases())


def _out_of_scope(name: str) -> ImportError:
    return ImportError(
        f"{name} belongs to Bridgic's general graph engine, which amphitui does not offer. "
        "Write those steps in on_workflow."
    )


class _Aliases:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith(_GRAPH_MODULES):
            raise _out_of_scope(name)
        if name not in _NAMES and name not in _PARENTS:
            return None
        spec = ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name in _PARENTS and (installed := PathFinder.find_spec(name, path)):
            spec.submodule_search_locations = list(installed.submodule_search_locations or ())
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        entries = (entry.rpartition(":") for entry in _NAMES.get(module.__name__, "").split())
        homes = {name: home or "api" for home, _, name in entries}

        def find(name: str) -> Any:
            if name in homes:
                return getattr(importlib.import_module(f"amphitui.{homes[name]}"), name)
            if name in _GRAPH_NAMES:
                raise _out_of_scope(name)
            if (child := f"{module.__name__}.{name}") in _NAMES or child in _PARENTS:
                return importlib.import_module(child)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module).update(__all__=list(homes), __getattr__=find, __dir__=lambda: list(homes))
