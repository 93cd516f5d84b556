"""Which item of a list a call is about, going by the values that its arguments mention."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from amphitui.rewrite import words
from amphitui.rewrite.deeds import Deed, leaves

_PIECE = re.compile(r"[^\s,;:|=\"'()]+")


class Marks:
    """The values by which each row can be recognised."""

    def __init__(self, rows: list[Any]) -> None:
        self.count = len(rows)
        self._rows: dict[str, set[int]] = defaultdict(set)
        self._keys: dict[str, set[str]] = defaultdict(set)
        self._by_token: dict[str, list[str]] = defaultdict(list)
        for row, value in enumerate(rows):
            self.add(row, value)
        shared = (self._keys[mark] for mark, own in self._rows.items() if len(own) > 1)
        self._categories = set[str]().union(*shared) - {"", "part"}

    def add(self, row: int, value: Any, learned: bool = False) -> None:
        """`learned` marks come from a call's result, where only distinctive values count."""
        for key, mark in _marks(value):
            if not (learned and not key and (words.is_weak(mark) or words.is_plain(mark))):
                if mark not in self._rows:
                    tokens = words.TOKEN.findall(mark[:200])[: -1 if len(mark) > 200 else None]
                    rarest = min(tokens or [""], key=lambda token: len(self._by_token[token]))
                    self._by_token[rarest].append(mark)
                self._rows[mark].add(row)
                self._keys[mark].add(key)

    def owners(self, deed: Deed, known: frozenset[str] = frozenset()) -> set[int]:
        """Give the rows that a call may be about: none if it is about several, or about none.

        `known` are values that the call could have had without the list.
        """
        votes = [
            self._about(f"{deed.tool} {key}", _text(value), known)
            for key, value in leaves({k: _whole(v) for k, v in deed.arguments.items()})
        ]
        votes = [vote for vote in votes if vote]
        agreed = set.intersection(*votes) if votes else set()
        return agreed if self.count == 1 or len(agreed) < self.count else set()

    def about(self, value: Any) -> set[int]:
        """Give the rows that a value may have been made from."""
        votes = (self._about(f"- {key}", _text(leaf), frozenset()) for key, leaf in leaves(value))
        found = [vote for vote in votes if vote]
        return set.intersection(*found) if found else set()

    def _about(self, name: str, text: str, known: frozenset[str]) -> set[int]:
        """The longest marks claim their places first, so that a part of one counts for nothing."""
        tokens = {"", *words.TOKEN.findall(text)}
        marks = (mark for token in tokens for mark in self._by_token.get(token, ()))
        taken = bytearray(len(text))
        for each in known:
            for at in words.places(each, text):
                taken[at : at + len(each)] = b"\1" * len(each)
        rows: set[int] | None = None
        for mark in sorted(marks, key=lambda mark: (-len(mark), mark)):
            for at in words.places(mark, text):
                if 0 in taken[at : at + len(mark)] and self._counts(mark, name, text, at):
                    taken[at : at + len(mark)] = b"\1" * len(mark)
                    rows = self._rows[mark] if rows is None else rows & self._rows[mark]
                    if not rows:
                        return set()
        return rows or set()

    def _counts(self, mark: str, name: str, text: str, at: int) -> bool:
        if not words.is_weak(mark):
            # A word such as a status or a currency turns up in sentences about the whole list too.
            category = mark.isalpha() and self._keys[mark] <= self._categories
            return not category or " " not in text
        knob = words.stems(name.partition(" ")[2]) & words.KNOBS
        apart = text == mark or text[at - 1 : at] in ("/", "#", "=") or not mark.isalpha()
        named = (
            not k or words.stems(k) & words.IDS or words.akin(k, name) for k in self._keys[mark]
        )
        return apart and not knob and any(named)


def mentions(deeds: tuple[Deed, ...] | list[Deed], value: Any) -> bool:
    """Tell whether any of the calls has a distinctive part of a value in its arguments."""
    told = "\n".join(_text(leaf) for deed in deeds for _, leaf in leaves(deed.arguments))
    return any(not words.is_weak(mark) and words.holds(told, mark) for _, mark in _marks(value))


def _whole(value: Any) -> Any:
    # A list that names several items is about all of them, not about each.
    return " ".join(map(_text, value)) if isinstance(value, list) and len(value) > 1 else value


def _text(value: Any) -> str:
    return "" if value is None or isinstance(value, bool) else str(value).lower()


def _marks(value: Any) -> Iterator[tuple[str, str]]:
    for key, leaf in leaves(value):
        text = re.sub(r"^ *\d+\t", "", _text(leaf), flags=re.M).strip()
        if not text:
            continue
        yield key, text
        pieces = _PIECE.findall(text[:2000]) if not key or len(text) < 60 else []
        if len(pieces) > 1:
            yield from ((key or "part", piece) for piece in pieces if piece not in words.GRAMMAR)
            yield from ((key, text.replace(" ", mark)) for mark in ("-", "_", "%20", "+"))
        for path in map(PurePath, [text, *pieces] if len(text) < 300 else ()):
            if path.suffix[1:2].isalpha() or len(path.parts) > 1:
                yield from ((key, part) for part in (path.name, path.stem) if part)
