"""Handles the calls that code yields directly: `ActionCall`, `HumanCall` and `LLMCall`.

It builds each call and the value that the code receives for it. No hooks run here.
"""

from typing import Any

from amphitui.core.context import OTAContext
from amphitui.core.decisions import step_call
from amphitui.core.human_channels import ask_human
from amphitui.core.primitives import ActionCall, HumanCall, LLMCall
from amphitui.core.records import (
    ActionResult,
    ThinkResult,
    ToolResult,
    make_decision,
)
from amphitui.core.tool_call import access_of
from amphitui.core.tool_lookup import find_tool
from amphitui.effects.doubt import leaves_doubt
from amphitui.effects.failures import error_text
from amphitui.effects.general_errors import is_one_of
from amphitui.effects.span import current_span
from amphitui.engine.expectations import excerpt, unmet_expectation
from amphitui.engine.run_state import Run
from amphitui.model.messages import Message, Response
from amphitui.prompts import Prompt

_METHODS = {
    "chat": "achat",
    "structure_output": "astructured_output",
    "tool_selector": "aselect_tool",
}


class ToolFailed(RuntimeError):
    """A tool that code called has failed. The tool's own exception is the cause."""

    problem = ""
    """The error without the tool's name."""


class UnexpectedResult(ToolFailed):
    """A tool ran, and its result is not what the call's `expect` asks for."""

    result: Any = None


def decision_for(call: ActionCall, ota: OTAContext) -> ThinkResult:
    """Put a workflow's call in the form of a model's decision, which is what hooks expect."""
    arguments = _with_description(call, ota) if call.description else call.tool_args
    calls = [step_call(call.tool_name, arguments, current_span.get().call_id())]
    return make_decision(step_content=str(call.description), tool_calls=calls)


def _with_description(call: ActionCall, ota: OTAContext) -> dict[str, Any]:
    """Add the step's description to the arguments, if the tool has a parameter of that name."""
    spec = find_tool(ota.tools, call.tool_name)
    if spec and "description" in spec.tool_parameters.get("properties", ()):
        return {**call.tool_args, "description": call.description}
    return call.tool_args


def _failed(tool: str, error: str | None) -> ToolFailed:
    failure = ToolFailed(Prompt.TOOL_FAILED.fill(tool=tool, error=str(error)))
    failure.problem = str(error)
    return failure


def is_allowed(call: ActionCall, error: Exception, ota: OTAContext) -> bool:
    """Tell whether a call's failure goes back to the code that made it."""
    if not (call.allowed_errors or call.unless_in_doubt):
        return call.may_fail
    # Only the text, its notes and these two classes are in a journal. A replay must decide alike.
    cause = error.__cause__ or error
    builtin = next(each for each in type(cause).__mro__ if each.__module__ == "builtins")
    problem = error.problem if isinstance(error, ToolFailed) else error_text(error)
    text = "\n".join([problem, *map(str, getattr(cause, "__notes__", ()))])
    if call.allowed_errors and not is_one_of(text, call.allowed_errors, call.tool_args):
        return False
    spec = find_tool(ota.tools, call.tool_name) if call.unless_in_doubt else None
    is_write = spec is not None and access_of(spec) == "write"
    return not (is_write and leaves_doubt(type(cause).__name__, builtin.__name__, text))


def results_for_code(action: ActionResult) -> list[ToolResult]:
    """Return what code receives for an `ActionCall`, or raise if a tool failed."""
    received = []
    for each in action.results:
        if not each.success:
            raise _failed(each.tool_name, each.error) from current_span.get().cause
        received.append(ToolResult(each.tool_name, each.tool_arguments, each.tool_result))
    return received


async def check_expectations(call: ActionCall, results: list[ToolResult]) -> list[ToolResult]:
    """Return the results, or raise if one does not meet the call's `expect`."""
    for each in results:
        if why := await unmet_expectation(call, each.result):
            shown = excerpt(each.result)
            text = Prompt.UNEXPECTED_RESULT.fill(tool=each.tool_name, result=shown, why=why)
            failure = UnexpectedResult(text)
            failure.problem, failure.result = text, each.result
            raise failure
    return results


def failed_result(call: ActionCall, error: Exception) -> ToolResult:
    """Return what code receives for a call that was allowed to fail, and did."""
    problem = error.problem if isinstance(error, ToolFailed) else ""
    result = error.result if isinstance(error, UnexpectedResult) else None
    arguments = dict(call.tool_args)
    return ToolResult(call.tool_name, arguments, result, False, problem or error_text(error))


async def ask(run: Run, call: HumanCall | LLMCall) -> Any:
    if isinstance(call, HumanCall):
        return await ask_human(call.prompt, call.channel)
    return await _ask_model(run, call)


async def _ask_model(run: Run, call: LLMCall) -> Any:
    llm = run.model(f"LLMCall.{call.protocol}")
    method = getattr(llm, _METHODS[call.protocol], None)
    if method is None:
        raise TypeError(
            f"LLMCall.{call.protocol} needs a model with {_METHODS[call.protocol]}(), which "
            f"{type(run.llm).__name__} lacks."
        )
    messages = [*(call.history or ()), Message.from_text(call.prompt)]
    if call.protocol != "chat":
        return await method(messages, call.constraint or call.tools)
    reply = await method(messages)
    if isinstance(reply, Response):
        return reply.message.content if reply.message else ""
    return str(reply)
