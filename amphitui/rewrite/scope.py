"""A place in the workflow being written: the variables there, and each time that a run passed it.

A `Case` is one such passing: a run, or one turn of a loop in a run. An expression is accepted only
if it gives the recorded value in every case, so more runs and more turns mean fewer coincidences.
Expressions are Python source in which recorded text appears only as string literals.
"""

import ast
import csv
import functools
import itertools
import json
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from types import CodeType
from typing import Any, Literal
from urllib.parse import quote, quote_plus

from amphitui.rewrite import reading
from amphitui.rewrite.deeds import Deed

Source = Literal[
    "counter", "task", "item", "answer", "result", "judged", "worked", "setting", "secret"
]
"""Where a variable's value is from. Of two equal values, the earlier source is believed."""

READERS = "brief", "file_text", "in_quotes", "is_yes", "lines_of", "only", "parse_task", "value_of"
NAMES: dict[str, Any] = {
    **{name: getattr(reading, name) for name in READERS},
    "csv": csv,
    "json": json,
    "re": re,
    "shlex": shlex,
    "Path": Path,
    "fmean": fmean,
    "quote": quote,
    "quote_plus": quote_plus,
}
PLACEHOLDER = re.compile(r"\b_v\d+_")
"""Starts each variable's name until the workflow is complete, and real names can be given."""

MOST_TURNS = 20_000
"""A table with more rows than this, over all the cases, is passed over."""

_numbers = itertools.count()


@dataclass(frozen=True, eq=False)
class Variable:
    hint: str
    """What to call it, once it is known which variables stay."""
    source: Source
    about: str
    evidence: bool = False
    """Whether a judgement should be shown it."""
    listing: bool = False
    """Whether it is text with an item on each line, even when there is only one."""
    lined: bool = False
    """Whether it is the text of a file or a command, which may have more lines the next time."""
    near: tuple[str, str] = ("", "")
    """For a part of the task, the words before and after it."""
    number: int = field(default_factory=_numbers.__next__)

    @functools.cached_property
    def name(self) -> str:
        parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.hint).lower()
        spelled = "_".join(re.findall(r"[a-z][a-z0-9]*", parted)[-3:])[:24].rstrip("_")
        return f"_v{self.number}_{spelled or 'value'}"


@dataclass(frozen=True)
class Term:
    """An expression, and its value in each case."""

    code: str
    values: tuple[Any, ...]
    variable: Variable
    hint: str
    cost: int = 0
    """How far-fetched it is: 0 for a field, more for each thing done to one."""

    def then(self, form: str, cost: int = 0, hint: str = "") -> "Term | None":
        """Apply a form in which `_` stands for this term, unless that fails in some case."""
        function = _function(form)
        try:
            values = tuple(map(function, self.values))
        except Exception:
            return None
        code = substitute(form, {"_": self.code})
        return Term(code, values, self.variable, hint or self.hint, self.cost + cost)

    @property
    def varies(self) -> bool:
        return any(value != self.values[0] for value in self.values)


@dataclass(frozen=True)
class Table:
    """Lists of one length, and the variable that takes each one's items."""

    columns: tuple[tuple[Variable, str], ...]
    hint: str
    kind: Literal["list", "listing", "text", "mapping"] = "list"
    cost: int = 0

    @property
    def variables(self) -> list[Variable]:
        return [variable for variable, _ in self.columns]

    @property
    def lists(self) -> list[str]:
        """Each column as something that can be indexed."""
        return [f"list({code})" if self.kind == "mapping" else code for _, code in self.columns]

    def clause(self, used: Iterable[str]) -> str:
        """Write `for ... in ...`, with only the columns that are used."""
        used = set(used)
        columns = [each for each in self.columns if each[0].name in used] or [self.columns[0]]
        names, codes = ", ".join(v.name for v, _ in columns), [code for _, code in columns]
        if len(columns) == 1:
            return f"for {names if names in used else '_'} in {codes[0]}"
        if self.kind == "mapping":
            return f"for {names} in {codes[0]}.items()"
        return f"for {names} in zip({', '.join(codes)}, strict=True)"

    def each(self, code: str, condition: str = "") -> str:
        """Write the inside of a comprehension."""
        clause = self.clause(names_in(code) | names_in(condition or "0"))
        return f"{code} {clause}" + f" if {condition}" * bool(condition)


@dataclass(frozen=True)
class Case:
    run: int
    values: dict[str, Any]
    deeds: tuple[Deed, ...] = ()
    """What the agent went on to do, and the workflow has yet to."""
    path: tuple[int, ...] = ()
    """The run, then the turn of each loop around."""


