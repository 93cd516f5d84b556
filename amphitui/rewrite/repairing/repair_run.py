"""The steps of a repair: find the failed steps, and fix each or say why it is left alone."""

import ast
import contextlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from amphitui.effects.recorder import source_digest
from amphitui.rewrite.recording.recorded_calls import read_call
from amphitui.rewrite.recording.recorded_values import same
from amphitui.rewrite.recording.source_files import locate, read_python
from amphitui.rewrite.repairing.recoveries import BY_HAND, NoChange, Recovery, read_recovery
from amphitui.rewrite.repairing.repair_audit import Earlier, RepairAudit
from amphitui.rewrite.repairing.source_file import SourceFile
from amphitui.rewrite.repairing.step_fix import StepFix, yield_at
from amphitui.rewrite.results import Drafter, Repair, RewriteError, changed_since
from amphitui.rewrite.savings import run_id
from amphitui.show.text import count
from amphitui.trace.events import StepFailed
from amphitui.trace.fold import Fold, Node
from amphitui.trace.fold_at_moment import Moment, name, role

Place = tuple[str, int]


def repair_run(
    fold: Fold, journal: Path, drafter: Drafter, earlier: Earlier | None = None
) -> Repair:
    """Work out the edits for a run. `journal` is the path that its journal has now.

    With `earlier`, the repair is for use with nobody to read it, and is more careful.
    """
    failures = _Failures(fold, unattended=earlier is not None)
    if not failures.recovered and not failures.explanations:
        raise RewriteError(f"No step of run {run_id(fold)} failed, so there is nothing to repair.")
    audit = RepairAudit(fold, journal, failures.recoveries(), earlier)
    notes: tuple[str, ...] = ()
    if drafter.name != "rules" and (helped := failures.helped_step):
        from amphitui.rewrite.repairing.model_repair import ModelRepair

        _, file, line = Moment(fold).source(helped) or (None, "", 0)
        source = _unchanged_source(fold, locate(fold, journal, Path(file)), helped)
        drafted = ModelRepair(source, line, audit).draft(drafter)
        if drafted.best:
            edit, result = drafted.best
            if edit.after == edit.before:
                return Repair(
                    fold,
                    journal,
                    (),
                    (),
                    ("No change is needed: the failure was transient.",),
                    (drafted.spent,),
                )
            change = f"{drafter.title.capitalize()} changed on_workflow in {source.path.name}."
            summary = result.summary, drafted.spent
            return Repair(fold, journal, (edit,), (change,), (), summary, is_audited=True)
        notes = f"The rules were used, not {drafter.title}: {drafted.problem}", drafted.spent
    found = _audited(_by_rules(fold, journal, failures), audit, bool(failures.takeover))
    return replace(found, summary=(*found.summary, *notes))


def unattended_recoveries(fold: Fold) -> list[Recovery]:
    return _Failures(fold, unattended=True).recoveries()


def rules_find_a_change(fold: Fold, journal: Path) -> bool:
    return bool(_by_rules(fold, journal, _Failures(fold)).edits)


class _Failures:
    """A run's steps, by their place and by how they ended."""

    def __init__(self, fold: Fold, *, unattended: bool = False) -> None:
        self.fold, self._unattended = fold, unattended
        self.recovered: dict[Place, list[Node]] = defaultdict(list)
        self.succeeded: dict[Place, list[Node]] = defaultdict(list)
        self.explanations: list[str] = []
        self.takeover: Node | None = None
        moment = Moment(fold)
        for node in fold.nodes.values():
            place, state, failures = moment.source(node), moment.state(node), node.noted(StepFailed)
            if failures and failures[-1].then == "takeover" and moment.status == "answered":
                self.takeover = node
            if node.kind == "step" and place and (state == "recovered" or node is self.takeover):
                self.recovered[place[1:]].append(node)
            elif node.kind == "step" and place and state == "ok":
                self.succeeded[place[1:]].append(node)
            elif failures and failures[-1].then != "continue":
                title = _title([node], place and place[1:])
                self.explanations.append(f"{title}: {_why_not_fixed(failures[-1])}")

    def read(self, step: Node) -> Recovery:
        return replace(read_recovery(step, self.fold), unattended=self._unattended)

    def recoveries(self) -> list[Recovery]:
        """Read each recovery that may suggest a change."""
        found = []
        for step in (step for steps in self.recovered.values() for step in steps):
            with contextlib.suppress(NoChange):
                found.append(self.read(step))
        return found

    @property
    def helped_step(self) -> Node | None:
        """A step of the workflow that the agent helped, if it did."""
        groups = [*self.recovered.values(), *(self.succeeded.values() if self.takeover else ())]
        return groups[0][0] if groups else None


