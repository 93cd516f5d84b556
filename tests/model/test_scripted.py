import pytest

from amphitui.model.messages import Message
from amphitui.model.prices import price
from amphitui.model.protocols import JsonSchema
from amphitui.model.scripted import ScriptedLlm, tool_call
from tests.model.watching import watching

HI = [Message.from_text("hi")]
ADD = tool_call("add", name="n")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Done.", ([], "Done.")),
        (ADD, ([ADD], None)),
        ([ADD, ADD], ([ADD, ADD], None)),
        (([ADD], "Adding."), ([ADD], "Adding.")),
        (([], "Done."), ([], "Done.")),
        ({"n": 1}, ([], '{"n":1}')),
        (lambda request: request.method, ([], "select_tool")),
    ],
)
def test_each_kind_of_reply(ask, reply, expected):
    assert ask(ScriptedLlm(reply), "select_tool", HI, []) == expected


def test_text_arrives_word_by_word_and_costs_nothing(ask):
    with watching() as seen:
        response = ask(ScriptedLlm(" One  two\nthree", delay=0.001), "chat", HI)
    assert seen.texts == [" ", "One  ", "two\n", "three"]
    assert seen.usages == [response.usage]
    assert response.usage.total_tokens > 0
    assert price(response.usage) == 0


def test_stream(ask):
    assert [chunk.delta for chunk in ask(ScriptedLlm("a b"), "stream", HI)] == ["a ", "b"]


def test_structured_replies_are_checked(ask):
    llm, array = ScriptedLlm([1], "[2]", {}), JsonSchema(schema_dict={"type": "array"})
    assert [ask(llm, "structured_output", HI, array) for _ in range(2)] == [[1], [2]]
    with pytest.raises(ValueError, match="does not fit"):
        ask(llm, "structured_output", HI, array)


def test_an_exception_is_raised_and_the_script_goes_on():
    llm = ScriptedLlm(TimeoutError("slow"), "ok")
    with pytest.raises(TimeoutError, match="slow"):
        llm.chat(HI)
    assert llm.chat(HI).message.content == "ok"


def test_a_replayed_call_uses_up_its_reply():
    llm = ScriptedLlm("first", "second")
    llm.replayed()
    assert llm.chat(HI).message.content == "second"
    with pytest.raises(RuntimeError, match=r"no reply for request 3 .* given 2"):
        llm.chat(HI)


def test_a_call_in_reply_to_chat_is_a_mistake_in_the_script():
    with pytest.raises(RuntimeError, match="calls add, but the request is for chat"):
        ScriptedLlm(ADD).chat(HI)


def test_following_sees_tool_results_and_has_no_position():
    llm = ScriptedLlm.following(lambda request: "Done." if "= 3" in request.text else ADD)
    llm.replayed()
    assert llm.select_tool([*HI, Message.from_tool_result("a", "= 3")], []) == ([], "Done.")
    assert llm.select_tool(HI, []) == ([ADD], None)
    assert [request.text for request in llm.requests] == ["hi\n\n= 3", "hi"]
