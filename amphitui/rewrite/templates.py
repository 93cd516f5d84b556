"""Lays known values over a text, one text for each case, to find what it was built from."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from amphitui.rewrite import strings, views, words
from amphitui.rewrite.deeds import Instance, parsed
from amphitui.rewrite.links import choose
from amphitui.rewrite.scope import Term
from amphitui.rewrite.strings import Hole, Piece
from amphitui.rewrite.told import Told, Want

MOST_STATES = 50_000
_FORMATS = ".2f", ",", ",.2f", ".1f", ".0f", "g"
_COUNTED = re.compile(r"(^|(?<![a-z_])(page|offset|skip|start|from|p)\w{0,6}\W)$(?<!size=)", re.I)
_CODE = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|https?://[^\s\"'<>]*\w|[A-Za-z0-9][\w.-]*\w")

Positions = tuple[int, ...]
Cut = tuple[str, list[str], list[str]]
"""A separator, each case's stretch of rows, and the text of every row."""


def holes(terms: Iterable[Term], texts: Sequence[str], want: Want) -> list[Hole]:
    """Keep the terms that stand in each case's text, in any usual format."""
    found = []
    for term in terms:
        if any(isinstance(value, bool | list | dict | Instance | None) for value in term.values):
            continue
        ways = [Hole(term)]
        if number := views.as_number(term):
            ways += [Hole(number, each) for each in _FORMATS]
            # A computed float may look short by luck, and grow a long tail the next time.
            if term.cost >= 3 and any(isinstance(value, float) for value in term.values):
                rounded = term.then("round(_, 9)")
                ways = [ways[1], *[Hole(rounded or term)], *ways[2:]]
        elif "://" in texts[0] or "?" in texts[0]:
            ways += [Hole(plus) for plus in [term.then("quote_plus(_)", 1)] if plus]
        seen = set()
        for hole in ways:
            spelled = hole.texts
            pairs = zip(texts, spelled, strict=True)
            rounds_off = hole.format in (".0f", "g") and words.is_weak(spelled[0])
            inside = all(part in text or _needs_escape(part, want) for text, part in pairs)
            if inside and any(spelled) and spelled not in seen and not rounds_off:
                seen.add(spelled)
                found.append(hole)
    return found


def fit(texts: Sequence[str], found: list[Hole], want: Want, told: Told) -> list[Piece] | None:
    """Cover the texts with holes, the longest first, and with what they all have in common."""
    start, end = (0,) * len(texts), tuple(map(len, texts))
    came: dict[Positions, tuple[Positions, Piece] | None] = {}
    pending: list[tuple[Positions, tuple[Positions, Piece] | None]] = [(start, None)]
    spelled = [(hole, hole.texts) for hole in found]
    while pending and len(came) < MOST_STATES:
        at, step = pending.pop()
        if at in came:
            continue
        came[at] = step
        if at == end:
            return _pieces(came, end)
        steps = list(_steps(texts, at, spelled, want, told))
        pending += [(after, (at, piece)) for after, piece in reversed(steps)]
    return None


def _steps(
    texts: Sequence[str],
    at: Positions,
    found: list[tuple[Hole, tuple[str, ...]]],
    want: Want,
    told: Told,
) -> Iterator[tuple[Positions, Piece]]:
    first, here = texts[0], at[0]
    reached: dict[Positions, list[tuple[Hole, Hole]]] = {}
    for hole, parts in found:
        if not first.startswith(parts[0], here) and not _needs_escape(parts[0], want):
            continue
        if hole.term.variable.source == "counter" and not _COUNTED.search(first[:here][-40:]):
            continue
        if (guarded := strings.escaped(hole, first[:here], want)) is None:
            continue
        parts = parts if guarded is hole else guarded.texts
        after = tuple(start + len(part) for start, part in zip(at, parts, strict=True))
        if all(map(str.startswith, texts, parts, at)) and all(map(words.is_edge, texts, after)):
            reached.setdefault(after, []).append((hole, guarded))
    for after in sorted(reached, key=sum, reverse=True):
        beside = re.findall(r"\w+|[$€£]$", first[max(here - 30, 0) : here])[-2:]
        beside += re.findall(r"\w+|[°€]", first[after[0] : after[0] + 20])[:1]
        terms = {hole.term.code: hole for hole, _ in reversed(reached[after])}
        equals = [hole.term for hole, _ in reached[after]]
        if best := choose(equals, want, told, " ".join(beside)):
            like = terms.get(best.code, reached[after][0][0])
            yield after, strings.escaped(like._replace(term=best), first[:here], want) or like
    tokens = [words.TOKEN.match(text, start) for text, start in zip(texts, at, strict=True)]
    if all(tokens) and len(common := {token[0] for token in tokens if token}) == 1:
        yield tuple(start + len(min(common)) for start in at), min(common)


def _needs_escape(part: str, want: Want) -> bool:
    """Tell whether a value may stand in the text in another spelling."""
    is_code = want.is_a(words.PLUMBING | {"query"})
    return is_code and len(part) < 500 and bool(re.search(r"""[ '"$`&%]|[^\x00-\x7f]""", part))


