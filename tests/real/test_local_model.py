"""The provider and the engine against llama.cpp's server and a small real model."""

import pytest
from pydantic import BaseModel

from amphitui.model.messages import Message, Tool
from amphitui.model.prices import price
from amphitui.model.protocols import Choice, PydanticModel
from amphitui.model.retry import ModelUnrecoverableError, ReplyCutOffError
from tests.model.watching import watching

pytestmark = pytest.mark.real

CAPITAL = [Message.from_text("What is the capital of France? Answer in one sentence.")]


class Person(BaseModel):
    name: str
    age: int


async def test_chat(local_model):
    response = await local_model.llm().achat(CAPITAL)
    assert "Paris" in response.message.content
    assert response.usage.prompt_tokens > 0 < response.usage.completion_tokens
    assert price(response.usage) is None


async def test_streaming(local_model):
    with watching() as seen:
        deltas = [chunk.delta async for chunk in local_model.llm().astream(CAPITAL)]
    assert len(deltas) > 1
    assert "Paris" in "".join(deltas)
    assert seen.usages[0].completion_tokens >= len(deltas)


@pytest.mark.parametrize("streaming", [False, True])
async def test_structured_output(local_model, streaming):
    asked = [Message.from_text("Extract the person: Ada is 36 years old.")]
    with watching(streaming) as seen:
        person = await local_model.llm().astructured_output(asked, PydanticModel(model=Person))
    assert person == Person(name="Ada", age=36)
    assert seen.notes == []


def test_choice(local_model):
    cities = Choice(choices=["Lima", "Paris", "Oslo"])
    assert local_model.llm().structured_output(CAPITAL, cities) == "Paris"


@pytest.mark.parametrize("streaming", [False, True])
async def test_tool_selection(local_model, streaming):
    parameters = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
    weather = Tool(name="get_weather", description="Get a city's weather.", parameters=parameters)
    asked = [Message.from_text("What is the weather in Oslo?")]
    with watching(streaming):
        calls, _ = await local_model.llm().aselect_tool(asked, [weather])
    assert [(call.name, call.arguments) for call in calls] == [("get_weather", {"city": "Oslo"})]


def test_a_cut_off_reply_is_an_error(local_model):
    with pytest.raises(ReplyCutOffError, match="max_tokens=2"):
        local_model.llm(max_tokens=2).chat(CAPITAL)


def test_a_prompt_too_long_says_so(local_model):
    with pytest.raises(ModelUnrecoverableError, match="Shorten the prompt"):
        local_model.llm().chat([Message.from_text("word " * 5000)])


def test_a_wrong_key_names_the_setting(local_model):
    llm = local_model.llm()
    llm.api_key = "not-the-key"
    with pytest.raises(ModelUnrecoverableError, match="OPENAI_API_KEY"):
        llm.chat(CAPITAL)
