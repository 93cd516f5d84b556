"""Gets drafts from a model, reviews each, and keeps the best that makes no wrong call."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from amphitui import drafting_prompts
from amphitui.effects.halts import Halt
from amphitui.engine.run_setup import Setup
from amphitui.rewrite.drafting import drafting_run, request
from amphitui.rewrite.drafting.allowed_code import Refused
from amphitui.rewrite.drafting.draft_text import code_in
from amphitui.rewrite.findings import Audit
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.results import Drafter, Progress, RewriteError

T = TypeVar("T")


@dataclass
class ModelDrafter(Generic[T]):
    drafter: Drafter
    runs: list[RecordedRun]
    review: Callable[[str], tuple[T, Audit]]
    """Builds something from a draft's code, and audits it. Raises `Refused`."""
    usable: Callable[[Audit], bool]
    best: tuple[T, Audit] | None = None
    held_back: str = ""
    """The run that the best draft's author had not seen."""
    problem: str = ""
    """Why there is no usable draft."""
    spent: str = ""
    _unseen: list[RecordedRun] = field(default_factory=list)
    _count: int = 0

    def draft(self, goal: str, secrets: dict[str, str], most_shown: int = 8) -> None:
        self._unseen = self.runs[-1:] if len(self.runs) > 1 else []
        shown = self.runs[: len(self.runs) - len(self._unseen)]
        text = request.first_request(shown[:most_shown], secrets, goal)
        self._unseen = [*shown[most_shown:], *self._unseen]
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            asyncio.run(self._run(text))
        else:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, self._run(text)).result()

    async def _run(self, text: str) -> None:
        options = self.drafter
        agent = drafting_run.AGENTS[options.name]()
        drafting_run.reviewer.set(self._review)
        setup = Setup(workdir=options.workdir, budget=options.budget, outer_meter=options.meter)
        self._tell(Progress("asking", 1, f"Asking {options.title} for a draft."))
        work = asyncio.ensure_future(
            setup.run(agent, user_input=text, llm=options.llm, max_consecutive_fallbacks=0)
        )
        try:
            while not (await asyncio.wait([work], timeout=0.2))[0]:
                if options.stop.is_set():
                    work.cancel()
            work.result()
        except asyncio.CancelledError:
            if not options.stop.is_set():
                raise
            raise RewriteError("Drafting was stopped.") from None
        except (Exception, Halt) as error:
            self.problem = f"drafting stopped: {error}"
        finally:
            work.cancel()
            await asyncio.wait([work])
        cost = "an unknown cost" if agent.spent_cost is None else f"${agent.spent_cost:.4f}"
        saved = f", saved as run {agent.run_folder.name}" if agent.run_folder else ""
        self.spent = f"Drafting took {agent.spent_tokens:,} tokens, at {cost}{saved}."

    def _review(self, reply: str) -> str:
        self._count += 1
        code = code_in(reply)
        self._tell(Progress("draft", self._count, code or reply))
        audit = None
        try:
            if code is None:
                raise Refused(drafting_prompts.NO_CODE)
            built, audit = self.review(code)
            findings = [str(each) for each in audit.findings]
            if self.usable(audit) and (self.best is None or _score(audit) > _score(self.best[1])):
                self.best = built, audit
                self.held_back = self._unseen[-1].id if self._unseen else ""
        except (Refused, RewriteError) as refusal:
            findings = list(refusal.args)
        for finding in findings:
            self._tell(Progress("finding", self._count, finding))
        if not findings:
            self._tell(Progress("passed", self._count, f"Draft {self._count} passed."))
            return ""
        self.problem = f"none of {self._count} drafts passed. The last: {findings[0]}"
        shown = [] if audit is None else self._revealed(audit)
        if audit is not None and self.usable(audit) and self._count > 1 and not shown:
            return ""  # it has had a second try, and gives way on what it still cannot follow
        self._unseen = [run for run in self._unseen if run not in shown]
        runs = (drafting_prompts.UNSEEN_RUN.format(run=request.describe_run(run)) for run in shown)
        if self._count < drafting_run.DRAFTS:
            self._tell(Progress("asking", self._count + 1, "Asking for a corrected draft."))
        listed = "\n".join(f"- {each}" for each in findings[:12])
        return drafting_prompts.FINDINGS.format(findings=listed, runs="".join(runs))

    def _revealed(self, audit: Audit) -> list[RecordedRun]:
        """A held-back run that disagrees becomes one more recording to draft from."""
        return [run for run in self._unseen if audit.outcomes[run.id] != "same"][:2]

    def _tell(self, progress: Progress) -> None:
        self.drafter.progress(progress)


def _score(audit: Audit) -> tuple[int, int]:
    return len(audit.runs("same")), -audit.model_calls
