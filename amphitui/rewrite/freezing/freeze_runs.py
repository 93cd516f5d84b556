"""The steps of a freeze: read the runs, get a draft, audit the file, and write the report."""

import itertools
import re
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from amphitui import drafting_prompts
from amphitui.rewrite.auditing.launch import run_audit
from amphitui.rewrite.drafting import draft_text
from amphitui.rewrite.drafting.allowed_failures import audited_with_known_errors
from amphitui.rewrite.findings import Audit, Subject
from amphitui.rewrite.freezing import report
from amphitui.rewrite.freezing.frozen_file import FrozenFile
from amphitui.rewrite.recording.agent_source import read_agent_source
from amphitui.rewrite.recording.recorded_runs import RecordedRun, read_runs
from amphitui.rewrite.recording.secrets import SECRET_TAG, secret_expressions, with_secrets_tagged
from amphitui.rewrite.results import Drafter, Frozen, Part, RewriteError
from amphitui.rewrite.rules.drafter import RulesDrafter, everything_to_the_agent
from amphitui.rewrite.savings import frozen_comment, run_id
from amphitui.trace.fold import Fold
from amphitui.trace.store import PathLike


class Wrapper(Protocol):
    """Writes the file around a draft."""

    @property
    def path(self) -> Path: ...

    def around(self, draft: str) -> str: ...

    def formatted(self, source: str) -> str: ...


class Freeze:
    def __init__(
        self, runs: list[RecordedRun], secrets: dict[str, str], file: Wrapper, **options: Any
    ) -> None:
        """`secrets` has the expression for each secret that is tagged in the runs, by its name.

        `options` are for the `Subject` of each audit.
        """
        if not any(each.calls for each in runs):
            raise RewriteError(
                "No tool call succeeded, so there is nothing to freeze. Run it again."
            )
        self._runs, self._secrets, self._file = runs, secrets, file
        self._subject = Subject(None, secrets=tuple(secrets), **options)

    @classmethod
    def of(cls, folds: list[Fold], journal: Path, output: PathLike | None) -> "Freeze":
        """`journal` is the path of the first run's journal."""
        _check_runs(folds)
        agent = read_agent_source(folds[0], journal)
        path = Path(output).resolve() if output is not None else free_name(agent.path)
        if path == agent.path:
            raise RewriteError(
                f"{path} holds the tools that the workflow uses. Choose another name."
            )
        if path.is_dir():
            raise RewriteError(f"{path} is a folder. Name a file, such as {path / 'frozen.py'}.")
        runs, found = with_secrets_tagged(read_runs(folds, agent.hooks))
        secrets = secret_expressions(found, agent.names)
        comments = list(dict.fromkeys(map(frozen_comment, folds)))
        limit = folds[-1].started.limit
        file = FrozenFile(path, agent, runs[-1].task, comments, limit, tuple(secrets))
        return cls(runs, secrets, file)

    def make(self, drafter: Drafter) -> Frozen:
        return self._by_rules([]) if drafter.name == "rules" else self._by_model(drafter)

    def _by_rules(self, notes: list[str]) -> Frozen:
        draft = RulesDrafter(self._runs, self._secrets).draft()
        source, audit = self._audited(draft.code)
        if not draft.saves_nothing and (audit.differences or audit.runs("cannot decide")):
            finding = next(each for each in audit.findings if each.outcome != "gave way")
            draft = everything_to_the_agent(f"the rules' draft failed the audit: {finding.text}")
            source, audit = self._audited(draft.code)
        if audit.differences:
            raise RewriteError(
                f"Nothing was written, since the audit failed. {audit.differences[0]}"
            )
        if draft.hands_over and not notes:
            notes = ["A model can often write what the rules cannot: add --drafter model."]
        return self._frozen(source, audit, draft.parts, "the rules", notes)

    def _by_model(self, options: Drafter) -> Frozen:
        from amphitui.rewrite.drafting.model_drafter import ModelDrafter

        drafter = ModelDrafter(options, self._runs, self.review, is_usable)
        drafter.draft(drafting_prompts.FREEZE, self._secrets)
        if drafter.best is None:
            fell_back = f"The rules wrote this, not {options.title}: {drafter.problem}"
            return self._by_rules([fell_back, drafter.spent])
        source, audit = drafter.best
        has_writes = any(call.writes for run in self._runs for call in run.calls)
        if untaken := draft_text.must_close(audit.untaken, has_writes):
            source = self._file.formatted(draft_text.closed(source, untaken))
            audit = run_audit(replace(self._subject, source=source), self._runs)
            if not is_usable(audit):
                return self._by_rules(
                    ["The rules wrote this: the draft's untaken branches could not be closed."]
                )
        notes = [f"The drafter had not seen run {drafter.held_back}."] if drafter.held_back else []
        parts = report.parts_in(source, audit)
        return self._frozen(source, audit, parts, options.title, [*notes, drafter.spent])

    def review(self, code: str) -> tuple[str, Audit]:
        from amphitui.rewrite.drafting.allowed_code import Refused, refusals

        if found := refusals(code, self._runs[0].tools, self._secrets):
            raise Refused(*(f"Line {line}: {text}." for line, text in found))
        if SECRET_TAG.search(code):
            raise Refused("The draft holds a secret's tag. Use the expression for that secret.")
        try:
            return audited_with_known_errors(code, self._runs, self._audited)
        except SyntaxError as error:
            raise Refused(f"Write each statement on a line of its own: {error.msg}.") from None

    def _audited(self, code: str) -> tuple[str, Audit]:
        """Audit the very text that would be saved."""
        source = self._file.around(code)
        return source, run_audit(replace(self._subject, source=source), self._runs)

    def _frozen(
        self, source: str, audit: Audit, parts: list[Part], by: str, notes: list[str]
    ) -> Frozen:
        parts = [*parts, *report.audit_parts(audit), *report.failed_calls(self._runs)]
        shown = (Part(kind, *(" ".join(each.split()) for each in texts)) for kind, *texts in parts)
        return Frozen(
            self._file.path,
            source,
            tuple(dict.fromkeys(shown)),
            tuple(each.id for each in self._runs),
            audit.writes,
            audit,
            (*report.summary(audit, by), *notes),
        )


def is_usable(audit: Audit) -> bool:
    """A draft may give way in some runs, but it must do some of the work, and no wrong thing."""
    return not audit.differences and bool(
        audit.runs("same") or (audit.writes and not audit.runs("cannot decide"))
    )


def _check_runs(folds: list[Fold]) -> None:
    for fold in folds:
        if fold.started.mode == "workflow" or (
            fold.switches and all(s.mode != "agent" for s in fold.switches)
        ):
            raise RewriteError(
                f"Run {run_id(fold)} was all workflow already. Freeze a run of the agent."
            )
    # A frozen file's run is of a subclass, and it can add a case to the original's runs.
    if len(agents := {re.sub("^Frozen", "", fold.started.agent) for fold in folds}) > 1:
        raise RewriteError(
            f"These runs are of different agents ({', '.join(sorted(agents))}). Freeze just one."
        )


def free_name(original: Path) -> Path:
    numbered = (f"{original.stem}_frozen_{number}.py" for number in itertools.count(2))
    names = itertools.chain([f"{original.stem}_frozen.py"], numbered)
    return next(path for path in map(original.with_name, names) if not path.exists())