def _pieces(came: dict[Positions, tuple[Positions, Piece] | None], at: Positions) -> list[Piece]:
    steps: list[Piece] = []
    while step := came[at]:
        at = step[0]
        steps.append(step[1])
    pieces: list[Piece] = []
    for is_text, run in itertools.groupby(reversed(steps), key=lambda each: isinstance(each, str)):
        own = list(run)
        pieces += ["".join(map(str, own))] if is_text else own
    return pieces


def replacements(terms: list[Term], texts: Sequence[str]) -> Iterator[Hole]:
    """Find a text that was read, with one part of the task put in place of another."""
    parts = [t for t in terms if t.variable.source == "task" and not t.cost and _are_texts(t)]
    read = [t for t in terms if t.variable.source == "result" and not t.cost and _are_texts(t)]
    for term, (old, new) in itertools.product(read, itertools.permutations(parts[:6], 2)):
        values = tuple(map(str.replace, term.values, old.values, new.values))
        if values != term.values != old.values and all(map(str.__contains__, texts, values)):
            code = f"{term.code}.replace({old.code}, {new.code})"
            yield Hole(replace(term, code=code, values=values, cost=3))


def excerpts(terms: list[Term], texts: Sequence[str]) -> Iterator[Term]:
    """Find an id, a number or an address inside a sentence, by its shape and the word before it."""
    prose = [
        term
        for term in terms
        if term.variable.source in ("result", "answer", "item")
        and not term.cost
        and _are_texts(term)
        if parsed(term.values[0]) is None
    ]
    wanted = [
        word for word in dict.fromkeys(_CODE.findall(texts[0])) if re.search(r"\d|@|://", word)
    ]
    for term, word in itertools.product(prose, wanted[:20]):
        text = term.values[0]
        for at in itertools.islice(words.places(word, text), 1):
            label = re.search(r"[^\W\d]+[ :#=$]{1,3}$", text[max(at - 40, 0) : at])
            unit = re.match(r" ?[^\W\d]+| ?%", text[at + len(word) :])
            if "@" in word or "://" in word:
                pattern = r"https?://\S*\w" if "://" in word else r"[\w.+-]+@[\w.-]+\w"
            elif label:
                shape = r"-?\d+(?:[.,]\d+)*" if words.NUMBER.fullmatch(word) else r"[\w.-]*\w"
                pattern = f"{label[0].replace('$', '[$]')}({shape})"
            elif unit and words.NUMBER.fullmatch(word):
                pattern = rf"(-?\d+(?:[.,]\d+)*){unit[0]}"
            else:
                continue
            hint = re.sub(r"\W", "", (label or unit or ["excerpt"])[0]).lower()
            found = term.then(f"only(re.findall(r'{pattern}', _))", 1, hint)
            if found and found.values[0] == word:
                yield found


def _are_texts(term: Term) -> bool:
    return all(isinstance(value, str) for value in term.values)


def anchored(texts: Sequence[str], columns: list[list[Any]]) -> list[list[int | None]]:
    """Find each row's value in its case's text, in order. A row may be missing."""
    found: list[list[int | None]] = []
    for text, values in zip(texts, columns, strict=True):
        found.append([])
        after = 0
        for value in map(str, values):
            at = next((at + after for at in words.places(value, text[after:])), None)
            found[-1].append(at)
            after = after if at is None else at + len(value)
    return found


def cuts(texts: Sequence[str], anchors: list[list[int | None]]) -> Iterator[Cut]:
    """Propose ways to cut the texts into rows, given a place in each row."""
    starts = [[at for at in each if at is not None] for each in anchors]
    lines = [
        [text.rfind("\n", 0, at) + 1 for at in own] for text, own in zip(texts, starts, strict=True)
    ]
    by_line = all(len(set(own)) == len(own) for own in lines)
    starts = lines if by_line else starts
    for separator in ("", "\n", "\n\n") if by_line else (", ", "; ", ",", " "):
        for reach in range(12):
            cut = [
                _cut(*pair, separator, reach, by_line) for pair in zip(texts, starts, strict=True)
            ]
            if all(rows is not None for rows in cut):
                lists = [rows or [] for rows in cut]
                yield (
                    separator,
                    [separator.join(rows) for rows in lists],
                    [r for each in lists for r in each],
                )


def _cut(
    text: str, starts: list[int], separator: str, reach: int, by_line: bool
) -> list[str] | None:
    """Cut at each start. Where the last row ends is not known; `reach` counts the guesses."""
    if not starts:
        return []
    rows = [text[start:end] for start, end in itertools.pairwise(starts)]
    tail = text[starts[-1] :]
    if by_line:
        ends = [found.start() + (not separator) for found in re.finditer("\n", tail)]
        ends += [len(tail)] * bool(separator)
        ends = ends[:6] + ends[6:][-6:]
    else:
        ends = [found.end() for found in words.TOKEN.finditer(tail.partition("\n")[0])]
    if reach >= len(ends) or not all(row.endswith(separator) for row in rows):
        return None
    return [*(row.removesuffix(separator) for row in rows), tail[: ends[reach]]]
