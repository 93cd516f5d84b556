"""Says which run of a build comes next. A front end starts that run, and then asks again."""

import importlib.util
import re
import shlex
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from amphitui import drafting_prompts, exit_codes
from amphitui.building import stages
from amphitui.building.agent_file import AgentText
from amphitui.building.stage_runs import StageRuns
from amphitui.building.task_file import Example, read_task
from amphitui.host import messages as m
from amphitui.host.job_outcome import how_to_settle
from amphitui.project.agent_module import short_path
from amphitui.project.model_choice import choose_model, lacks_key, missing_key_advice
from amphitui.project.options import Options
from amphitui.rewrite.drafting.request import describe_run
from amphitui.rewrite.recording.agent_source import is_module
from amphitui.rewrite.recording.recorded_runs import read_run
from amphitui.rewrite.runtime import is_blank
from amphitui.show.text import count
from amphitui.tools.builtin import ALL_BUILTIN_TOOLS
from amphitui.trace import pending_requests, store
from amphitui.trace.events import EffectFinished
from amphitui.trace.fold import Fold
from amphitui.trace.fold_at_moment import Moment
from amphitui.trace.fold_at_moment import name as name_of
from amphitui.travel.fork import is_write
from amphitui.user_files import LoadError, read_settings

_MAKE_IT_CLEARER = "Make the task clearer, or start afresh with --again."


class Stage(NamedTuple):
    title: str
    job: m.Job


class Ending(NamedTuple):
    exit_code: int
    message: str
    report: str = ""
    """What the audit checked and assumed."""
    file: Path | None = None
    advice: str = ""
    """How to go on from the command line."""


class _Next(Exception):
    """Ends the walk through the stages, at the first that has not answered."""

    def __init__(self, step: Stage | Ending) -> None:
        self.step = step


