"""What the agent was told, as opposed to what it found out."""

import functools
import re
from dataclasses import dataclass, field
from typing import Any

from amphitui.rewrite import words
from amphitui.rewrite.scope import Variable


@dataclass(frozen=True)
class Want:
    """The argument that a value is wanted for."""

    tool: str
    name: str
    schema: dict[str, Any] = field(default_factory=dict)
    as_json: bool = False
    """Whether it goes into `json.dumps`, which takes no object of the user's."""

    def is_a(self, names: frozenset[str]) -> bool:
        return bool(words.stems(self.name) & names)


@dataclass
class Told:
    tasks: str = ""
    """Every run's task, whole."""
    wording: str = ""
    """The tasks without the parts that may change."""
    instructions: str = ""
    descriptions: dict[str, str] = field(default_factory=dict)
    schemas: dict[str, dict[str, Any]] = field(default_factory=dict)
    passed: frozenset[Variable] = frozenset()
    """The parts of the task that some call has in its arguments."""

    contested: frozenset[Variable] = frozenset()
    """The parts that are one digit, and that several unlike arguments are equal to."""

    asked: str = ""
    """What the agent asked people, whose words it may use again with their answers."""
    all_read: frozenset[str] = frozenset()
    """Options such as "tea or coffee", where a run looked up both rather than choose."""

    @functools.cached_property
    def text(self) -> str:
        return f"{self.tasks}\n{self.instructions}"

    @functools.cached_property
    def fixed(self) -> str:
        return f"{self.wording}\n{self.instructions}"

    @functools.cached_property
    def composing(self) -> bool:
        return bool(words.COMPOSING.search(self.fixed))

    def names(self, hint: str) -> bool:
        """Tell whether the task speaks of a field, as "unpaid" does of `paid`."""
        own = words.roots(hint) - words.GRAMMAR
        spoken = words.roots(self.text)
        return any({word, f"un{word}", f"in{word}", f"non{word}"} & spoken for word in own)

    def says(self, text: str) -> bool:
        """Tell whether the task has one of a text's words, as it is spelled."""
        own = set(re.findall(r"[^\W\d_]+", text.lower())) - words.GRAMMAR
        return any(words.holds(self.text.lower(), word) for word in own)

    def means_several(self, hint: str) -> bool:
        """Tell whether the task is about each of some things, and not about one of them."""
        nouns = words.stems(hint) | {"file", "item", "row", "line"}
        said = self.text.lower()
        return bool(words.PLURAL.search(self.tasks)) or any(
            words.holds(said, f"{n}s") for n in nouns
        )

    def want(self, tool: str, name: str) -> Want:
        schema = self.schemas.get(tool, {})
        own = schema.get("properties", {}).get(name)
        own = own if isinstance(own, dict) else {}
        shared = {"$defs": schema["$defs"]} if "$ref" in str(own) and "$defs" in schema else {}
        return Want(tool, name, own | shared)
