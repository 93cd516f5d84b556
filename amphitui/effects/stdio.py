"""Keeps user code away from the terminal while a front end owns it.

The streams are replaced once, not around each call, since overlapping calls would swap them back
in the wrong order. Each write finds its span through the context, on any task or thread.
"""

import asyncio
import builtins
import concurrent.futures
import contextlib
import contextvars
import getpass
import io
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from amphitui.effects.failures import Exited
from amphitui.effects.human import ask
from amphitui.effects.span import Span, active_span
from amphitui.effects.tasks import from_thread
from amphitui.trace.events import Stream

LONGEST_PARTIAL_LINE = 2**16

Stray = Callable[[str, Stream], None]


class _Filed(io.TextIOBase):
    """Files whole lines under the span that wrote them."""

    encoding = "utf-8"

    def __init__(self, stream: Stream, fd: int) -> None:
        self.stray: Stray | None = None
        self.buffer = _Bytes(self)
        self._stream = stream
        self._fd = fd
        self._partial: dict[Span | None, str] = {}

    def write(self, text: str) -> int:
        span = active_span()
        lines, newline, rest = (self._partial.pop(span, "") + text).rpartition("\n")
        if newline:
            self._file(span, lines)
        if rest:
            self._partial[span] = rest
            if len(rest) > LONGEST_PARTIAL_LINE:
                self._finish(span)
            elif span and rest == text and not span.session.loop.is_closed():
                # `print` sends the newline next; if none comes, the text must not be lost.
                loop = span.session.loop
                loop.call_soon_threadsafe(loop.call_later, 0.1, self._finish, span)
        return len(text)

    def flush(self) -> None:
        self._finish(active_span())

    def drain(self) -> None:
        for span in list(self._partial):
            self._finish(span)

    def close(self) -> None:
        """Stay open: the stream is the whole process's."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._fd

    def reconfigure(self, **settings: Any) -> None:
        """Accept what scripts set on the real streams; text is filed as it is."""

    def _finish(self, span: Span | None) -> None:
        if text := self._partial.pop(span, ""):
            self._file(span, text)

    def _file(self, span: Span | None, text: str) -> None:
        if span and span.session.recorder and not span.session.ended:
            span.say(text, self._stream)
        elif self.stray:
            self.stray(text, self._stream)
        else:  # a logging handler has kept this stream since it was replaced
            print(text, file=sys.__stdout__ if self._fd == 1 else sys.__stderr__)


class _Bytes(io.RawIOBase):
    def __init__(self, text: _Filed) -> None:
        self._text = text

    def write(self, data: Any) -> int:
        self._text.write(bytes(data).decode("utf-8", "replace"))
        return len(data)

    def writable(self) -> bool:
        return True


_STDOUT, _STDERR = _Filed("stdout", 1), _Filed("stderr", 2)


@contextlib.contextmanager
def captured(stray: Stray) -> Iterator[None]:
    """File `print` and logging in the trace, and turn `input()` into a question.

    Text written outside any run goes to `stray`, from whichever thread wrote it. Load agent files
    inside this too, so that their logging handlers take hold of our streams.
    """
    before = sys.stdout, sys.stderr, builtins.input, getpass.getpass, _STDOUT.stray
    sys.stdout, sys.stderr, builtins.input, getpass.getpass = _STDOUT, _STDERR, _input, _getpass
    _STDOUT.stray = _STDERR.stray = stray
    try:
        yield
    finally:
        _STDOUT.drain()
        _STDERR.drain()
        sys.stdout, sys.stderr, builtins.input, getpass.getpass, _STDOUT.stray = before
        _STDERR.stray = _STDOUT.stray


def _input(prompt: object = "", /) -> str:
    span = active_span()
    if span is None or threading.get_ident() == span.session.thread:
        raise RuntimeError(
            "input() would block the whole run here. Use `answer = yield HumanCall(prompt=...)` "
            "in a workflow, or call input() from a plain `def` tool."
        )
    return from_thread(span.session, ask(str(prompt).strip()))


def _getpass(prompt: str = "", stream: object = None, **options: object) -> str:
    raise RuntimeError(
        "getpass() has no terminal here, and an answer would be saved in the journal. Read the "
        "secret from an environment variable instead."
    )


def contain_exits(loop: asyncio.AbstractEventLoop) -> None:
    """Keep what user code starts from taking the loop down, or holding the process up.

    `sys.exit` in one of its tasks fails only that task. Its executor threads are daemons that
    know their span, so `run_in_executor(None, input)` asks a question like any other.
    """
    loop.set_default_executor(_Daemons())
    factory = loop.get_task_factory()

    def create(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        if active_span():
            coroutine = _Contained(coroutine)
        if factory:
            return factory(loop, coroutine, **options)
        return asyncio.Task(coroutine, loop=loop, **options)

    loop.set_task_factory(create)


class _Daemons(concurrent.futures.ThreadPoolExecutor):
    """A pool in name only, because asyncio accepts no other kind of default executor."""

    def submit(self, function: Any, /, *args: Any, **options: Any) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **options))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        return future


class _Contained(Coroutine[Any, Any, Any]):
    """Unlike an `async def` wrapper, this passes on a cancellation that precedes the first step."""

    def __init__(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        self._coroutine = coroutine

    def send(self, value: Any) -> Any:
        return self._step(self._coroutine.send, value)

    def throw(self, *error: Any) -> Any:
        return self._step(self._coroutine.throw, *error)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Any:
        return self._coroutine.__await__()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._coroutine, name)

    @staticmethod
    def _step(method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except SystemExit as exit:
            raise Exited(exit) from exit
