"""The built-in tool that lets a model ask a person."""

from amphitui.core.channels import ask_human
from amphitui.core.tool import FunctionToolSpec


async def request_human(prompt: str, channel: str | None = None) -> str:
    """Ask the user a question and wait for the answer.

    Args:
        prompt: The question, with all that the user needs to answer it.
        channel: How to reach the user. Leave it out unless you were told to use one.
    """
    return await ask_human(prompt, channel)


request_human_tool = FunctionToolSpec(request_human, access="read")
