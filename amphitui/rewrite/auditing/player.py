"""Loads a workflow, and runs it in the real engine with a recording in place of the world."""

import ast
import contextlib
import copy
import datetime as dt
import inspect
import linecache
import os
import time
import traceback
from dataclasses import dataclass, replace
from typing import Any

from amphitui.core import primitives
from amphitui.core.context import Context, OTAContext
from amphitui.core.signature import coerce, convert
from amphitui.core.tool import ToolSpec
from amphitui.effects.effect import Effect
from amphitui.effects.recorded_value import recorded
from amphitui.engine.automa import AmphibiousAutoma
from amphitui.engine.run_setup import Setup
from amphitui.engine.secret_discovery import tags_for
from amphitui.model import protocols
from amphitui.project.loader import load
from amphitui.rewrite import draft_names, runtime
from amphitui.rewrite.auditing import confinement
from amphitui.rewrite.auditing.comparing import Comparer, Wordings
from amphitui.rewrite.auditing.model_answers import StandInModel
from amphitui.rewrite.auditing.playback import Playback
from amphitui.rewrite.auditing.probes import Probes
from amphitui.rewrite.auditing.stop import Stop
from amphitui.rewrite.findings import Subject
from amphitui.rewrite.recording.recorded_calls import ASK_HUMAN, HOOKS, RecordedCall
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.recorded_values import as_data
from amphitui.rewrite.recording.secrets import secret_tag
from amphitui.user_files import LoadError

_DRAFT = "<draft>"
_TRIES = 400
"""The most runs that are made to find answers for a workflow's model calls."""


@dataclass
class Play:
    """One run of the workflow against a recording."""

    playback: Playback
    model: StandInModel
    taken: set[tuple[int, bool]]
    stop: Stop | None
    """Why it did not repeat the recording."""
    remark: str = ""

    @property
    def progress(self) -> tuple[bool, int, int]:
        gave_way = self.stop is not None and self.stop.outcome == "gave way"
        return self.stop is None, len(self.playback.made), -1 if gave_way else 0


class Player:
    def __init__(self, subject: Subject, recordings: list[RecordedRun]) -> None:
        """Raises `LoadError`."""
        self.probes, self.labels = Probes(), subject.labels
        self._wordings = Wordings(recordings, subject.lenient_prose)
        for name in subject.secrets:
            os.environ[name] = secret_tag(name)
        self._file = load(subject.target, source=subject.source) if subject.target else None
        self._is_draft = self._file is None
        base = self._file.agent_class if self._file else _draft_class(subject)
        if "on_workflow" not in base.overridden():
            raise LoadError(f"{base.__name__} has no on_workflow, so there is nothing to audit.")
        function = inspect.unwrap(base.on_workflow)
        self._path = function.__code__.co_filename
        self.source = "".join(linecache.getlines(self._path))
        self.function_line = function.__code__.co_firstlineno
        self.probes.attach(function, self.source)
        # The calls that the agent's own hooks made are not in a recording either.
        members = {name: getattr(AmphibiousAutoma, name) for name in HOOKS}
        members |= {"on_agent": _entered, "__module__": base.__module__}
        kind = type(base.__name__, (base,), members)
        self._agent = replace(self._file, agent_class=kind).agent() if self._file else kind()
        secrets = self._file.secrets if self._file else {}
        self.hide = tags_for(self._agent, None, [], secrets).redact
        # A recording may have been made in a folder that this machine does not have.
        os.getcwd = lambda: _folder[0] if _folder else "/"

    async def play(self, run: RecordedRun, *, as_set: bool = False) -> Play:
        """Run the workflow, with each answer for its model calls in turn, until one run fits.

        With `as_set`, the order of the writes and the answer are not compared.
        """
        comparer, picks, best = Comparer(run, self._wordings), list[int](), None
        for _ in range(_TRIES):
            play = await self._once(run, comparer, picks, as_set)
            best = play if best is None or play.progress > best.progress else best
            picks = [*picks, *[0 for _ in play.model.offered[len(picks) :]]][
                : len(play.model.offered)
            ]
            while picks and picks[-1] + 1 >= play.model.offered[len(picks) - 1]:
                picks.pop()
            if play.stop is None or not picks or confinement.breaches:
                break
            picks[-1] += 1
        assert best is not None
        if best.stop and best.model.lines:
            line = best.model.lines[-1]
            best.stop.text += f" No answer tried for the model call at line {line} did better."
        return best

    async def _once(
        self, run: RecordedRun, comparer: Comparer, picks: list[int], as_set: bool
    ) -> Play:
        playback, probes = Playback(run, comparer), self.probes
        playback.is_for_a_draft = self._is_draft
        play = Play(playback, StandInModel(playback, picks, lambda: probes.line), set(), None)
        probes.taken, probes.line = play.taken, 0
        confinement.breaches.clear()
        try:
            try:
                with confinement.time_limit():
                    answer = await self._run_engine(run, play)
            except (Exception, confinement.Breach, SystemExit) as error:
                raise self._explain(error) from None
            finally:
                if not as_set:
                    playback.check_order()
            if confinement.breaches:
                raise self._explain(confinement.Breach(confinement.breaches[0]))
            playback.check_complete()
            difference, play.remark = (
                ("", "") if as_set else comparer.answer(answer, playback.summary())
            )
            if difference:
                raise Stop("differs", f"{difference}.")
        except Stop as stop:
            stop.line = probes.line if stop.line is None else stop.line
            stop.call = stop.call or (playback.failed if run.has_pages else None)
            play.stop = _at_a_stop(stop, playback) if run.stopped else stop
        return play

    async def _run_engine(self, run: RecordedRun, play: Play) -> str:
        kind = type(self._agent)
        tools = {name: _recorded_tool(name, run) for name in run.tools} | kind.ota_class.__tools__
        ota = kind.ota_class.model_construct(
            user_input=copy.deepcopy(run.task), tools=[*tools.values()]
        )
        values = list(run.values)

        async def stand_in(effect: Effect) -> Any:
            if effect.kind == "value":
                return await _recorded_value(effect, values, run.time)
            if effect.kind == "tool" and not effect.remark:
                arguments = coerce(tools[effect.name].tool_parameters, effect.request())
                result = self._answer(play, effect.name, arguments, effect.access)
                return _with_own_classes(result, tools[effect.name])
            if effect.kind == "human":
                asked = {name: value for name, value in effect.request().items() if value}
                return self._answer(play, ASK_HUMAN, asked, "read")
            return await effect.execute()  # a call that the engine refuses, or our stand-in model

        with contextlib.suppress(OSError):
            os.chdir(run.cwd)
        _folder[:] = [run.cwd]
        options = {"ota_context": ota, "context": self._context(run), "llm": play.model}
        await Setup(stand_in=stand_in).run(self._agent, mode="workflow", **options)
        return self._agent.final_answer or ""

    def _answer(self, play: Play, tool: str, arguments: dict[str, Any], access: str) -> Any:
        asked = RecordedCall(tool, arguments, access=access)
        return play.playback.answer(asked, self.probes.line, self.probes.iterations)

    def _context(self, run: RecordedRun) -> Any:
        kind, fields = type(self._agent).context_class, copy.deepcopy(vars(run.context))
        if not self._is_draft:
            with contextlib.suppress(ValueError):
                return kind.model_validate(as_data(fields))
        context = kind.model_construct()
        vars(context).update(fields)
        return context

    def _explain(self, error: BaseException) -> Stop:
        if isinstance(error, runtime.Unforeseen):
            stop = Stop("gave way", f"it gives way to the agent: {error}")
        elif isinstance(error, confinement.Breach):
            stop = Stop("differs" if self._is_draft else "cannot decide", f"it {error}.")
        elif isinstance(error, MemoryError):
            stop = Stop("differs", f"it needs over {confinement.MEMORY // 2**30} GiB of memory.")
        else:
            stop = Stop("differs", f"it raises {type(error).__name__}: {str(error)[:300]}")
            stop.was_raised = isinstance(error, Exception)
        frames = traceback.extract_tb(error.__traceback__)
        stop.line = next((f.lineno for f in reversed(frames) if f.filename == self._path), None)
        return stop


