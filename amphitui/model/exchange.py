"""One model call, from its first request to a whole reply or a final error.

Partial text is never a result: a reply counts only when the server says that it has ended, and
ended by the model's choice.
"""

import asyncio
import time
from contextlib import aclosing, closing
from typing import Any

from amphitui.model.adapt import Adaptation, adaptation_for
from amphitui.model.body import BodyReader
from amphitui.model.messages import (
    AsyncStreamResponse,
    Message,
    MessageChunk,
    Response,
    Role,
    StreamResponse,
    TokenUsage,
    ToolCall,
)
from amphitui.model.refusals import Refusal
from amphitui.model.reply import Reply
from amphitui.model.retry import Attempts, ReplyCutOffError, ServerError
from amphitui.model.transport import Transport
from amphitui.model.watch import watch
from amphitui.model.wire import Json, call_ids, sendable

OWN_OPTIONS = ("timeout", "extra_headers", "extra_query", "allow_cut_off")
"""Call options that are not part of the request's body."""

_LONGEST_REASON = 400
_CUT_OFF = {"length", "max_tokens", "model_length"}
_BROKEN_OFF = {"error", "abort", "insufficient_system_resource"}


class Exchange:
    def __init__(
        self,
        transport: Transport,
        body: Json,
        options: Json,
        attempts: Attempts,
        learned: list[Adaptation],
    ) -> None:
        """`learned` holds the adaptations that this model has needed before, and gains more."""
        self.calls: list[ToolCall] = []
        self.usage: TokenUsage | None = None
        self.reply = Reply()
        self._transport = transport
        self._options = options
        self._attempts = attempts
        self._learned = learned
        self._adapted = list(learned)
        self._body = sendable(body)
        for adaptation in self._adapted:
            self._body = adaptation.change(self._body)
        self._reader = BodyReader()
        self._handed_over = False

    def complete(self) -> "Exchange":
        for _ in self.chunks(retractable=True):
            pass
        return self

    async def acomplete(self) -> "Exchange":
        async for _ in self.achunks(retractable=True):
            pass
        return self

    def chunks(self, *, retractable: bool = False) -> StreamResponse:
        """The text as it arrives. Unless it is retractable, giving any of it rules out a retry."""
        while True:
            try:
                with closing(self._transport.post(self._body, self._options)) as body:
                    for data in body:
                        yield from self._read(self._reader.feed(data))
                        if self._reader.done:
                            break
                yield from self._end()
                return
            except ServerError as error:
                failure = self._explained(error, retractable)
            finally:
                self._report_usage()
            time.sleep(self._wait_after(failure))

    async def achunks(self, *, retractable: bool = False) -> AsyncStreamResponse:
        while True:
            try:
                async with aclosing(self._transport.apost(self._body, self._options)) as body:
                    async for data in body:
                        for chunk in self._read(self._reader.feed(data)):
                            yield chunk
                        if self._reader.done:
                            break
                for chunk in self._end():
                    yield chunk
                return
            except ServerError as error:
                failure = self._explained(error, retractable)
            finally:
                self._report_usage()
            await asyncio.sleep(self._wait_after(failure))

    def response(self) -> Response:
        if self.calls:
            message = Message.from_tool_call(self.calls, self.reply.text)
        else:
            message = Message.from_text(self.reply.text, Role.AI, self.reply.returned)
        return Response(message=message, usage=self.usage, raw=self.reply.completion())

    def _read(self, documents: list[Any]) -> StreamResponse:
        for document in documents:
            if text := self.reply.add(document):
                yield self._hand_over(text, document)

    def _hand_over(self, text: str, document: Any = None) -> MessageChunk:
        self._handed_over = True
        watch.get().text(text)
        return MessageChunk(delta=text, raw=document)

    def _end(self) -> StreamResponse:
        yield from self._read(self._reader.close())
        if text := self.reply.flush():
            yield self._hand_over(text)
        self._check_ending()
        reply = self.reply
        cut_off = reply.finish_reason in _CUT_OFF
        taken = call_ids(self._body["messages"])
        self.calls = reply.calls.finish(reply.returned, taken, cut_off=cut_off)
        self._learned += [new for new in self._adapted if new.lasting and new not in self._learned]
        if cut_off and not self.calls and not self._options.get("allow_cut_off"):
            limit = self._body.get("max_tokens") or self._body.get("max_completion_tokens")
            where = f"max_tokens={limit}" if limit else "the server's limit on length"
            raise ReplyCutOffError(
                f"The model's reply was cut off at {where}. "
                "Raise max_tokens or the server's context size, or ask for less.",
                operation=self._attempts.operation,
                text=reply.text,
            )

    def _check_ending(self) -> None:
        reply, reader = self.reply, self._reader
        server = f"The model server at {self._transport.url}"
        if not reply.begun:
            raise ServerError(f"{server} sent a reply with no choices in it.", recoverable=True)
        unfinished = reader.streamed and not (reader.done or reply.finish_reason)
        if unfinished or reply.finish_reason in _BROKEN_OFF:
            raise ServerError(f"{server} stopped before the reply was complete.", recoverable=True)
        if reply.finish_reason == "content_filter":
            raise ServerError("The server's content filter stopped the reply. Reword the prompt.")
        if reply.refusal:
            raise ServerError(f"The model refused: {reply.refusal[:_LONGEST_REASON]}")

    def _report_usage(self) -> None:
        self.usage = self.reply.usage(self._body["model"], self._transport.url)
        if self.usage:
            watch.get().usage(self.usage)

    def _explained(self, error: ServerError, retractable: bool) -> ServerError:
        """The error in words for the user, without the key."""
        message = self._transport.without_key(str(error))
        if isinstance(error, Refusal):
            error.reason = message
            reason = message[:_LONGEST_REASON].rstrip(".") or "no reason given"
            status = error.status or "with an error"
            server = f"The model server at {self._transport.url}"
            message = f"{server} answered {status}: {reason}. {error.advice}".rstrip()
        error.args = (message,)
        error.__context__ = None
        error.recoverable &= retractable or not self._handed_over
        return error

    def _wait_after(self, error: ServerError) -> float:
        """Make ready for another attempt and return the seconds to wait, or give up."""
        adaptation = None
        if isinstance(error, Refusal) and not self._handed_over:
            adaptation = adaptation_for(error, self._body, self._adapted)
        self.reply, self._reader, self._handed_over = Reply(), BodyReader(), False
        if adaptation is None:
            return self._attempts.wait_after(error)
        self._adapted.append(adaptation)
        self._body = adaptation.change(self._body)
        watch.get().note(adaptation.note)
        return 0.0
