"""Walks all the recordings side by side, and plans a step, a loop or a branch at each point."""

import itertools
import re
from dataclasses import dataclass, field, replace
from typing import Any

from amphitui.rewrite import runtime
from amphitui.rewrite.recording.recorded_calls import ASK_HUMAN
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.recorded_values import fields_of, leaves, parse_json
from amphitui.rewrite.rules import pages
from amphitui.rewrite.rules.arguments import Arguments, ArgumentWriter, call_code
from amphitui.rewrite.rules.conditions import find_condition
from amphitui.rewrite.rules.guards import Usage
from amphitui.rewrite.rules.loops import Calls, calls_by_item
from amphitui.rewrite.rules.sources import HandOver, Names, Scope, Source

_DEEPEST = 8
_READ_IN_A_LOOP = "(a loop)"
"""Stands, among the unchecked variables, for the results of a loop that only reads."""


@dataclass
class Step:
    tool: str
    code: str
    arguments: Arguments
    scope: Scope
    """What is known just before it."""
    writes: bool
    variable: str
    reading: str
    """The expression for its result, in terms of `reply`."""
    acts_on_page: bool = False


@dataclass
class Block:
    """A `for`, an `if` or an `else`."""

    head: str
    body: list["Step | Block"]
    before: list[str] = field(default_factory=list)


class Planner:
    def __init__(
        self, runs: list[RecordedRun], writer: ArgumentWriter, names: Names, usage: Usage
    ) -> None:
        self._writer, self._names, self._usage = writer, names, usage
        self._page_writes = pages.writing_calls(runs)
        self._runs = runs
        self._tasks = "\n".join(str(run.task) for run in runs)

    def plan(
        self, cases: list[Calls], scope: Scope, into: list[Step | Block], depth: int = 0
    ) -> Scope:
        """Add statements until no call is left. On `HandOver`, those added so far are complete."""
        if depth > _DEEPEST:
            raise HandOver("its loops and branches are nested too deeply")
        while any(cases):
            if (rest := self._loop(cases, scope, into, depth)) is not None:
                done = (old[: len(old) - len(new)] for old, new in zip(cases, rest, strict=True))
                wrote = any(call.writes for calls in done for call in calls)
                unchecked = scope.unchecked if wrote else (*scope.unchecked, _READ_IN_A_LOOP)
                cases, scope = rest, replace(scope, unchecked=unchecked, has_gaps=True)
            elif len({calls[0].tool if calls else None for calls in cases}) == 1:
                scope = self._step([calls[0] for calls in cases], scope, into)
                cases = [calls[1:] for calls in cases]
            else:
                into += self._branch(cases, scope, depth)
                break
        return scope

    def _step(self, calls: Calls, scope: Scope, into: list[Step | Block]) -> Scope:
        first = calls[0]
        arguments = self._writer.write(first.tool, [call.arguments for call in calls], scope)
        self._usage.add(arguments.uses)
        scope = scope.with_rows(arguments.rows)
        if pages.is_action(first):
            return self._page_step(calls, arguments, scope, into)
        reading, results = _reading(calls)
        fields = list(fields_of(results[0]) or ())
        if _may_be_the_next_page(first.tool, fields, arguments, scope):
            raise HandOver(f"{first.tool} may give pages, and another run may have more or fewer")
        noun = f"{fields[0]}_data" if len(fields) == 1 else _noun(first.tool)
        name = self._names.new("answer" if first.tool == ASK_HUMAN else noun)
        code = call_code(first.tool, arguments.codes)
        into.append(Step(first.tool, code, arguments, scope, first.writes, name, reading))
        scope = replace(scope, unchecked=()) if first.writes else scope
        echoes = [{value for _, value in leaves(call.arguments)} for call in calls]
        root = Source(name, tuple(results), first.tool)
        return scope.bind("write" if first.writes else "read", root, echoes)

    def _page_step(
        self, calls: Calls, arguments: Arguments, scope: Scope, into: list[Step | Block]
    ) -> Scope:
        tool, writes = calls[0].tool, not self._page_writes.isdisjoint(calls)
        reading, results = pages.reading(calls)
        name = self._names.new("path" if "path" in reading else "title")
        code = call_code(tool, arguments.codes) + pages.title_check(calls, self._tasks)
        into.append(Step(tool, code, arguments, scope, writes, name, reading, acts_on_page=True))
        if "path" in reading:
            scope = scope.bind("write", Source(name, tuple(results), tool))
        return replace(scope, unchecked=()) if writes else scope

    def _loop(
        self, cases: list[Calls], scope: Scope, into: list[Step | Block], depth: int
    ) -> list[Calls] | None:
        """Plan a loop if the next calls go through a list. Return the calls that are left."""
        tables = [s for _, s in scope.sources() if s.is_list and any(len(v) > 1 for v in s.values)]
        for table in tables[:12]:
            groups = [calls_by_item(*each) for each in zip(table.values, cases, strict=True)]
            firsts = [[calls[0].tool for calls in each if calls] for each in groups]
            if all(len(set(tools)) == len(tools) for tools in firsts):
                continue
            places = [(case, at) for case, each in enumerate(groups) for at in range(len(each))]
            name = self._names.new(_singular(table.key))
            items = Source(name, tuple(table.values[case][at] for case, at in places), table.key)
            inner = scope.select([case for case, _ in places]).bind("item", items)
            block = Block(f"for {name} in {table.code}:", [])
            self.plan([groups[case][at] for case, at in places], inner, block.body, depth + 1)
            self._usage.add([table])
            into.append(block)
            return [calls[sum(map(len, each)) :] for calls, each in zip(cases, groups, strict=True)]
        return None

    def _branch(self, cases: list[Calls], scope: Scope, depth: int) -> list[Step | Block]:
        tool = next(calls[0].tool for calls in cases if calls)
        flags = [bool(calls) and calls[0].tool == tool for calls in cases]
        skipping = (
            self._runs[run] for run, flag in zip(scope.runs, flags, strict=True) if not flag
        )
        if any(_was_stopped_by_an_error(run, tool) for run in skipping):
            raise HandOver("a call that failed may have decided the next step")
        condition, checks = find_condition(flags, scope, self._writer.wording)
        self._usage.add(condition.uses)
        self._usage.tested.update(each.code for each in condition.uses)
        blocks = [Block(f"if {condition.code}:", [], checks), Block("else:", [])]
        for block, side in zip(blocks, (True, False), strict=True):
            chosen = [at for at, flag in enumerate(flags) if flag == side]
            self.plan([cases[at] for at in chosen], scope.select(chosen), block.body, depth + 1)
        return [block for block in blocks if block.body]


