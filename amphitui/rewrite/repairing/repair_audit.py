"""Audits a repair: it must repeat the recovery, and still repeat the file's earlier good runs."""

import ast
import contextlib
import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from amphitui.rewrite.auditing.launch import run_audit
from amphitui.rewrite.findings import Audit, Finding, Subject
from amphitui.rewrite.recording.agent_source import hooks_of
from amphitui.rewrite.recording.recorded_calls import RecordedCall
from amphitui.rewrite.recording.recorded_runs import RecordedRun, read_run
from amphitui.rewrite.recording.recorded_values import as_data, same
from amphitui.rewrite.recording.secrets import with_secrets_tagged
from amphitui.rewrite.recording.text_facts import difference
from amphitui.rewrite.repairing.recoveries import Recovery
from amphitui.trace import store
from amphitui.trace.fold import Fold
from amphitui.trace.fold_at_moment import Moment
from amphitui.trace.journal import JournalError

GOOD_RUNS = 5
_SEARCHED = 200


class Earlier(NamedTuple):
    """The runs that an unattended repair must still repeat, and the hooks that they leave out."""

    runs: list[RecordedRun]
    hooks: frozenset[str]


class RepairAudit:
    def __init__(
        self, fold: Fold, journal: Path, recoveries: list[Recovery], earlier: Earlier | None = None
    ) -> None:
        """Without `earlier`, the file's good runs are looked for in the workdir."""
        hooks = earlier.hooks if earlier else hooks_of(fold, journal)
        run = read_run(fold, hooks)
        lookups = [c for each in recoveries for c in each.before if c not in each.missing]
        calls = [
            replace(call, access="read") if any(_alike(call, each) for each in lookups) else call
            for call in run.attempts
        ]
        found = earlier.runs if earlier else [read_run(e, hooks) for e in _good_runs(fold, journal)]
        good = [as_it_would_be_now(e, recoveries if e.time < run.time else []) for e in found]
        self.runs, self.secrets = with_secrets_tagged([replace(run, attempts=calls), *good])
        self._agent, self._recoveries = fold.started.agent, recoveries

    def check(self, path: Path, before: str, after: str, *, whole: bool = True) -> Audit:
        """Audit a change, and leave out the findings that are not its fault.

        Without `whole`, some failure has no fix, so the run cannot be repeated to its end.
        """
        target, names = f"{path}:{self._agent}", tuple(self.secrets.values())
        subject = Subject(after, target, names, tuple(self._labels(before)))
        audit = run_audit(subject, self.runs)
        if any(each.run != self.runs[0].id for each in audit.findings):
            # A repair that tries the old call first repeats the earlier runs as they were.
            as_they_were = run_audit(subject, list(map(_original, self.runs)))
            audit = min(audit, as_they_were, key=lambda each: len(each.findings))
        changed = changed_lines(before, after)
        already_wrong: set[str] = set()
        if any(each.run != self.runs[0].id and not each.varied for each in audit.findings):
            old = run_audit(Subject(before, target, names), [_original(r) for r in self.runs[1:]])
            already_wrong = {each.run for each in old.findings if not each.varied}

        def counts(finding: Finding) -> bool:
            if finding.varied or (finding.run == self.runs[0].id and not whole):
                return finding.line in changed
            return finding.run not in already_wrong

        findings = *filter(counts, audit.findings), *self._second_tries(before, after)
        worst = {each.run: each.outcome for each in findings}
        excused = {e.run for e in audit.findings if not e.varied} - worst.keys()
        outcomes = {run: worst.get(run, "same") for run in audit.outcomes if run not in excused}
        return structs.replace(audit, outcomes=outcomes, findings=findings)

    def _second_tries(self, before: str, after: str) -> Iterator[Finding]:
        """One recording cannot show that it is safe to go on after a write that is in doubt."""
        in_doubt = [each.failed for each in self._recoveries if each.may_have_taken_effect]
        lines, run = after.split("\n"), self.runs[0]
        for line in sorted(changed_lines(before, after)) if in_doubt else ():
            if ".allow_failure(" in lines[line - 1]:
                text = (
                    f"it goes on after {in_doubt[0].tool} has failed in a way that may have taken "
                    "effect, so in another run it could do that twice."
                )
                task, code = f"{as_data(run.task)!r:.120}", lines[line - 1].strip()[:100]
                yield Finding("differs", run.id, task, line, code, text)

    def _labels(self, source: str) -> Iterator[str]:
        """Yield the words that the agent put in place of a text that was fixed in the code."""
        fixed = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
        for each in self._recoveries:
            for name, new in each.fix.arguments.items():
                is_words = isinstance(new, str) and not re.search("[0-9@]", new)
                if is_words and each.failed.arguments.get(name, ...) in fixed:
                    yield new


