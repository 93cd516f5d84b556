"""Answers a workflow's calls from one recording, and stops it at the first that does not fit."""

import copy
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from amphitui.browser.calls import action_of
from amphitui.rewrite.auditing.comparing import Comparer
from amphitui.rewrite.auditing.probes import Iterations
from amphitui.rewrite.auditing.recorded_site import RecordedSite
from amphitui.rewrite.auditing.stop import Stop, describe
from amphitui.rewrite.findings import Assumption
from amphitui.rewrite.recording.recorded_calls import ASK_HUMAN, RecordedCall
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.recorded_values import as_data, leaves, same

_NEAREST = 30
"""How many recorded calls are tried for a match that is not exact."""
_MAKE_FOLDER = re.compile(r"mkdir -p (?:'([^'-][^']*)'|([\w./][\w./-]*))")


@dataclass(frozen=True)
class Made:
    """A write or a question of the workflow, and its place in the recording."""

    call: RecordedCall
    index: int
    line: int
    iterations: Iterations


class Playback:
    def __init__(self, run: RecordedRun, comparer: Comparer) -> None:
        self.run = run
        self.made: list[Made] = []
        self.asked: list[tuple[RecordedCall, int]] = []
        """Every call that the workflow has made, with its line."""
        self.assumptions: list[Assumption] = []
        self.read_lines: dict[int, int] = {}
        """The line that made each recorded read, by the read's index."""
        self.failed: RecordedCall | None = None
        """The workflow's latest call, if that failed."""
        self.errors_met: set[tuple[str, str]] = set()
        self.is_for_a_draft = False
        """No draft may go on after an outage, or after a write that is in doubt."""
        self._comparer = comparer
        self._used: set[int] = set()
        self._by_tool: dict[str, list[int]] = defaultdict(list)
        self._by_arguments: dict[str, list[int]] = defaultdict(list)
        self._writes_before: list[int] = []
        worked, count = set(run.calls), 0
        self._required = [at for at, c in enumerate(run.attempts) if c.required and c in worked]
        for at, call in enumerate(run.attempts):
            self._by_tool[call.tool].append(at)
            self._by_arguments[self._key(call.tool, call.arguments)].append(at)
            self._writes_before.append(count)
            if call.required and call in worked:
                count += 1
        self._sites = {
            prefix: RecordedSite(run, prefix, comparer, self._used, self._writes_ahead)
            for prefix in {_prefix(call.tool) for call in run.attempts if call.page}
        }
        self._page_reads: dict[tuple[int, str], RecordedCall] = {}

    def pending(self) -> list[RecordedCall]:
        """List the successful calls that the workflow has not made, from where it has got to."""
        unused = [at for at in range(len(self.run.attempts)) if at not in self._used]
        unused.sort(key=lambda at: self._writes_before[at] < len(self.made))
        return [call for at in unused if (call := self.run.attempts[at]).error is None]

    def answer(self, asked: RecordedCall, line: int, iterations: Iterations) -> Any:
        """Return the recorded result, or raise the recorded error. Raises `Stop` if neither."""
        self.asked.append((asked, line))
        site = self._sites.get(_prefix(asked.tool))
        if site:
            at = site.match(asked)
        else:
            at = (
                self._missing_file(asked)
                or self._existing_folder(asked)
                or self._match(asked, line)
            )
        call = self.run.attempts[at] if isinstance(at, int) else at
        self._used.update([at] if isinstance(at, int) else [])
        self.failed = None if call.error is None else asked
        if call.error is not None:
            if self.is_for_a_draft and (call.is_in_doubt or call.is_transient):
                text = f"{describe(asked)} fails with no clear refusal, so the agent must look."
                raise Stop("gave way", text)
            self.errors_met.add((call.tool, call.general_error))
            raise RuntimeError(call.error)
        while site and site.free:
            self._assume_wording(site.free.pop(), line)
        if not isinstance(at, int):
            if site and call.change == "read":
                self._page_reads[site.at, self._key(call.tool, call.arguments)] = call
        elif call.required:
            self.made.append(Made(call, at, line, iterations))
        else:
            self.read_lines[at] = line
        return copy.deepcopy(call.result)

    def check_complete(self) -> None:
        if self.run.stopped:
            raise Stop("differs", f"it runs to its end, but the agent {self.run.stopped}.")
        if missed := [self.run.attempts[at] for at in self._required if at not in self._used]:
            more = f", nor {len(missed) - 1} more of the run's writes" if missed[1:] else ""
            stop = Stop("differs", f"it never calls {describe(missed[0])}{more}.")
            same_tool = (each.line for each in self.made if each.call.tool == missed[0].tool)
            stop.line = next(same_tool, None)
            raise stop
        for site in self._sites.values():
            for omission in site.omissions():
                raise Stop("differs", f"{omission}.")
            for call in site.skipped()[:3]:
                text = f"it leaves out {describe(call)}, which seemed only to open a page"
                self.assumptions.append(Assumption(0, text))

    def with_page_reads(self) -> RecordedRun | None:
        """Return the run with the reads that were worked out from its pages, if there were any."""
        calls = list(self.run.attempts)
        for (at, _), call in sorted(self._page_reads.items(), key=lambda each: -each[0][0]):
            calls.insert(at + 1, call)
        return replace(self.run, attempts=calls) if self._page_reads else None

    def check_order(self) -> None:
        latest = -1
        for position, later in enumerate(self.made):
            for earlier in self.made[:position] if later.index < latest else ():
                if earlier.index > later.index and not self._may_swap(earlier, later):
                    text = f"it calls {describe(earlier.call)} before {describe(later.call)}"
                    stop = Stop("differs", f"{text}. The run had them the other way round.")
                    stop.line = earlier.line
                    raise stop
            latest = max(latest, later.index)

    def summary(self) -> str:
        """Return the writes, their results and their counts as text."""
        counts = [len(self.made), *Counter(each.call.tool for each in self.made).values()]
        parts = [[each.call.arguments, each.call.result] for each in self.made]
        return " ; ".join(str(value) for _, value in leaves([counts, parts]))

    def _may_swap(self, one: Made, other: Made) -> bool:
        """Tell whether two writes are about different items of a loop, so their order is free."""
        if not (one.iterations and other.iterations) or one.iterations == other.iterations:
            return False
        if one.call.tool == other.call.tool and not one.call.page:
            # With one argument, or one in common, they may add to a queue or to a file.
            ours, theirs = one.call.arguments, other.call.arguments
            return len(ours) > 1 and not any(same(ours[n], theirs.get(n)) for n in ours)
        if one.iterations[0][0] == other.iterations[0][0]:
            pairs = zip(one.iterations, other.iterations, strict=False)
            return any(a[0] == b[0] and a[1] != b[1] for a, b in pairs)
        return self._by_tool[one.call.tool][0] < self._by_tool[other.call.tool][0]

    def _missing_file(self, asked: RecordedCall) -> RecordedCall | None:
        """`write_file` replaces no unread file, so a file that it wrote unread was not there."""
        if asked.tool != "read_file" or (path := asked.arguments.get("file_path")) is None:
            return None
        its = [at for at, c in enumerate(self.run.attempts) if c.arguments.get("file_path") == path]
        first = self.run.attempts[its[0]] if its and its[0] not in self._used else None
        is_new = first is not None and first.tool == "write_file" and first.error is None
        return replace(asked, error=f"There is no file {path}.") if is_new else None

    def _existing_folder(self, asked: RecordedCall) -> RecordedCall | None:
        """Only the first run makes the output's folder. In the others, `mkdir -p` does nothing."""
        command = str(asked.arguments.get("command"))
        found = _MAKE_FOLDER.fullmatch(command) if asked.tool == "bash" else None
        if not found or any("mkdir" in str(c.arguments.get("command")) for c in self.run.calls):
            return None
        folder = Path(self.run.cwd, asked.arguments.get("cwd") or "", found[1] or found[2])
        written = (c.arguments["file_path"] for c in self.run.calls if c.tool == "write_file")
        return (
            replace(asked, result="") if any(folder in Path(e).parents for e in written) else None
        )

    def _match(self, asked: RecordedCall, line: int) -> int:
        calls = self.run.attempts

        def available(indexes: list[int]) -> list[int]:
            """A read may be repeated. Take the call made at the nearest point of the run."""
            found = [at for at in indexes if at not in self._used or not calls[at].required]
            found = [at for at in found if at not in self._used or calls[at].error is None] or found
            return sorted(found, key=self._distance)

        if exact := available(self._by_arguments[self._key(asked.tool, asked.arguments)]):
            return exact[0]
        near = available(self._by_tool[asked.tool])[:_NEAREST]
        for at in near:
            if not self._comparer.arguments(calls[at], asked.arguments):
                return at
        differences = []
        for at in (at for at in near if calls[at].error is None):
            free: list[str] = []
            if found := self._comparer.arguments(calls[at], asked.arguments, free):
                differences.append(found)
                continue
            for name in free:
                self._assume_wording(name, line)
            return at
        raise self._no_match(asked, min(differences, key=len, default=[]))

    def _assume_wording(self, name: str, line: int) -> None:
        text = f"`{name}` is worded otherwise than in the run, with the same facts"
        self.assumptions.append(Assumption(line, text))

    def _writes_ahead(self, at: int) -> int:
        return self._writes_before[at] - len(self.made)

    def _distance(self, at: int) -> tuple[int, bool, bool, int]:
        """Of a call that failed twice, the agent acted on the later error."""
        failed = self.run.attempts[at].error is not None
        return (
            abs(self._writes_ahead(at)),
            failed,
            at in self._used,
            -at if failed or at in self._used else at,
        )

    def _no_match(self, asked: RecordedCall, differences: list[str]) -> Stop:
        nearest = f"it calls {asked.tool} with {'; '.join(differences)}." if differences else ""
        if asked.writes:
            again = any(self._comparer.arguments(e.call, asked.arguments) == [] for e in self.made)
            how = "once more than the run did" if again else "and the run did not"
            how = f"but the agent {self.run.stopped}" if self.run.stopped else how
            text = f"it calls {describe(asked)}, {how}."
            return Stop("differs", text if again else nearest or text, asked)
        text = nearest or f"it calls {describe(asked)}, and the run did not."
        kind = "answer" if asked.tool == ASK_HUMAN else "result"
        return Stop("cannot decide", f"{text} The recording has no {kind} for that.", asked)

    def _key(self, tool: str, arguments: dict[str, Any]) -> str:
        known = self.run.tools.get(tool)
        complete = known.with_defaults(arguments) if known else arguments
        return repr((tool, sorted(as_data(complete).items())))


def _prefix(tool: str) -> str:
    return tool.removesuffix(action_of(tool))
