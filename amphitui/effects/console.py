"""The operator of a run with no screen: prompts on stderr, answers from a list and then stdin."""

import asyncio
import builtins
import concurrent.futures
import sys
import threading
from collections import deque
from collections.abc import Iterable
from typing import ClassVar, Literal, TextIO
from weakref import WeakKeyDictionary

from amphitui.effects.gate import HeldCall, Question, Verdict
from amphitui.effects.halts import Waiting
from amphitui.show.approval import proposal
from amphitui.show.text import visible

_APPROVALS = {
    **dict.fromkeys(["y", "yes"], Verdict()),
    **dict.fromkeys(["a", "always"], Verdict(always=True)),
    **dict.fromkeys(["n", "no"], Verdict("deny")),
}
_DOUBTS = {
    "rerun": Verdict(),
    "fail": Verdict("fail", reason="it was interrupted, and may or may not have happened"),
}


class Console:
    """When the answers run out and stdin is at its end, the run halts with `Waiting`."""

    _shared: ClassVar["Console | None"] = None

    def __init__(
        self,
        answers: Iterable[str] = (),
        *,
        in_doubt: Literal["rerun", "fail"] | None = None,
        stdin: TextIO | None = None,
        stderr: TextIO | None = None,
    ) -> None:
        self._answers = deque(answers)
        self._in_doubt = in_doubt
        self._stdin = stdin
        self._stderr = stderr
        self._turns: WeakKeyDictionary[object, asyncio.Lock] = WeakKeyDictionary()
        self._line: concurrent.futures.Future[str] | None = None

    @classmethod
    def shared(cls) -> "Console":
        """Give the console of runs that have no operator, which must take turns at stdin."""
        cls._shared = cls._shared or _Input()
        return cls._shared

    async def ask(self, question: Question) -> str:
        async with self._turn():
            self._write(f"? {visible(question.prompt)}\n")
            return await self._read(f"A question is waiting for an answer: {question.prompt}")

    async def decide(self, call: HeldCall) -> Verdict:
        where = f"{call.name} (step {call.step})" if call.step else call.name
        if call.reason == "in doubt":
            if self._in_doubt:
                return _DOUBTS[self._in_doubt]
            title, choices = f"{where} began and never finished, so it may have happened.", _DOUBTS
            hint = "rerun, or fail"
        else:
            title, choices = f"{where} needs approval.", _APPROVALS
            hint = "y (once), a (always for this tool), or n and a reason"
        async with self._turn():
            self._write(f"? {visible(title)}\n{proposal(call.name, call.arguments).text}\n")
            # What was piped in, or given ahead, was meant for questions that were foreseen.
            if call.reason == "in doubt" and not (self._stdin or sys.stdin).isatty():
                raise Waiting(f"{title} Check, then settle it with --in-doubt rerun or fail.")
            while True:
                self._write(f"Answer {hint}.\n")
                try:
                    line = await self._read(title)
                except EOFError:
                    raise Waiting(title) from None
                word, _, reason = line.strip().partition(" ")
                verdict = choices.get(word.lower().rstrip(",:"))
                if verdict and verdict.action == "deny":
                    return Verdict("deny", reason=reason.strip())
                if verdict and not reason:
                    return verdict

    def _turn(self) -> asyncio.Lock:
        return self._turns.setdefault(asyncio.get_running_loop(), asyncio.Lock())

    def _write(self, text: str) -> None:
        print(text, end="", file=self._stderr or sys.stderr, flush=True)

    async def _read(self, wanted: str) -> str:
        if self._answers:
            self._write(f"> {visible(self._answers[0])}\n")
            return self._answers.popleft()
        self._write("> ")
        try:
            line = await self._next_line()
        except EOFError:
            self._echo("")
            raise self._nobody(wanted) from None
        self._echo(line)
        return line

    def _echo(self, line: str) -> None:
        """Show a line that was read, unless a terminal already has."""
        if not (self._stdin or sys.stdin).isatty():
            self._write(f"{visible(line)}\n")

    async def _next_line(self) -> str:
        # A read cannot be cancelled, so the line that it gives goes to whoever asks next.
        if self._line is None:
            self._line = concurrent.futures.Future()
            self._line.set_running_or_notify_cancel()
            threading.Thread(target=self._fetch, args=[self._line], daemon=True).start()
        try:
            line = await asyncio.wrap_future(self._line)
        except Exception:
            self._line = None
            raise
        self._line = None
        return line

    def _fetch(self, future: "concurrent.futures.Future[str]") -> None:
        try:
            future.set_result(self._readline())
        except Exception as error:
            future.set_exception(EOFError(str(error) or "stdin is at its end"))

    def _readline(self) -> str:
        if line := (self._stdin or sys.stdin).readline():
            return line.removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
        raise EOFError

    def _nobody(self, wanted: str) -> BaseException:
        return Waiting(wanted)


class _Input(Console):
    """Asks as `input()` does in any script, so the end of stdin is an ordinary error."""

    _prompt = ""

    def _write(self, text: str) -> None:
        self._prompt += text

    def _echo(self, line: str) -> None:
        pass

    def _readline(self) -> str:
        prompt, self._prompt = self._prompt, ""
        return builtins.input(prompt)

    def _nobody(self, wanted: str) -> BaseException:
        return EOFError(f"stdin is at its end. {wanted}")
