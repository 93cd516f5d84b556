"""Builds one reply from a completion or from its chunks, by the same rules for both."""

import math
from typing import Any

from amphitui.model.calls import CallCollector, keep_returned
from amphitui.model.messages import TokenUsage
from amphitui.model.refusals import error_in_body
from amphitui.model.retry import ServerError
from amphitui.model.watch import watch
from amphitui.model.wire import Json

_THINK, _END_THINK = "<think>", "</think>"


class Reply:
    def __init__(self) -> None:
        self.begun = False
        """Whether any choice has arrived."""
        self.finish_reason: str | None = None
        self.refusal = ""
        self.returned: Json = {}
        self.calls = CallCollector()
        self._about: Json = {}
        self._usage: Json = {}
        self._text: list[str] = []
        self._splitter = _ThinkSplitter()

    @property
    def text(self) -> str:
        return "".join(self._text)

    def add(self, document: Any) -> str:
        """Take in a completion or a chunk, and return what it adds to the answer's text."""
        try:
            return self._add(document)
        except (AttributeError, TypeError):
            raise ServerError(
                f"The server's reply is not a chat completion: {str(document)[:200]}. "
                "Check the base URL, which usually ends in /v1."
            ) from None

    def flush(self) -> str:
        """The text that was held back in case it began a tag."""
        return self._say(self._splitter.flush())

    def _add(self, document: Json) -> str:
        self._about |= {key: value for key, value in document.items() if value}
        self._count(document.get("usage"))
        if document.get("error") or document.get("object") == "error":
            raise error_in_body(document)
        said = ""
        for choice in document.get("choices") or []:
            if choice.get("index"):
                continue
            self._count(choice.get("usage"))
            if choice.get("error"):
                raise error_in_body(choice)
            self.begun = True
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            whole = choice.get("delta") is None
            said += self._add_message(choice.get("message" if whole else "delta") or {}, whole)
        return said

    def _add_message(self, message: Json, whole: bool) -> str:
        keep_returned(message, self.returned)
        thought = message.get("reasoning_content") or message.get("reasoning")
        if thought and isinstance(thought, str):
            watch.get().reasoning(thought)
        self.refusal += message.get("refusal") or ""
        for call in message.get("tool_calls") or []:
            self.calls.add(call, whole=whole)
        return self._say(self._splitter.feed(_text_of(message.get("content"))))

    def _say(self, text: str) -> str:
        self._text.append(text)
        return text

    def _count(self, usage: Any) -> None:
        # Usage in a stream is a running total, so the latest figure replaces the one before.
        if isinstance(usage, dict):
            self._usage |= {key: value for key, value in usage.items() if value is not None}

    def usage(self, model: str, server: str) -> TokenUsage | None:
        """What the server reported. Zeros stand for figures that it does not keep."""
        prompt = _amount(self._usage.get("prompt_tokens"))
        completion = _amount(self._usage.get("completion_tokens"))
        total = max(_amount(self._usage.get("total_tokens")), prompt + completion)
        if not total:
            return None
        details = self._usage.get("prompt_tokens_details")
        cached = details.get("cached_tokens") if isinstance(details, dict) else None
        cost = self._usage.get("cost")
        return TokenUsage(
            model=str(self._about.get("model") or model),
            prompt_tokens=prompt,
            completion_tokens=completion,
            total_tokens=total,
            cached_tokens=_amount(cached or self._usage.get("prompt_cache_hit_tokens")),
            cost=cost if _is_amount(cost) else None,
            server=server,
        )

    def completion(self) -> Json:
        """The server's completion; for a stream, one without its calls, made from the chunks."""
        choices = self._about.get("choices") or [{}]
        if choices[0].get("message") and choices[0].get("delta") is None:
            return self._about
        message = {"role": "assistant", "content": self.text, **self.returned}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason}
        return self._about | {"choices": [choice]}


def _is_amount(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


def _amount(value: Any) -> int:
    return int(value) if _is_amount(value) else 0


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part.get("text") or "" for part in content if part.get("type") == "text")


class _ThinkSplitter:
    """Keeps a leading <think> block out of the answer, for servers that leave it in the text."""

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""

    def feed(self, text: str) -> str:
        text, self._held = self._held + text, ""
        if self._state == "start":
            opening = text.lstrip()
            if opening.startswith(_THINK):
                self._state, text = "thinking", opening.removeprefix(_THINK)
            elif _THINK.startswith(opening):
                self._held = text
                return ""
            else:
                self._state = "answer"
        if self._state == "thinking":
            thought, ended, text = text.partition(_END_THINK)
            if ended:
                self._state = "gap"
            elif (tag := thought.rfind("<")) >= 0 and _END_THINK.startswith(thought[tag:]):
                thought, self._held = thought[:tag], thought[tag:]
            if thought:
                watch.get().reasoning(thought)
        if self._state == "gap" and (text := text.lstrip()):
            self._state = "answer"
        return text

    def flush(self) -> str:
        return self._held if self._state == "start" else ""
