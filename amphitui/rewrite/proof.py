"""Runs the finished source against each recording: the same writes, with the same arguments.

It is the very text that will be written that runs. Its requests are answered from the recording,
and a judgement by what the agent decided there, so no tool and no model is called.
"""

import ast
import contextlib
import copy
import datetime as dt
from collections import deque
from collections.abc import AsyncGenerator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from amphitui.core import primitives
from amphitui.core.primitives import RETURN, ActionCall, EnterAgent, HumanCall, LLMCall
from amphitui.core.records import ToolResult
from amphitui.model.protocols import Choice, JsonSchema
from amphitui.rewrite.calls import filled
from amphitui.rewrite.deeds import ASK, Deed, Demonstration, as_data, parsed, same
from amphitui.rewrite.draft import Draft
from amphitui.rewrite.reading import Unforeseen
from amphitui.rewrite.scope import NAMES
from amphitui.rewrite.statements import Line


class Unproved(Exception):
    """The draft does not do what a recording did."""


def prove(
    source: str, judged: list[Line], shown: list[Demonstration], draft: Draft, given: dict[str, Any]
) -> int:
    """Give the count of writes reproduced. `given` stands in for the module's own imports."""
    tree = ast.parse(source)
    [function] = [node for node in ast.walk(tree) if isinstance(node, ast.AsyncFunctionDef)]
    requests = [n for n in ast.walk(function) if isinstance(n, ast.Yield) and n.value]
    asks = sorted(
        n.lineno
        for n in requests
        if ast.unparse(n).startswith(("(yield LLMCall", "(yield EnterAgent"))
    )
    code = compile(ast.Module([function], []), "<frozen>", "exec")
    writes = 0
    for run, each in enumerate(shown):
        answers = {
            number: deque(answer for owner, answer in line.answers or () if owner == run)
            for number, line in zip(asks, judged, strict=True)
        }
        names = NAMES | given | _stand_ins(each, given)
        exec(code, names)
        context = copy.copy(each.context)
        context.summary = str
        workflow = names["on_workflow"](None, SimpleNamespace(user_input=each.task), context)
        replay = _Replay(each, draft, answers)
        try:
            replay.drive(workflow)
        except Unproved:
            raise
        except Exception as error:
            raise Unproved(f"it raises {type(error).__name__}: {error}") from error
        finally:
            with contextlib.suppress(StopIteration):
                workflow.aclose().send(None)
        writes += replay.writes
    return writes


def _stand_ins(shown: Demonstration, given: dict[str, Any]) -> dict[str, Any]:
    started = shown.fold.started

    async def nothing(seconds: float) -> None:
        pass

    async def today(function: object) -> dt.date:
        return dt.date.fromtimestamp(started.time)

    return {
        **{name: getattr(primitives, name) for name in ("ActionCall", "EnterAgent", "HumanCall")},
        "LLMCall": LLMCall,
        "RETURN": RETURN,
        "Choice": Choice,
        "JsonSchema": JsonSchema,
        "Unforeseen": Unforeseen,
        "recorded": today,
        "date": dt.date,
        "asyncio": SimpleNamespace(sleep=nothing),
        "os": SimpleNamespace(getcwd=lambda: started.cwd, environ=given["environ"]),
        "HOME": str(Path(started.cwd, started.file).parent),
    }


class _Replay:
    def __init__(self, shown: Demonstration, draft: Draft, answers: dict[int, deque[Any]]) -> None:
        self.writes = 0
        self._left = [deed for deed in shown.deeds if deed not in draft.waited]
        self._draft = draft
        self._answers = answers

    def drive(self, workflow: AsyncGenerator[Any, Any]) -> None:
        reply = None
        while True:
            try:
                workflow.asend(reply).send(None)
            except StopIteration as step:
                request = step.value
            except StopAsyncIteration:
                break
            if isinstance(request, RETURN):
                break
            reply = self._answer(request, workflow.ag_frame.f_lineno)  # type: ignore[attr-defined]
        if missed := [deed for deed in self._left if deed.access != "read" or deed.tool == ASK]:
            raise Unproved(f"it never calls {_shown(missed[0].tool, missed[0].arguments)}")

    def _answer(self, request: Any, line: int) -> Any:
        if isinstance(request, HumanCall):
            channel = {"channel": request.channel} if request.channel else {}
            return self._take(Deed(ASK, {"prompt": request.prompt, **channel}, None))
        if isinstance(request, ActionCall):
            own = {"description": request.description} if request.description else {}
            result = self._take(Deed(request.tool_name, request.tool_args | own, None))
            return [ToolResult(request.tool_name, request.tool_args, result)]
        if not self._answers.get(line):
            raise Unproved("it asks for a judgement that the agent never made")
        answer = self._answers[line].popleft()
        if not isinstance(request, EnterAgent):
            return answer
        self._left = [deed for deed in self._left if deed not in answer]
        return None

    def _take(self, asked: Deed) -> Any:
        told = self._draft.told
        for at, deed in enumerate(self._left):
            if deed.tool == asked.tool and _alike(filled(deed, told), filled(asked, told)):
                passed = [d for d in self._left[:at] if d.changes and d.round != deed.round]
                if deed.changes and passed and not self._draft.reordered:
                    raise Unproved(f"it calls {deed.tool} before {passed[0].tool}")
                self.writes += deed.access != "read"
                return copy.deepcopy(self._left.pop(at).result)
        raise Unproved(f"it calls {_shown(asked.tool, asked.arguments)}, and the agent did not")


def _alike(recorded: dict[str, Any], now: dict[str, Any]) -> bool:
    """JSON text is the same whatever its spacing, and an empty description is none."""

    def equal(one: Any, other: Any) -> bool:
        return same(one, other) or (parsed(one) is not None and same(parsed(one), parsed(other)))

    names = {name for name in {*recorded, *now} if name != "description" or recorded.get(name)}
    return all(
        name in recorded and name in now and equal(recorded[name], now[name]) for name in names
    )


def _shown(tool: str, arguments: dict[str, Any]) -> str:
    return f"{tool} with {as_data(arguments)!r:.200}"