class Build:
    def __init__(
        self,
        path: Path,
        output: Path | None,
        options: Options,
        *,
        approve: bool = True,
        again: bool = False,
    ) -> None:
        """Find the build of this task as it stands, or with `again` start afresh.

        Raises `LoadError`.
        """
        self.task = read_task(path)
        stem = re.sub(r"\W", "_", path.stem.lower())
        stem += "_agent" if is_module(stem) else ""  # it would hide that module
        self.output = (output or path.with_name(f"{stem}.py")).resolve()
        self.tokens = 0
        """Those of the stages that have answered."""
        self._options, self._approve = replace(options, input=None, mode=None), approve
        self._runs = StageRuns(options.workdir, self.output, self.task.source)
        self._current, self._tried, self._was_stopped = "", set[str](), False
        self._check_model()
        if self.output.suffix != ".py":
            raise LoadError(f"The agent file's name must end in .py, unlike {self.output.name}.")
        if again or "writing" not in self._runs.begun():
            self._refuse_to_overwrite()
        if not self._runs.lock():
            raise LoadError(f"{path} is being built already. Let that end, or stop it.")
        if again:
            self._runs.forget_all()

    def close(self) -> None:
        """Let another process go on with this build."""
        self._runs.close()

    @property
    def plan(self) -> str:
        """Say whether this is a new build, and which examples it does for real."""
        start = "Going on with the build" if self._runs.begun() else "Starting a new build"
        listed = [f"  {number}. {each.input}" for number, each in enumerate(self.task.examples, 1)]
        return "\n".join([f"{start} of {short_path(self.output)}.", *listed])

    def next(self) -> Stage | Ending:
        try:
            return self._walk()
        except _Next as found:
            return found.step

    def watch(self, update: m.Update) -> None:
        """Listen to the run of the current stage."""
        if isinstance(update, m.Outcome):
            self._was_stopped = update.status == "stopped"
        elif isinstance(update, m.Opened):
            self._runs.add(self._current, Path(update.journal))

    def _walk(self) -> Ending:
        task, self.tokens = self.task, 0
        asked = _value(self._own_stage("questions", "Asking what is unclear", task.source))
        examples = task.examples or [Example(asked["parameters"] or task.title)]
        answers = [f"{question}\n{answer}" for question, answer in asked["answers"].items()]
        has_browser = task.names_a_site and importlib.util.find_spec("playwright") is not None
        text = AgentText(
            self.output,
            task.title,
            "\n\n".join([task.text, *answers]),
            examples[0].input,
            bool(task.examples or asked["parameters"]),
            [each.tool_name for each in ALL_BUILTIN_TOOLS],
            task.servers,
            task.passwords if has_browser else None,
            _blank_parameters(examples),
        )
        explored = [
            self._explore(replace(text, user_input=example.input), example, number, len(examples))
            for number, example in enumerate(examples, 1)
        ]
        if not any(read_run(fold, frozenset()).calls for fold in explored):
            message = (
                "The agent answered, but no call of a tool worked, so there is nothing to build.\n"
                f"To see the run: amphitui replay {explored[0].started.run}"
            )
            return Ending(exit_codes.UNFINISHED, message, advice=_MAKE_IT_CLEARER)
        recordings = [str(self._runs.copy_of(f"example_{n}")) for n in range(1, len(examples) + 1)]
        given = asdict(text) | {"path": str(self.output), "recordings": recordings}
        written = _value(self._own_stage("writing", "Drafting the workflow", given))
        if not (written["frozen"] and self.output.exists()) and "writing" not in self._tried:
            self._runs.forget("writing")
            self._own_stage("writing", "Drafting the workflow again", given)
        self.tokens += written["tokens"]
        if not written["frozen"]:
            agent = short_path(self._runs.folder.absolute() / "example_1.py")
            message = (
                f"The task was done, but it did not freeze, so {self.output.name} was not written. "
                f"The agent alone is in {agent}."
            )
            advice = "To draft again, give the same command again."
            return Ending(exit_codes.UNFINISHED, message, written["report"], advice=advice)
        return Ending(
            exit_codes.ANSWERED, self._done(text, examples), written["report"], self.output
        )

    def _explore(self, text: AgentText, example: Example, number: int, total: int) -> Fold:
        which = f"example {number} of {total}"
        fold = self._stage(f"example_{number}", f"Doing {which}", lambda: text.around(""))
        if denied := _denied_at_the_end(fold):
            message = f"{denied} was denied in {which}, so it is not done and no file was written."
            raise _Next(Ending(exit_codes.UNFINISHED, message, advice=_MAKE_IT_CLEARER))
        own = example.outcome and drafting_prompts.OWN_OUTCOME.format(outcome=example.outcome)
        if not (outcome := f"{self.task.outcome}\n{own}".strip()):
            return fold
        run = describe_run(read_run(fold, frozenset()))
        request = drafting_prompts.CHECK.format(task=text.task, outcome=outcome, run=run)
        answer = _answer(self._own_stage(f"checking_{number}", f"Checking {which}", request))
        if not stages.is_met(answer):
            message = (
                f"The outcome of {which} is not confirmed, so no agent file was written.\n"
                f"{answer}\nTo see the run: amphitui replay {fold.started.run}"
            )
            raise _Next(Ending(exit_codes.UNFINISHED, message, advice=_MAKE_IT_CLEARER))
        return fold

    def _own_stage(self, name: str, title: str, given: Any) -> Fold:
        kind = name.partition("_")[0].capitalize()
        source = f"from amphitui.building import stages\n\nuser_input = {given!r}\n\n\n"
        return self._stage(name, title, lambda: f"{source}class {kind}(stages.{kind}):\n    pass\n")

    def _stage(self, name: str, title: str, source: Callable[[], str]) -> Fold:
        """Return a stage's run if it has answered. Otherwise raise `_Next`."""
        journal, fold = self._runs.latest(name) or (Path(), None)
        status = Moment(fold).status if fold else ""
        if fold and status == "answered":
            self._runs.keep(name, journal)
            self.tokens += Moment(fold).spend.tokens
            return fold
        if fold and status in ("failed", "unfinished") and _last_step_wrote(fold):
            message = (
                f"The agent stopped while {title.lower()}, and going on would repeat a write.\n"
                f"To look into it: amphitui replay {fold.started.run}"
            )
            advice = "Make the task smaller or clearer, or start afresh with --again."
            raise _Next(Ending(exit_codes.UNFINISHED, message, advice=advice))
        if name in self._tried:
            raise _Next(self._stopped(title, status, fold))
        self._current = name
        self._tried.add(name)
        explores = name.startswith("example")
        options = replace(self._options, approve_writes=explores and self._approve)
        if fold is None:
            store.create_private(self._runs.folder)
            (file := self._runs.folder / f"{name}.py").write_text(source(), "utf-8")
            raise _Next(Stage(title, m.Start(str(file), options=options)))
        names = (each.name for each in fold.started.tools)
        waiting = (each.name for each in pending_requests.waiting(fold))
        approved = frozenset(() if self._approve else (*names, *waiting))
        kind = m.Fork if status in ("failed", "unfinished") else m.Resume
        raise _Next(Stage(title, kind(str(journal), options=options, approved=approved)))

    def _stopped(self, title: str, status: str, fold: Fold | None) -> Ending:
        code = {
            "waiting": exit_codes.WAITING,
            "unfinished": exit_codes.UNFINISHED,
            "failed": exit_codes.FAILED,
            "": exit_codes.STOPPED if self._was_stopped else exit_codes.UNUSABLE,
        }.get(status, exit_codes.STOPPED)
        lines = [f"The build is not done. It got as far as: {title.lower()}."]
        if fold and status == "waiting":
            run, pending = fold.started.run, pending_requests.waiting(fold)
            lines += [f"  {e.id}  {e.in_words()}" for e in pending if e.kind == "in doubt"]
            lines += how_to_settle(pending, run) or [f"To reply: amphitui answer {run} TEXT"]
        elif fold and status in ("failed", "unfinished"):
            lines.append(f"To look into it: amphitui replay {fold.started.run}")
        return Ending(code, "\n".join(lines), advice="To go on, give the same command again.")

    def _done(self, text: AgentText, examples: list[Example]) -> str:
        file, folder, test = map(short_path, stages.files_of(self.output))
        is_checked = self.task.outcome or all(each.outcome for each in examples)
        checked = (
            "Each outcome was as you stated."
            if is_checked
            else "Check what the runs did: the task states no outcome for each."
        )
        return (
            f"Wrote {file}, from {count(len(examples), 'run')} and {self.tokens:,} tokens. "
            f"{checked}\n"
            f"Its recordings are in {folder}, and `pytest {shlex.quote(test)}` audits it.\n"
            f"It asks for no approval. Try it: {text.command(file)}"
        )

    def _check_model(self) -> None:
        if (llm := choose_model({}, read_settings(Path()), self._options)) is None:
            raise LoadError(
                "A build needs a model. Put AMPHITUI_MODEL and OPENAI_API_KEY in .env, or add "
                "--model."
            )
        if lacks_key(llm):
            raise LoadError(missing_key_advice(llm))

    def _refuse_to_overwrite(self) -> None:
        for path in stages.files_of(self.output):
            if path.exists():
                raise LoadError(
                    f"{short_path(path)} exists. Move it away, or name another file with -o."
                )


def _blank_parameters(examples: list[Example]) -> list[str]:
    inputs = (each.input for each in examples if isinstance(each.input, dict))
    return sorted({name for each in inputs for name, value in each.items() if is_blank(value)})


def _denied_at_the_end(fold: Fold) -> str:
    """Name the write that a person denied, if the agent made none after it."""
    for call in reversed(fold.calls):
        if isinstance(call.end, EffectFinished) and call.end.origin == "denied":
            return name_of(call)
        if is_write(call):
            break
    return ""


def _last_step_wrote(fold: Fold) -> bool:
    """A retry begins at the last step. After a failure between steps, it begins after it."""
    last = fold.steps[max(fold.steps)] if fold.steps else None
    if last is None or (Moment(fold).status == "failed" and last.end and not last.end.error):
        return False
    return any(is_write(node) and node.end and not node.end.error for node in last.walk())


def _answer(fold: Fold) -> str:
    end = Moment(fold).finished
    return fold.tags.show(end.answer) if end else ""


def _value(fold: Fold) -> Any:
    end = Moment(fold).finished
    return fold.plain(end.value) if end else None
