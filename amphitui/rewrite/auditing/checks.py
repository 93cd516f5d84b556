"""The checks of an audit: each recording as it is, and then varied."""

import ast
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from amphitui.rewrite import quoting
from amphitui.rewrite.auditing import variations
from amphitui.rewrite.auditing.player import Play, Player
from amphitui.rewrite.auditing.probes import first_line
from amphitui.rewrite.auditing.stop import describe
from amphitui.rewrite.findings import Assumption, Audit, Finding, Outcome, Subject
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.recorded_values import as_data, is_number, leaves
from amphitui.rewrite.recording.secrets import SECRET_TAG
from amphitui.rewrite.recording.text_facts import contains, may_be_a_date, positions

ASSUMES = re.compile(r"#\s*assumes(?: (order|one or more|accepted))?:\s*(.+)", re.I)
"""A comment that states an assumption. The named ones excuse the workflow from a variation."""

_MOST = 12
"""The most variations of one kind for one recording."""
_HOSTILE = "'\";$(x)`y`"


class Checks:
    def __init__(self, subject: Subject, recordings: list[RecordedRun]) -> None:
        self._player = player = Player(subject, recordings)
        self._subject, self._recordings = subject, recordings
        self._lines = player.source.split("\n")
        self._function = next(
            node
            for node in ast.walk(ast.parse(player.source))
            if isinstance(node, ast.AsyncFunctionDef) and first_line(node) == player.function_line
        )
        self._findings: list[Finding] = []
        self._assumptions: list[Assumption] = []
        self._excused: set[str] = set()
        self._variations = 0
        for number in range(self._function.lineno, (self._function.end_lineno or 0) + 1):
            if found := ASSUMES.search(self._lines[number - 1]):
                self._excused.add((found[1] or "").lower())
                self._assumptions.append(Assumption(number, found[2].strip()))

    async def run(self) -> Audit:
        outcomes: dict[str, Outcome] = {}
        plays = [await self._play(run) for run in self._recordings]
        self._recordings = [play.playback.run for play in plays]
        for run, play in zip(self._recordings, plays, strict=True):
            outcomes[run.id] = play.stop.outcome if play.stop else "same"
            if play.stop:
                self._find(play.stop.outcome, run, play.stop.line or 0, play.stop.text)
            self._assumptions += play.playback.assumptions
            if play.remark:
                self._assumptions.append(Assumption(0, play.remark))
        checks = [self._references, self._rename, self._dates, self._quoting, self._reorder]
        checks += [self._double, self._refusal, self._downloads]
        for run, play in zip(self._recordings, plays, strict=True) if self._subject.vary else ():
            for check in checks if outcomes[run.id] in ("same", "gave way") else ():
                if found := await check(run, play):
                    outcomes[run.id] = "differs"
                    self._find("differs", run, *found, varied=True)
        # A run that ended in a difference, or could not be followed, vouches for no branch.
        good = [play for play in plays if not play.stop or play.stop.outcome == "gave way"]
        takers = Counter(each for play in good for each in play.taken)
        trusted = [play for play in good if play.playback.run.id not in self._subject.doubted]
        taken = {each for play in trusted for each in play.taken}
        taken |= {each for each, count in takers.items() if count > 1}
        return Audit(
            outcomes,
            tuple(self._findings),
            tuple(dict.fromkeys(self._assumptions)),
            tuple(self._player.probes.untaken(taken)),
            writes=sum(1 for play in good for each in play.playback.made if each.call.writes),
            variations=self._variations,
            model_calls=max(len(play.model.offered) for play in plays),
            errors_met=frozenset(each for play in plays for each in play.playback.errors_met),
        )

    async def _play(self, run: RecordedRun) -> Play:
        """What a workflow reads from a recorded page joins the recording, so that it is varied."""
        play = await self._player.play(run)
        completed = play.playback.with_page_reads()
        return await self._player.play(completed) if completed else play

    def _find(
        self, outcome: Outcome, run: RecordedRun, line: int, text: str, varied: bool = False
    ) -> None:
        code = self._lines[line - 1].strip() if 0 < line <= len(self._lines) else ""
        task, hide = f"{as_data(run.task)!r:.120}", self._player.hide
        self._findings.append(
            Finding(outcome, run.id, task, line, hide(code[:100]), hide(text), varied)
        )

    async def _vary(self, run: RecordedRun) -> Play:
        self._variations += 1
        return await self._player.play(run, as_set=True)

    def _constants(self) -> Iterator[tuple[Any, int]]:
        """Yield the texts and numbers in the function, and then those of the file's constants."""
        outside = [n for n in ast.parse(self._player.source).body if isinstance(n, ast.Assign)]
        used = {node.id for node in ast.walk(self._function) if isinstance(node, ast.Name)}
        named = [node for node in outside if ast.unparse(node.targets[0]) in used]
        for node in (each for tree in (self._function, *named) for each in ast.walk(tree)):
            if isinstance(node, ast.Constant) and (
                isinstance(node.value, str) or is_number(node.value)
            ):
                yield node.value, node.lineno

    async def _rename(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        """A value from the data that is also written in the code must not be fixed there."""
        constants, tried = list(self._constants()), set[Any]()
        for value, _, _ in variations.data_sent(run):
            lines = [n for each, n in constants if each == value or contains(str(each), str(value))]
            if not lines or value in tried or len(tried) >= _MOST or self._is_fixed(value, run):
                continue
            tried.add(value)
            new = variations.another(value)
            stop = (await self._vary(variations.renamed(run, value, new))).stop
            if stop and stop.call and variations.sends(stop.call, value):
                return stop.line or lines[0], (
                    f"with {value!r} changed to {new!r} in the task and every result, it still "
                    f"calls {describe(stop.call)}. Take that value from the data."
                )
        return None

    async def _references(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        """A reference gives an element's position, so it changes when the page gains a link."""
        fixed = {value for value, _ in self._constants()}
        for value in [each for each in variations.references_sent(run) if each in fixed][:_MOST]:
            new = value + 9000 if is_number(value) else f"{value}9000"
            stop = (await self._vary(variations.renamed(run, value, new))).stop
            if stop and stop.call and variations.sends(stop.call, value):
                return stop.line or 0, (
                    f"{value!r} is where an element was in one snapshot, and on a changed page it "
                    "is another element. Look it up by name: `ref_of(snapshot, 'link \"Orders\"')`."
                )
        return None

    async def _downloads(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        """A download replaces no file, so in the next run it has another name."""
        for path in list(variations.downloads_used(run))[:_MOST]:
            new = "-2".join(os.path.splitext(path))
            stop = (await self._vary(variations.renamed(run, path, new))).stop
            if stop and stop.call and variations.sends(stop.call, path):
                return stop.line or 0, (
                    f"if {path!r} exists already, the download gets another name, and the workflow "
                    "uses the old file. Take the `path` from the download's result."
                )
        return None

    async def _refusal(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        """A site that refuses a form often shows it again, and the click itself has worked."""
        varied = None if play.stop or "accepted" in self._excused else variations.refused_form(run)
        if varied is None or (again := await self._vary(varied[0])).stop:
            return None
        line = next(each.line for each in again.playback.made if each.index == varied[1])
        return line, (
            "if the site refuses this form and shows it again, it still reports success. Check "
            "the page that follows, or say why not: `# assumes accepted: ...`."
        )

    def _is_fixed(self, value: Any, run: RecordedRun) -> bool:
        """Tell whether there is evidence that a value is the same in every run."""
        text, stated = str(value), f"{run.instructions} {run.tools} {run.cwd} {self._player.labels}"
        if SECRET_TAG.search(text) or contains(stated, text):
            return True
        calls = [each.calls for each in self._recordings]
        return len(calls) > 1 and sum(any(variations.sends(c, value) for c in e) for e in calls) > 1

    async def _dates(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        """A date in the code that was in no task or result is the day of the recording."""
        data = str([as_data(run.task), [as_data(c.result) for c in run.calls if not c.writes]])
        sent = str([as_data(each.call.arguments) for each in play.playback.made])
        for value, line in self._constants() if run.by_agent else ():
            dates = re.findall(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{8,13}", str(value))
            for date in dates:
                if may_be_a_date(date, run.time) and date in sent and date not in data:
                    return line, (
                        f"the date {date} is fixed in the code, and is in no task or result. Work "
                        "it out from the data, or from `await recorded(date.today)`."
                    )
        return None

    async def _quoting(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        """A value inside a command must stay one value, whatever characters it has."""
        tried: set[str] = set()
        per_tool = Counter[str]()
        for value, call, name in variations.in_commands(run):
            if value in tried or per_tool[call.tool] >= _MOST:
                continue
            tried.add(value)
            per_tool[call.tool] += 1
            varied = await self._vary(variations.renamed(run, value, value + _HOSTILE))
            made = [(each, line) for each, line in varied.playback.asked if each.tool == call.tool]
            for each, line in made:
                command = each.arguments.get(name)
                if isinstance(command, str) and not _is_quoted(name, command, value):
                    return line, (
                        f"with {value!r} changed to {value + _HOSTILE!r}, it calls "
                        f"{describe(each)}, where that value could run as code. Pass it through "
                        "`plain`, or `shell_word` or `sql_text` where those are enough."
                    )
        return None

    async def _reorder(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        for index, line in self._reads(play) if "order" not in self._excused else ():
            varied = variations.reversed_rows(run, index)
            again = await self._vary(varied) if varied else None
            if again and (stop := again.stop) and stop.outcome == "differs":
                is_on_page = bool(run.attempts[index].page)
                if stop.call and not is_on_page and _only_reordered(stop.call.arguments, again):
                    continue
                if is_on_page and not stop.call:
                    continue  # later pages show the run's own order, and may have ended a loop
                return line, (
                    f"with the rows from {run.attempts[index].tool} in reverse order, {stop.text} "
                    "Choose rows by their values, or say why the order holds in a comment: "
                    "`# assumes order: ...`."
                )
        return None

    async def _double(self, run: RecordedRun, play: Play) -> tuple[int, str] | None:
        calls = [call for each in self._recordings for call in each.calls]
        several = {call.tool for call in calls if variations.row_count(call.result) > 1}
        for index, line in self._reads(play) if "one or more" not in self._excused else ():
            tool = run.attempts[index].tool
            varied = variations.doubled_row(run, index) if tool not in several else None
            stop = (await self._vary(varied)).stop if varied else None
            if varied and not play.stop and (stop is None or stop.outcome == "differs"):
                does = stop.text if stop else "it silently takes the first."
                return line, (
                    f"{tool} found one row in every run. With a second row, {does} Use "
                    "`only(...)`, or say why that is right: `# assumes one or more: ...`."
                )
        return None

    def _reads(self, play: Play) -> list[tuple[int, int]]:
        """List the reads with rows that came before a write, at most two for each line."""
        last_write = max((each.index for each in play.playback.made), default=-1)
        found, per_line = [], Counter[int]()
        for index, line in play.playback.read_lines.items():
            if index < last_write and variations.row_count(
                play.playback.run.attempts[index].result
            ):
                per_line[line] += 1
                found += [(index, line)] if per_line[line] <= 2 else []
        return found[:_MOST]


def _only_reordered(arguments: dict[str, Any], play: Play) -> bool:
    """Tell whether a write is a recorded one, with the items that it lists in another order."""

    def parts(each: dict[str, Any]) -> list[str]:
        return sorted(word for _, leaf in leaves(each) for word in re.findall(r"\w+", str(leaf)))

    return any(parts(arguments) == parts(call.arguments) for call in play.playback.pending())


def _is_quoted(name: str, command: str, value: str) -> bool:
    """Tell whether each changed value in a command is quoted in a way that is certain."""
    language = quoting.language_of(name, command)
    if "$(x)" not in command and "\\$(x)" not in command:
        return True
    escaped = {
        "sql": [(value + _HOSTILE).replace("'", "''")],
        "shell": [shlex.quote(value + _HOSTILE)[1:-1], (value + _HOSTILE).replace("'", "'\\''")],
    }.get(language, [])
    for form in escaped:
        command = command.replace(form, "\0")
    places = list(positions(command, "\0"))
    certain = all(quoting.quoting_at(language, command, at) == "single" for at in places)
    return certain and "(x)" not in command