@dataclass(frozen=True)
class Scope:
    cases: tuple[Case, ...]
    variables: tuple[Variable, ...] = ()
    tables: tuple[Table, ...] = ()
    """What earlier loops went through, and got."""
    outcome: Variable | None = None
    """The result of the latest change to the world."""
    worked: bool = False
    """Whether this branch, or this turn of a loop, has made any call."""
    entered: frozenset[str] = frozenset()
    """The lists that the loops around this place go through."""

    def bind(self, variable: Variable, values: Iterable[Any], offered: bool = True) -> "Scope":
        cases = tuple(
            replace(case, values={**case.values, variable.name: value})
            for case, value in zip(self.cases, values, strict=True)
        )
        return replace(self, cases=cases, variables=self.variables + (variable,) * offered)

    def term(self, variable: Variable) -> Term:
        values = tuple(case.values[variable.name] for case in self.cases)
        return Term(variable.name, values, variable, variable.hint)

    def evaluate(self, code: str) -> tuple[Any, ...] | None:
        try:
            return tuple(eval(_compiled(code), NAMES | case.values) for case in self.cases)
        except Exception:
            return None

    def where(self, flags: Iterable[object]) -> "Scope":
        return replace(self, cases=tuple(itertools.compress(self.cases, flags)))

    def doing(self, deeds: Iterable[Sequence[Deed]]) -> "Scope":
        pairs = zip(self.cases, deeds, strict=True)
        return replace(self, cases=tuple(replace(case, deeds=tuple(d)) for case, d in pairs))

    def repeated(self, times: Iterable[Sequence[object]]) -> "Scope":
        """Give a case for each of the times that each case went round a `while` loop."""
        pairs = zip(self.cases, times, strict=True)
        cases = (
            Case(c.run, c.values, (), (*c.path, n)) for c, own in pairs for n in range(len(own))
        )
        return replace(self, cases=tuple(cases))

    def entering(self, table: Table) -> "Scope":
        return replace(self, entered=self.entered | {code for _, code in table.columns})

    def inside(self, table: Table) -> "Scope":
        """Give the scope of a loop's body, with a case for each row in each case."""
        names = [variable.name for variable, _ in table.columns]
        none: tuple[Any, ...] = ([],) * len(self.cases)
        columns = [self.evaluate(f"list({code})") or none for _, code in table.columns]
        if sum(map(len, columns[0])) > MOST_TURNS:
            columns = [none] * len(columns)
        cases = tuple(
            Case(case.run, case.values | dict(zip(names, row, strict=True)), (), (*case.path, at))
            for case, *lists in zip(self.cases, *columns, strict=True)
            for at, row in enumerate(zip(*lists, strict=False))
        )
        added = tuple(variable for variable, _ in table.columns)
        others = tuple(each for each in self.tables if each is not table)
        variables = (*(each for each in self.variables if each not in added), *added)
        return Scope(cases, variables, others, entered=self.entering(table).entered)

    def gather(self, inner: "Scope", values: Iterable[Any]) -> list[list[Any]]:
        """Sort a value from each case of a loop's body into a list for each case here."""
        lists: dict[tuple[int, ...], list[Any]] = {case.path: [] for case in self.cases}
        for case, value in zip(inner.cases, values, strict=True):
            lists[case.path[:-1]].append(value)
        return list(lists.values())

    def rows(self, inner: "Scope", table: Table) -> list[list[Any]]:
        """Give a table's rows in each case here."""
        names = [variable.name for variable, _ in table.columns]
        return self.gather(inner, ([case.values[name] for name in names] for case in inner.cases))

    @property
    def heads(self) -> list[Deed]:
        return [case.deeds[0] for case in self.cases]

    @property
    def evidence(self) -> list[Variable]:
        """What a judgement here should see: inside a loop, the item rather than its whole list."""
        return [
            variable
            for variable in self.variables
            if variable.evidence
            and not {variable.name, f"lines_of({variable.name})"} & self.entered
        ]


_LEXEME = re.compile(r"""f?"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+""", re.DOTALL)


def substitute(code: str, codes: dict[str, str]) -> str:
    """Put expressions in place of names, leaving the text of string literals alone."""

    def swap(found: re.Match[str]) -> str:
        if not found[0].startswith('f"'):
            return codes.get(found[0], found[0])
        return re.sub(r"\{\{|\}\}|\{[^{}]*\}", lambda hole: _in_hole(hole[0], codes), found[0])

    return _LEXEME.sub(swap, code)


def _in_hole(hole: str, codes: dict[str, str]) -> str:
    return hole if hole in ("{{", "}}") else substitute(hole, codes)


@functools.lru_cache(maxsize=4096)
def names_in(code: str) -> frozenset[str]:
    """Give the names in an expression or a simple statement."""
    nodes = ast.walk(ast.parse(code))
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name))


@functools.lru_cache(maxsize=4096)
def _compiled(code: str) -> CodeType:
    return compile(code, "<draft>", "eval")


@functools.lru_cache(maxsize=4096)
def _function(form: str) -> Any:
    return eval(f"lambda _: {form}", dict(NAMES))
