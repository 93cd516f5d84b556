from __future__ import annotations

import asyncio
import datetime
import enum
import functools
import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import jsonschema
import pytest
from pydantic import BaseModel

from amphitui import (
    ActionCall,
    ActionResult,
    FunctionToolSpec,
    Gate,
    ScriptedLlm,
    Setup,
    ToolCall,
    ToolSpec,
    Verdict,
    tool_call,
)
from tests.kit import Person, declaring, saved, stepper, thinker

if TYPE_CHECKING:
    from decimal import Decimal


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Row(BaseModel):
    qty: int
    parts: list[Row] = []


def card(title: str, size: Size, rows: list[Row], limit: int = 10, tag: str | None = None):
    """Make a card."""
    return [title, size, rows, limit, tag]


CARD = {"title": "t", "size": "l", "rows": [{"qty": 2, "parts": [{"qty": 1}]}]}
MADE = ["t", Size.LARGE, [Row(qty=2, parts=[Row(qty=1)])], 10, None]


def test_a_schema_keeps_every_parameter_and_no_dangling_reference():
    schema = FunctionToolSpec.from_raw(card).tool_parameters
    assert schema["required"] == ["title", "size", "rows"]
    assert schema["properties"]["size"]["enum"] == ["s", "l"]
    assert list(schema["$defs"]) == ["Row"]
    jsonschema.validate(CARD, schema)


def test_a_type_that_cannot_be_resolved_names_its_tool_and_parameter():
    def scale(amount: Decimal):
        """Scale."""

    with pytest.raises(TypeError, match=r"'amount' of the tool 'scale'.*Decimal"):
        FunctionToolSpec.from_raw(scale).to_tool()


@pytest.mark.parametrize("slip", [{}, {"limit": None}, {"rows": json.dumps(CARD["rows"])}])
async def test_arguments_arrive_as_the_declared_types(slip):
    assert await FunctionToolSpec.from_raw(card).create_worker().arun(**CARD | slip) == MADE


async def test_a_bad_call_tells_the_model_how_to_mend_it():
    llm = ScriptedLlm(
        [
            tool_call("card", title="t", size="xl", colour="red"),
            tool_call("crad"),
            ToolCall(id="cut", name="card", error="The call was cut off."),
        ],
        "done",
    )
    await thinker(declaring(card))().arun(llm=llm)
    bad, unknown, cut = (message.blocks[0].content for message in llm.requests[1].messages[-3:])
    for advice in "'s' or 'l'", "rows is required", "colour is not a parameter", "title, size":
        assert advice in bad
    assert ("Did you mean card?" in unknown, cut) == (True, "Error: The call was cut off.")


async def test_awkward_signatures():
    class Shop:
        def price(self, item, /, schema: str = "", _private: int = 0, model_config: str = ""):
            return [item, schema, _private, model_config]

    def passing(function):
        return functools.wraps(function)(lambda **arguments: function(**arguments))

    @passing
    async def wrapped(where: str, when: str, **more):
        return [where, when, more]

    agent = stepper(
        declaring(Shop().price, wrapped),
        ActionCall("price", item=Shop, schema=1, _private="2", model_config="c"),
        ActionCall("wrapped", where=Path("a"), when=datetime.date(2026, 1, 2), extra=[1]),
    )
    await agent.arun()
    assert agent.final_value == [[Shop, "1", 2, "c"], ["a", "2026-01-02", {"extra": [1]}]]


async def test_a_spec_with_a_worker_of_its_own_is_recorded_like_any_other(folder):
    class Doubler(ToolSpec):
        def create_worker(self):
            async def arun(n):
                return n * 2

            return SimpleNamespace(arun=arun)

    class Logged(FunctionToolSpec):
        def create_worker(self):
            inner = super().create_worker()

            async def arun(**arguments):
                return ["logged", await inner.arun(**arguments)]

            return SimpleNamespace(arun=arun)

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tools = declaring(Doubler("double", "Double it.", schema), Logged.from_raw(lambda: 1, "one"))
    agent = stepper(tools, ActionCall("double", n="4"), ActionCall("one"))
    await agent.arun(trace=True, workdir=".amphitui")
    assert agent.final_value == [8, ["logged", 1]]
    assert [saved().result(call) for call in saved().calls] == [8, ["logged", 1]]


async def test_a_worker_run_by_an_override_still_passes_the_gate():
    sent = []

    class Sender(ToolSpec):
        def __init__(self):
            super().__init__("send")
            self.access = "public"

        def run(self):
            raise AssertionError("this is the subclass's own method")

        def create_worker(self):
            async def arun():
                sent.append(True)

            return SimpleNamespace(arun=arun)

    class Direct(thinker(declaring(Sender()))):
        async def action_tool_call(self, ota_context, context=None):
            await ota_context.tools[0].create_worker().arun()
            ids = {"tool_id": "1", "tool_name": "send"}
            return ActionResult(results=[{**ids, "tool_arguments": {}, "tool_result": None}])

    person = Person(Verdict())
    await Setup(person, Gate(approve_writes=True)).run(
        stepper(None, ActionCall("send"), base=Direct)
    )
    assert (len(person.seen), sent) == (1, [True])


async def test_a_cancellation_inside_a_tool_is_a_failed_call():
    async def wait():
        future = asyncio.Future()
        future.cancel()
        await future

    with pytest.raises(RuntimeError, match="was cancelled"):
        await stepper(declaring(wait), ActionCall("wait")).arun()


async def test_a_timeout_fails_the_call_and_ends_it():
    ended = []

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(True)

    with pytest.raises(RuntimeError, match=r"hang failed: no result in 0\.01 s"):
        await stepper(declaring(hang, timeout=0.01), ActionCall("hang")).arun()
    assert ended == [True]


async def test_sys_exit_in_a_tool_is_a_failed_call():
    def leave():
        sys.exit(3)

    with pytest.raises(RuntimeError, match=r"sys.exit\(3\)"):
        await stepper(declaring(leave), ActionCall("leave")).arun()


@pytest.mark.parametrize("policy", [{"access": "readonly"}, {"timeout": 0}, {"approve": True}])
def test_a_bad_policy_is_refused_when_it_is_declared(policy):
    with pytest.raises((TypeError, ValueError), match=next(iter(policy))):
        declaring(card, **policy)
