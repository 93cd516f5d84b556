"""What the parts of the planner share while a workflow is being written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from amphitui.rewrite.deeds import Deed
from amphitui.rewrite.scope import Scope, Variable, names_in
from amphitui.rewrite.statements import Block, Statement
from amphitui.rewrite.told import Told


class Stop(NamedTuple):
    """A place where a block branches or ends, at which more can be written afterwards."""

    group: Block
    scope: Scope
    is_end: bool


class Step(NamedTuple):
    """Some statements, and the scope after them."""

    statements: list[Statement]
    scope: Scope


class Plan(NamedTuple):
    statements: list[Statement]
    stops: list[Stop]


@dataclass
class Draft:
    told: Told
    plan: Callable[["Draft", Scope], Plan]
    """Writes a block; loops call it for their bodies."""
    background: dict[str, str] = field(default_factory=dict)
    """What every judgement is told, as source text by name."""
    consumed: set[str] = field(default_factory=set)
    """The variables that some argument, loop or condition has been traced to."""
    guessed: set[Variable] = field(default_factory=set)
    """The results of reads that the task gave no reason for, which may have been dead ends."""
    explained: bool = False
    """Whether some condition has been found, which may be the one that the task states."""
    reordered: bool = False
    """Whether a loop goes through its list in another order than the agent did."""
    waited: list[Deed] = field(default_factory=list)
    """The agent's pauses between polls, for which the workflow has its own."""

    def consume(self, code: str) -> None:
        self.consumed |= names_in(code)

    def unread(self, scope: Scope) -> bool:
        """Tell whether nothing accounts for what the agent read last."""
        return any(variable.name not in self.consumed for variable in scope.evidence[-1:])