def _at_a_stop(stop: Stop, playback: Playback) -> Stop | None:
    """Where the agent went no further, a workflow must leave the rest to it or to a person."""
    if stop.call and stop.call is not playback.failed:
        if stop.call.tool == ASK_HUMAN:
            return None
    elif stop.outcome == "gave way" or stop.was_raised or playback.failed is not None:
        return None
    if stop.outcome == "cannot decide":
        stop.outcome, stop.text = "differs", f"{stop.text} The agent {playback.run.stopped}."
    return stop


_folder: list[str] = []
"""The working directory of the recording that is being played."""


async def _entered(self: Any, ota_context: Any, context: Any = None) -> primitives.Steps:
    raise Stop("gave way", "it enters the agent, and a recording cannot show what that will do.")
    yield


def _draft_class(subject: Subject) -> Any:
    """Make an agent from a text's `on_workflow`. Its file is not run, so nor is the user's."""
    source = subject.source or ""
    linecache.cache[_DRAFT] = len(source), None, source.splitlines(True), _DRAFT
    tree, modules = ast.parse(source), (*draft_names.MODULES, *draft_names.PARTS)
    imports = [
        node
        for node in tree.body
        if (isinstance(node, ast.Import) and node.names[0].name in modules)
        or (isinstance(node, ast.ImportFrom) and node.module in modules)
    ]
    function = next(node for node in ast.walk(tree) if isinstance(node, ast.AsyncFunctionDef))
    offered = vars(primitives) | vars(protocols) | vars(runtime) | {"recorded": recorded}
    names = {name: offered[name] for name in draft_names.OURS}
    tags = {name: secret_tag(name) for name in subject.secrets}
    exec(compile(ast.Module([*imports, function], []), _DRAFT, "exec"), names := tags | names)

    class Tools(OTAContext):
        pass

    class Draft(AmphibiousAutoma[Tools, Context]):
        on_workflow: Any = names["on_workflow"]

    return Draft


def _recorded_tool(name: str, run: RecordedRun) -> ToolSpec:
    tool = run.tools[name]
    spec = ToolSpec(name, tool.description, tool.schema)
    spec.access = tool.access  # type: ignore[assignment]
    return spec


def _with_own_classes(result: Any, tool: ToolSpec) -> Any:
    """Give a result the classes that its tool declares. A recording has only their fields."""
    if tool.returns is Any or isinstance(result, str | int | float | None):
        return result
    try:
        return convert(tool.returns, as_data(result))
    except ValueError:
        return result


async def _recorded_value(effect: Effect, values: list[tuple[str, Any]], began: float) -> Any:
    """Give what the run had, or else the run's own day and time for a clock."""
    for at, (name, _) in enumerate(values):
        if name == effect.name:
            return values.pop(at)[1]
    value = await effect.execute()
    if isinstance(value, dt.datetime):
        return dt.datetime.fromtimestamp(began, value.tzinfo)
    if isinstance(value, dt.date):
        return dt.date.fromtimestamp(began)
    return began if isinstance(value, float) and abs(value - time.time()) < 60 else value
