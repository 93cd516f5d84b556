"""The workflow as a tree of statements, and the removal of those that nothing needs.

The planner writes down every read and every view of a result. What stays is what has an effect,
and whatever that uses, so a dead end disappears together with any judgement that led to it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Table, Variable, names_in, substitute
from amphitui.rewrite.strings import literal


@dataclass(eq=False)
class Line:
    code: str
    target: str = ""
    """The name that takes its value."""
    serves: str = ""
    """A name that it changes or guards, so that it stays as long as that does."""
    effect: bool = False
    inline: bool = False
    """Whether its value should be written in place, if it is used only once."""
    parts: list[Part] = field(default_factory=list)
    comment: str = ""
    tool: str = ""
    answers: list[tuple[int, Any]] | None = None
    """For a judgement: each run's number and what the agent decided there, in order."""


@dataclass(eq=False)
class Block:
    head: str | Table = ""
    """`if ...`, `while ...`, a table to loop over, or nothing for a mere group."""
    body: list["Statement"] = field(default_factory=list)
    orelse: list["Statement"] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)


Statement = Line | Block


def let(variable: Variable, code: str, inline: bool = False) -> Line:
    return Line(code, variable.name, inline=inline)


def guard(unless: str, message: str, what: str, serves: str = "") -> Block:
    """Give way to the agent when something that every recording showed does not hold."""
    stop = Line(f"raise Unforeseen({literal(message)})", serves=serves, effect=not serves)
    return Block(f"if {unless}", [stop], parts=[Part("checked", what, "else the agent takes over")])


def walk(statements: list[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        if isinstance(statement, Block):
            yield from walk(statement.body + statement.orelse)


def lines(statements: list[Statement]) -> list[Line]:
    return [each for each in walk(statements) if isinstance(each, Line)]


def judges(statements: list[Statement]) -> bool:
    return any(line.answers is not None for line in lines(statements))


def used(statements: list[Statement]) -> Counter[str]:
    """Count the statements that use each name."""
    found: Counter[str] = Counter()
    for statement in statements:
        if isinstance(statement, Line):
            found.update(names_in(statement.code))
            continue
        inner = used(statement.body + statement.orelse)
        head = statement.head
        head = head.clause(inner) if isinstance(head, Table) else head
        found.update(inner)
        found.update(names_in(re.sub(r"^(if|while|for .*? in) ", "", head)))
    return found


def needed(statements: list[Statement]) -> list[Statement]:
    """Give a copy of the tree without what has no effect and no use."""
    live: set[str] = set()
    while True:
        kept = _kept(statements, live)
        now = set(used(kept))
        if now <= live:
            return kept
        live |= now


def _kept(statements: list[Statement], live: set[str]) -> list[Statement]:
    kept: list[Statement] = []
    for each in statements:
        if isinstance(each, Line):
            kept += [each] * (each.effect or each.target in live or each.serves in live)
        elif not each.head:
            kept += _kept(each.body, live)
        elif any(sides := (_kept(each.body, live), _kept(each.orelse, live))):
            kept.append(Block(each.head, *sides, each.parts))
    return kept


def inlined(statements: list[Statement], uses: Counter[str]) -> list[Statement]:
    """Fold each passing value into the next line, if that is the only one to use it."""
    merged: list[Statement] = []
    for each in statements:
        last = merged[-1] if merged else None
        if isinstance(each, Block):
            each.body, each.orelse = inlined(each.body, uses), inlined(each.orelse, uses)
        elif isinstance(last, Line) and _fits_into(last, each, uses):
            each.code = substitute(each.code, {last.target: last.code})
            merged.pop()
        merged.append(each)
    return merged


def _fits_into(line: Line, other: Line, uses: Counter[str]) -> bool:
    once = uses[line.target] == other.code.count(line.target) == 1
    return line.inline and once and 'f"' not in other.code