def _by_rules(fold: Fold, journal: Path, failures: _Failures) -> Repair:
    explanations, changes = list(failures.explanations), []
    sources: dict[str, SourceFile] = {}
    for (path, line), steps in failures.recovered.items():
        title = _title(steps, (path, line))
        if path not in sources:
            sources[path] = _unchanged_source(fold, locate(fold, journal, Path(path)), steps[0])
        try:
            descriptions = _fix_step(sources[path], (path, line), steps, failures)
            changes.append(f"{title}: {', '.join(descriptions)}.")
        except NoChange as reason:
            explanations.append(f"{title}: no change, since {reason}.")
    edits = [source.edit() for source in sources.values() if source.changes]
    return Repair(fold, journal, tuple(edits), tuple(changes), tuple(explanations))


def _audited(found: Repair, audit: RepairAudit, is_takeover: bool) -> Repair:
    """Keep the rules' change unless the audit shows that it is wrong. A takeover's must pass."""
    if not found.edits:
        return found
    edit, whole = found.edits[0], not found.explanations
    before, after = (
        d.decode(edit.encoding).replace("\r\n", "\n") for d in (edit.before, edit.after)
    )
    try:
        result = audit.check(edit.path, before, after, whole=whole and len(found.edits) == 1)
    except RewriteError as error:
        why, wrong = str(error), False
    else:
        if result:
            summary = (result.summary,) if result.outcomes else ()
            return replace(found, summary=summary, is_audited=whole and bool(result.outcomes))
        undecided = all(each.outcome == "cannot decide" for each in result.findings)
        why, wrong = str((result.differences or result.findings)[0]), not undecided
    if not wrong and not is_takeover:
        return replace(found, summary=(f"This change could not be checked. {why}",))
    refusal = f"No change, since the audit failed. {why} A model may do better: --drafter model."
    return replace(found, edits=(), changes=(), explanations=(*found.explanations, refusal))


def _fix_step(
    source: SourceFile, place: Place, steps: list[Node], failures: _Failures
) -> list[str]:
    """Note the edit for the steps that failed on one line, and describe it. Raises `NoChange`."""
    found, reasons, keep = [], [], set()
    succeeded, fold = failures.succeeded, failures.fold
    for step in steps:
        try:
            found.append(failures.read(step))
        except NoChange as reason:
            reasons.append(reason)
    lasting = [each for each in found if each.missing or not each.is_retry]
    if reasons and len(reasons) >= len(lasting):
        raise reasons[0]
    for path, line in succeeded.keys() - {place}:
        with contextlib.suppress(NoChange):
            nodes = ast.walk(yield_at(source, line)) if path == place[0] else ()
            keep |= {node.id for node in nodes if isinstance(node, ast.Name)}
    fix, *more = (StepFix(source, place[1], each, keep) for each in lasting or found)
    if any(each.changes != fix.changes for each in more):
        raise NoChange(f"the agent fixed it in a different way each time, {BY_HAND}")
    if any(source.changes.get(span, code) != code for span, code in fix.changes.items()):
        raise NoChange("it and another step need different values in the same constant")
    if not (lasting[0].is_retry or lasting[0].is_guarded):
        # A call that worked on a second try is evidence that the line works as it is.
        retried = [each.step for each in found if each not in lasting]
        _check_others(lasting, [*succeeded.get(place, ()), *retried], fold)
    source.changes |= fix.changes
    return fix.descriptions


def _check_others(recoveries: list[Recovery], others: list[Node], fold: Fold) -> None:
    """Refuse to change a line that worked for other calls, unless the world changed in mid-run."""
    first = recoveries[0]
    sent = [read_call(step.call, fold).arguments for step in others if step.call]
    all_earlier = all(step.start.seq < first.step.start.seq for step in others)
    had_worked = any(same(each, first.failed.arguments) for each in sent)
    if sent and not (all_earlier and (len(recoveries) > 1 or had_worked)):
        calls = count(len(sent), "other call")
        raise NoChange(f"the same line worked for {calls}, so the fix was for one item's data")


def _unchanged_source(fold: Fold, path: Path, step: Node) -> SourceFile:
    place = Moment(fold).source(step)
    if not place or not place[0] or source_digest(read_python(path)[0]) != place[0].digest:
        raise changed_since(path)
    return SourceFile(path, path.read_bytes())


def _title(steps: list[Node], place: Place | None) -> str:
    if steps[0].kind != "step":
        return "The workflow's own code"
    numbers = ", ".join(str(step.step) for step in steps[:5])
    if len(steps) > 5:
        numbers += ", ..."
    noun = "Steps" if len(steps) > 1 else "Step"
    where = f" at {Path(place[0]).name}:{place[1]}" if place else ""
    return f"{noun} {numbers} ({name(steps[0]) or role(steps[0])}{where})"


def _why_not_fixed(failure: StepFailed) -> str:
    if failure.then != "takeover":
        return "it failed, and no recovery fixed it."
    return "no change, since the agent took over. A model can write that case: --drafter model."
