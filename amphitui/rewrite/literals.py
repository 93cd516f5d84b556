"""Says whether a value with no source may stay in the code, or took judgement.

One recording cannot prove that a value is constant. So a literal needs a reason: the agent was told
it, it is a tool's setting, it is ordinary wording, or it stayed the same while the data changed.
"""

import re
from collections.abc import Iterable

from amphitui.rewrite import views, words
from amphitui.rewrite.deeds import ASK, leaves
from amphitui.rewrite.derive import HOLE, Rest
from amphitui.rewrite.scope import Scope
from amphitui.rewrite.told import Told

CHOSEN = "the model chose it"

_DATE = re.compile(r"\d{4}-?\d\d-?\d\d|(?<!\d)20\d\d-\d\d")
_LOOSE_NUMBER = re.compile(r"(?<![\w.:/-])(?<!-\w )\d+(?:\.\d+)?(?![\w>]|\.\d|:)")
_KNOB = re.compile(r"\w*(page|limit|size|offset|count|max|version)\w*=\d+", re.I)
_PLACE = re.compile(r"(?:/|\b(?:page|offset)=(?![01]\b))(\d+)(?=$|[/?&])")
_PLACES = frozenset(["page", "offset", "start", "skip"])
_VENUES = frozenset(["bucket", "channel", "collection", "database", "repo", "sheet"])
_ORDINARY = words.roots(" ".join(words.GRAMMAR | words.COURTESY))
_VERDICTS = words.roots(" ".join(words.VERDICTS))
_AMOUNTS = "amount count number quantity total"
_FREE_WORDS = 4


def objection(rest: Rest, told: Told, unread: bool, reading: bool) -> str:
    """Give the reason that a value cannot stay, or "" if it can.

    `unread` says that nothing accounts for what was read last; `reading`, that the call only reads.
    """
    want, value, scope = rest.want, rest.value, rest.scope
    if want.schema.get("default", ...) == value:
        return ""
    if "⟦secret:" in str(value):
        return "it holds a secret"
    text = str(value).replace(HOLE, " ")
    known = f"{told.fixed}\n{told.descriptions.get(want.tool, '')}"
    if any(date not in known for date in _DATE.findall(text)):
        return "the model chose a date"
    if not scope.evidence and not told.passed:
        return ""  # nothing that it could depend on ever changes
    options = want.schema.get("enum", ())
    offered = sum(words.holds(told.text.lower(), str(each).lower()) for each in options)
    if (
        words.is_option(text, told.text) and not (reading and text in told.all_read)
    ) or offered > 1:
        return "the model chose it from the task's options"
    if scope.evidence and not reading and (words.roots(text) - words.roots(known)) & _VERDICTS:
        return "it is the model's verdict on the data"
    if _confirmed(scope):
        return ""
    if not isinstance(value, str):
        return _to_value(rest, known, told, unread, reading)
    if not rest.holes and words.holds(told.fixed.lower(), text.strip().lower()):
        return ""
    is_file = rest.holes and re.fullmatch(r"\S*\.[a-z]{2,4}", value) and "@" not in value
    is_venue = want.is_a(_VENUES) and not (told.composing or words.akin(want.name, told.fixed))
    if want.is_a(words.PLUMBING) or is_file or is_venue or (reading and options and not unread):
        return _to_address(rest, text, known, told, unread and not reading)
    return _to_prose(rest, text, known, told, unread)


def _to_value(rest: Rest, known: str, told: Told, unread: bool, reading: bool) -> str:
    want, value, turns = rest.want, rest.value, len(rest.scope.cases)
    if want.is_a(words.KNOBS):
        place = want.is_a(_PLACES) and not want.is_a(frozenset(["per", "size"]))
        return "the model chose where to read" * (place and value not in (0, 1, None))
    if value is None:
        return ""
    if isinstance(value, bool):
        settled = told.names(want.name) or not rest.scope.evidence or (reading and not unread)
        return "" if settled or turns > 2 else "the model decided it"
    if words.is_number(value) and words.holds(known, str(value).removesuffix(".0")):
        return ""
    usual = value in (0, 1, [], {}) or (isinstance(value, int) and turns > 1)
    # A field with that very value may be its source, although their names do not say so.
    equal = [term for term in views.fields(rest.scope) if term.values == (value,) * turns]
    usual = usual and not any(value not in (0, 1) or words.akin(t.hint, _AMOUNTS) for t in equal)
    counted = re.search(r"\b(how many|count|number of|total|sum|share|split)\b", told.fixed, re.I)
    return "" if usual and not (unread or counted or told.composing) else "the model worked it out"


def _to_address(rest: Rest, text: str, known: str, told: Told, unread: bool) -> str:
    """A path, a pattern or a command is the agent's know-how, unless data has got into it."""
    is_program = rest.want.is_a(frozenset(["command", "cmd", "sql", "method", "script"]))
    pieces = re.findall(r"""[^\s/\\=?&|;'"<>*]+""", text)[is_program:]
    pieces = [each for each in pieces if not words.holds(known.lower(), each.lower())]
    data = _data(rest.scope)
    # Around a value of the run's own, plain words are a route that the agent has looked up.
    particular = [each for each in pieces if not (rest.holes and words.is_plain(each))]
    if any(each.lower() in data and not words.is_weak(each) for each in particular):
        return "the model picked a part of it from the data"
    numbers = _LOOSE_NUMBER.findall(_KNOB.sub("", text)) + _PLACE.findall(text)
    if any(not words.holds(known, each) for each in numbers):
        return "the model worked out a number in it"
    if phrases := re.findall(r"""(?:echo|printf|-m)\s+["']([^"']*)|<<(.*)""", text, re.S):
        return _to_prose(rest, " ".join(map("".join, phrases)), known, told, unread)
    is_pattern = rest.want.is_a(frozenset(["glob", "pattern", "regex"]))
    if not (is_program or is_pattern) and any(re.fullmatch("[A-Z]{2,4}", each) for each in pieces):
        return "the model knew a code for it"
    return "the model chose it from the data" * bool(unread and pieces and told.composing)


def _to_prose(rest: Rest, text: str, known: str, told: Told, unread: bool) -> str:
    want, scope = rest.want, rest.scope
    if any(not words.holds(known, each) for each in words.NUMBER.findall(text.replace("-", " "))):
        return "the model worked out a number in it"
    if rest.holes and any(words.is_option(w, told.text) for w in words.stems(text) - words.GRAMMAR):
        return "the model chose it from the task's options"
    sentence = rest.holes or want.is_a(words.PROSE)
    if len(scope.cases) > 1 and rest.holes:
        return ""
    labels = " ".join([*_keys(scope), *told.descriptions, want.name, known, told.asked])
    own = words.roots(text) - words.roots(labels) - (_ORDINARY if sentence else words.GRAMMAR)
    if own & words.roots(" ".join(_data(scope))[:200_000]):
        return "the model composed it from the data"
    if want.tool == ASK or not (own or (unread and told.composing)):
        return ""
    if not sentence:
        return CHOSEN
    if scope.evidence:
        return "the model composed it" * (len(scope.cases) == 1 or told.composing)
    # Before anything is read, a few words of its own can hardly be about the data.
    named = own & words.roots(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+", text)))
    return "the model composed it" * bool(told.composing or named or len(own) > _FREE_WORDS)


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