def _was_stopped_by_an_error(run: RecordedRun, tool: str) -> bool:
    """Tell whether a run ended on a failure, or tried `tool` and did not correct the call."""
    for call, following in itertools.pairwise([*run.attempts, None]):
        if call and call.error and (call.tool == tool or not following):
            tried = {value for _, value in leaves(call.arguments)}
            again = following.arguments if following and following.tool == tool else None
            if again is None or not tried <= {value for _, value in leaves(again)}:
                return True
    return False


def _may_be_the_next_page(tool: str, fields: list[Any], arguments: Arguments, scope: Scope) -> bool:
    """Tell whether a call is sent a part of its own tool's result, and gives the same fields."""
    used = {code for source in arguments.uses for code in source.parents}
    earlier = (each.sources[0] for each in scope.variables if each.name in used)
    return any(e.key == tool and list(fields_of(e.values[0]) or [None]) == fields for e in earlier)


def _reading(calls: Calls) -> tuple[str, list[Any]]:
    """Return the expression that makes a result usable, and what it gives in each case."""
    code, results = "reply.result", [call.result for call in calls]
    if calls[0].tool == ASK_HUMAN:
        return "reply", results
    if calls[0].tool == "read_file" and all(isinstance(each, str) for each in results):
        try:
            code, results = f"file_text({code})", [runtime.file_text(each) for each in results]
        except runtime.Unforeseen:
            raise HandOver("read_file did not return a whole file") from None
    if None not in (data := [parse_json(each) for each in results]):
        return f"json.loads({code})", data
    return code, results


def _noun(tool: str) -> str:
    return (
        re.sub(r"^(get|list|read|fetch|find|search|load|api_get|http_get|browser)(_|$)", "", tool)
        or "data"
    )


def _singular(name: str) -> str:
    noun = _noun(name)
    return noun[:-1] if re.search(r"[^sui]s$", noun) and not noun.endswith("ies") else "item"
