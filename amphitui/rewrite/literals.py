"""Says whether a value with no source may stay in the code, or took judgement.

One recording cannot prove that a value is constant. So a literal needs a reason: the agent was told
it, it is a tool's setting, it is ordinary wording, or it stayed the same while the data changed.
"""

import re
from collections.abc import Iterable

from amphitui.rewrite import words
from amphitui.rewrite.deeds import ASK, leaves
from amphitui.rewrite.derive import Rest
from amphitui.rewrite.scope import Scope
from amphitui.rewrite.told import Told

_DATE = re.compile(r"\d{4}-?\d\d-?\d\d|(?<!\d)20\d\d-\d\d")
_LOOSE_NUMBER = re.compile(r"(?<![\w.:/-])(?<!-\w )\d+(?:\.\d+)?(?![\w>]|\.\d|:)")
_KNOB = re.compile(r"\w*(page|limit|size|offset|count|max|version)\w*=\d+", re.I)
_FREE_WORDS = 3
"""How many words of its own a sentence around some data may have, and still be mere wording."""


def objection(rest: Rest, told: Told, unread: bool, reading: bool) -> str:
    """Give the reason that a value cannot stay, or "" if it can.

    `unread` says that nothing accounts for what was read last; `reading`, that the call only reads.
    """
    want, value, scope = rest.want, rest.value, rest.scope
    if "default" in want.schema and want.schema["default"] == value:
        return ""
    if "⟦secret:" in str(value):
        return "it holds a secret"
    text = str(value).replace("\0", " ")
    known = f"{told.fixed}\n{told.descriptions.get(want.tool, '')}"
    if any(date not in known for date in _DATE.findall(text)):
        return "the model chose a date"
    if not scope.evidence and not told.passed:
        return ""  # nothing that it could depend on ever changes
    options = want.schema.get("enum", ())
    offered = sum(words.holds(told.text.lower(), str(each).lower()) for each in options)
    if words.is_option(text, told.text) or offered > 1:
        return "the model chose it from the task's options"
    if _confirmed(scope):
        return ""
    if isinstance(value, str):
        return _to_text(rest, text, known, told, unread, reading)
    if want.is_a(words.KNOBS) or value is None or (value in ([], {}) and not unread):
        later = want.is_a(frozenset(["page", "offset", "start", "skip"])) and value not in (
            0,
            1,
            None,
        )
        return "the model chose where to read" * (
            later and not want.is_a(frozenset(["per", "size"]))
        )
    if isinstance(value, bool):
        settled = told.names(want.name) or not scope.evidence or (reading and not unread)
        return "" if settled or len(scope.cases) > 2 else "the model decided it"
    if words.is_number(value) and words.holds(known, f"{value:g}"):
        return ""
    return "the model worked it out"


def _to_text(rest: Rest, text: str, known: str, told: Told, unread: bool, reading: bool) -> str:
    want, scope, lower = rest.want, rest.scope, known.lower()
    if not rest.holes and words.holds(told.fixed.lower(), text.strip().lower()):
        return ""
    data = _data(scope)
    if want.is_a(words.PLUMBING) or (reading and want.tool != ASK and not want.is_a(words.PROSE)):
        pieces = re.findall(r"""[^\s/\\=?&|;'"<>*]+""", text)
        pieces = [each for each in pieces if not words.holds(lower, each.lower())]
        copied = [each for each in pieces[bool(want.name == "command") :] if each.lower() in data]
        if any(not words.is_weak(each) for each in copied):
            return "the model picked a part of it from the data"
        numbers = _LOOSE_NUMBER.findall(_KNOB.sub("", text)) + re.findall(
            r"(?<=/)\d+(?=$|[/?])", text
        )
        numbers += re.findall(r"\b(?:page|offset)=(?![01]\b)(\d+)", text)
        if any(not words.holds(known, each) for each in numbers):
            return "the model worked out a number in it"
        phrases = re.findall(r"""(?:echo|printf|-m)\s+["']([^"']*)|<<(.*)""", text, re.S)
        if phrases:
            return _to_prose(rest, " ".join(map("".join, phrases)), known, told, unread, data)
        searched = want.is_a(frozenset(["query", "q", "search", "term"])) and not want.is_a(
            words.PLUMBING
        )
        chosen = not reading and unread and pieces and told.composing
        return "the model chose it from the data" * bool(
            chosen or (searched and pieces and scope.evidence)
        )
    return _to_prose(rest, text, known, told, unread, data)


def _to_prose(rest: Rest, text: str, known: str, told: Told, unread: bool, data: set[str]) -> str:
    want, scope = rest.want, rest.scope
    if any(not words.holds(known, each) for each in words.NUMBER.findall(text.replace("-", " "))):
        return "the model worked out a number in it"
    labels = " ".join([*_keys(scope), *told.descriptions, want.name, known])
    ordinary = words.GRAMMAR | words.COURTESY
    own = words.roots(text) - words.roots(labels) - {words.root(words.stem(w)) for w in ordinary}
    if any(words.is_option(word, told.text) for word in words.stems(text) - ordinary):
        return "the model chose it from the task's options"
    if len(scope.cases) > 1 and rest.holes:
        return ""
    if own & words.roots(" ".join(data)[:200_000]):
        return "the model composed it from the data"
    if want.tool == ASK or not (own or (unread and told.composing)):
        return ""
    sentence = rest.holes or want.is_a(words.PROSE)
    if told.composing or unread or (scope.evidence and not sentence):
        return "the model composed it"
    named = re.findall(r"(?<=[a-z,] )[A-Z]\w+", text)
    free = _FREE_WORDS * (1 if scope.evidence else 2)
    fits = len(own) <= free and not own & words.roots(" ".join(named))
    return "" if fits or (len(scope.cases) > 1 and sentence) else "the model composed it"


def _confirmed(scope: Scope) -> bool:
    """Tell whether it was the same in two runs, although what it could depend on was not."""
    given = [v for v in scope.variables if v.source in ("task", "result", "answer", "item")]
    given = [v for v in given if v.evidence] or given
    seen = {case.run: repr([case.values[v.name] for v in given]) for case in scope.cases}
    return len(set(seen.values())) > 1


def _leaves(scope: Scope) -> Iterable[tuple[str, object]]:
    cases = scope.cases[:20]
    return (leaf for v in scope.evidence for case in cases for leaf in leaves(case.values[v.name]))


def _keys(scope: Scope) -> set[str]:
    return {key for key, _ in _leaves(scope)}


def _data(scope: Scope) -> set[str]:
    texts = {str(value).lower() for _, value in _leaves(scope) if value is not None}
    return {piece for text in texts for piece in re.findall(r"[\w.@-]*\w", text)}
