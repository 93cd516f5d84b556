"""The three calls that code can make, and the act of a round, without any hooks."""

from typing import Any

from amphitui.core import deferred
from amphitui.core.channels import ask_human
from amphitui.core.context import OTAContext
from amphitui.core.decisions import step_call
from amphitui.core.primitives import ActionCall, HumanCall, LLMCall
from amphitui.core.records import (
    ActionResult,
    ActionStepResult,
    StepToolCall,
    ThinkResult,
    ToolResult,
    make_action,
    make_result,
)
from amphitui.core.signature import BadArguments
from amphitui.core.tool import call_tool, find_tool, refuse
from amphitui.effects.failures import error_text
from amphitui.effects.span import Span, current_span
from amphitui.effects.tasks import join
from amphitui.engine.state import Run
from amphitui.model.messages import Message, Response

_METHODS = {
    "chat": "achat",
    "structure_output": "astructured_output",
    "tool_selector": "aselect_tool",
}


class ToolFailed(RuntimeError):
    """A tool that code called has failed. The tool's own exception is the cause."""


async def act(ota: OTAContext) -> ActionResult:
    """Run the latest decision's calls at once. A failure is a result, and the order is kept."""
    decision = ota.think_result
    calls = decision.tool_calls if decision is not None else []
    if len(calls) == 1:
        return make_action(results=[await _attempt(ota, calls[0])])
    return make_action(results=await join(_attempt(ota, call) for call in calls))


async def _attempt(ota: OTAContext, call: StepToolCall) -> ActionStepResult:
    name, arguments, result, problem = call.tool, call.arguments, None, None
    try:
        if call.error:
            await refuse(name, arguments, BadArguments(call.error))
        result = await call_tool(ota.tools, name, arguments)
    except Exception as error:
        problem = error_text(error)
        if span := current_span.get(None):
            span.cause = error
    return make_result(
        tool_id=call.call_id,
        tool_name=name,
        tool_arguments=arguments,
        tool_result=result,
        success=problem is None,
        error=problem,
    )


async def act_unhooked(run: Run, span: Span, call: ActionCall) -> list[ToolResult]:
    """Do a workflow's call that no hook will see, and so needs no decision made up for it."""
    ota, name = run.ota, call.tool_name
    records, arguments = ota.ota_record, _arguments(call, ota)
    seen = deferred.observation(records[-1]) if records else None
    draft = deferred.Draft(seen, call.description, span.call_id(), name, arguments)
    records.append(record := deferred.defer(draft))
    try:
        result = await call_tool(ota.tools, name, arguments)
    except Exception as error:
        deferred.settle(record, draft, None, error_text(error))
        raise _failed(name, error_text(error)) from error
    else:
        deferred.settle(record, draft, result, None)
    finally:
        if run.trace and draft.outcome:
            run.trace.acted("workflow", seen, call.description, [draft.result_fields()])
    return [ToolResult(name, arguments.copy(), result)]


def decision_for(call: ActionCall, ota: OTAContext) -> ThinkResult:
    """Put a workflow's call in the form of a model's decision, which is what hooks expect."""
    calls = [step_call(call.tool_name, _arguments(call, ota))]
    return ThinkResult(step_content=call.description, tool_calls=calls)


def _arguments(call: ActionCall, ota: OTAContext) -> dict[str, Any]:
    """A step's description is an argument too, for a tool that has a parameter of that name."""
    spec = call.description and find_tool(ota.tools, call.tool_name)
    if spec and "description" in spec.tool_parameters.get("properties", ()):
        return {**call.tool_args, "description": call.description}
    return call.tool_args.copy()


def _failed(tool: str, error: str | None) -> ToolFailed:
    return ToolFailed(f"{tool} failed: {error}")


def replies(action: ActionResult) -> list[ToolResult]:
    """Give what code receives for an `ActionCall`, or raise if a tool failed."""
    received = []
    for each in action.results:
        if not each.success:
            raise _failed(each.tool_name, each.error) from current_span.get().cause
        received.append(ToolResult(each.tool_name, each.tool_arguments, each.tool_result))
    return received


async def ask(run: Run, call: HumanCall | LLMCall) -> Any:
    try:
        if isinstance(call, HumanCall):
            reply = await ask_human(call.prompt, call.channel)
        else:
            reply = await _ask_model(run, call)
    except Exception as error:
        if run.trace:
            run.trace.asked(call, None, error_text(error))
        raise
    if run.trace:
        run.trace.asked(call, reply)
    return reply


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