def changed_lines(before: str, after: str) -> set[int]:
    matcher = difflib.SequenceMatcher(None, before.split("\n"), after.split("\n"), autojunk=False)
    blocks = (each for each in matcher.get_opcodes() if each[0] != "equal")
    return {line + 1 for *_, start, end in blocks for line in range(start, end)}


def _good_runs(fold: Fold, journal: Path) -> list[Fold]:
    """Find the latest runs of the same code that answered with no recovery and no takeover."""
    found: list[Fold] = []
    in_workdir = journal.parent.parent.name == "runs"
    for path in store.journals(journal.parents[2], _SEARCHED) if in_workdir else ():
        with contextlib.suppress(JournalError, OSError):
            header, started = store.header(path), fold.started
            if (header.file, header.agent) != (
                started.file,
                started.agent,
            ) or header.run == started.run:
                continue
            other = store.load(path)
            went_well = Moment(other).status == "answered" and all(
                switch.mode == "workflow" for switch in other.switches
            )
            if went_well and {s.digest for s in other.sources} <= {s.digest for s in fold.sources}:
                found.append(other)
        if len(found) == GOOD_RUNS:
            break
    return found


def as_it_would_be_now(run: RecordedRun, recoveries: list[Recovery]) -> RecordedRun:
    """Where the world has renamed something since a run, rename it in that run too."""
    calls = list(run.attempts)
    for recovery in (each for each in recoveries if not (each.is_retry or each.is_guarded)):
        calls = [_with_page_updated(_updated(call, recovery), recovery) for call in calls]
    return replace(run, attempts=calls, original=run)


def _original(run: RecordedRun) -> RecordedRun:
    return run.original or run


def _updated(call: RecordedCall, recovery: Recovery) -> RecordedCall:
    old, new = recovery.failed.arguments, recovery.fix.arguments
    if call.tool != recovery.failed.tool or call.arguments.keys() != old.keys():
        return call
    arguments = {}
    for name, value in new.items():
        was = name if name in old else next((e for e in old if same(old[e], value)), None)
        arguments[name] = value if was is None else _renamed(call.arguments[was], old[was], value)
    unchanged = any(
        not same(old[n], new[n]) and same(arguments[n], call.arguments[n]) for n in old.keys() & new
    )
    return call if unchanged else replace(call, tool=recovery.fix.tool, arguments=arguments)


def _with_page_updated(call: RecordedCall, recovery: Recovery) -> RecordedCall:
    page, old, new = call.page, recovery.failed.arguments, recovery.fix.arguments
    for name in {"name", "label"} & old.keys() & new.keys() if page else ():
        was, now = (json.dumps(each[name], ensure_ascii=False) for each in (old, new))
        page = page.replace(was, now)
    return replace(call, page=page)


def _renamed(value: Any, old: Any, new: Any) -> Any:
    if same(value, old):
        return new
    if not all(isinstance(each, str) for each in (value, old, new)):
        return value
    was, now = difference(old, new, context=1)
    return value.replace(was, now, 1) if was else now + value


def _alike(one: RecordedCall, other: RecordedCall) -> bool:
    return one.tool == other.tool and same(one.arguments, other.arguments)
