"""Splits the task into its fixed wording and the parts that may change from run to run.

Many parts are proposed. Those that the workflow ends up not using go back into the wording, so a
task that differs in a way that nothing accounts for is never mistaken for the recorded one.
"""

import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from amphitui.rewrite import words
from amphitui.rewrite.deeds import ASK, Demonstration, leaves
from amphitui.rewrite.reading import Unforeseen, parse_task
from amphitui.rewrite.scope import Variable

LONGEST_TASK = 20_000
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|“([^”\n]+)”)(?!\w)""")
_CHUNK = re.compile(r"⟦secret:[^⟧]*⟧|[\w/~.@*](?:[\w/\\~.:@*+=&?%-]*[\w/*])?", re.ASCII)
_ARTICLE = re.compile(r"(^\w+|\b(the|all|each|every|my|our)) $", re.I)
_PATH = re.compile(r"[~.]*/|\w:\\")
_WIDE_CHUNK = re.compile(_CHUNK.pattern)


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    shape: str
    hint: str
    use: str = ""
    """The first tool and parameter that it went to."""
    contested: bool = False


class Sent(NamedTuple):
    tool: str
    parameter: str
    value: str


@dataclass
class Slot:
    variable: Variable
    values: list[Any]
    """One for each run."""
    used: bool
    """Whether some call has it in its arguments."""
    contested: bool


@dataclass
class Wording:
    pieces: list[list[str | tuple[int, str, str]]]
    """For each run: fixed text, and each slot's index, shape and text."""
    slots: list[Slot]

    @property
    def fixed(self) -> str:
        return "\n".join(" _ ".join(p for p in run if isinstance(p, str)) for run in self.pieces)

    def templates(self, names: dict[int, str]) -> list[str]:
        """Write each distinct wording, with a field for just the slots that are named."""
        return list(dict.fromkeys(_template(run, names) for run in self.pieces))


def read_wording(shown: list[Demonstration], secrets: Collection[str]) -> Wording:
    tasks = [str(each.task).strip() for each in shown]
    spans = [_spans(text, each, secrets) for text, each in zip(tasks, shown, strict=True)]
    for text, own in zip(tasks, spans, strict=True):
        for widened in _widenings(own):
            for chosen in (widened, _with_differences(text, widened, tasks)):
                if found := _shared(text, chosen, tasks):
                    return found
    # The wordings differ, so parts are paired by what they were used for.
    by_use = [{span.use: span for span in own if span.use} for own in spans]
    uses = [use for use in by_use[0] if all(use in each for each in by_use)]
    pairs = zip(tasks, by_use, strict=True)
    found = _wording([(text, [own[use] for use in uses]) for text, own in pairs])
    return found or Wording([[text] for text in tasks], [])


def _widenings(spans: list[Span]) -> Iterator[list[Span]]:
    yield spans
    yield [replace(span, shape=span.shape or "phrase") for span in spans]
    for loose in (span for span in spans if span.shape not in ("list", "number")):
        yield [replace(span, shape="text") if span is loose else span for span in spans]


def _shared(text: str, spans: list[Span], tasks: list[str]) -> Wording | None:
    """Lay one task's parts over every task."""
    names = {at: f"f{at}" for at in range(len(spans))}
    template = _template(_pieces(text, spans), names).replace(":list}", ":text}")
    runs = []
    for task in tasks:
        try:
            found = parse_task(task, template)
        except Unforeseen:
            return None
        own, at = [], 0
        for span, value, before in zip(spans, found.values(), _gaps(text, spans), strict=True):
            at = task.find(value, at + len(" ".join(before.split())))
            own.append(replace(span, start=at, end=(at := at + len(value))))
        runs.append((task, spans if task == text else own))
    return _wording(runs)


def _gaps(text: str, spans: list[Span]) -> list[str]:
    ends = [0, *(span.end for span in spans)]
    return [text[end : span.start] for end, span in zip(ends, spans, strict=False)]


def _wording(runs: list[tuple[str, list[Span]]]) -> Wording | None:
    """Make the slots, if reading each task by its own template gives back just its parts."""
    pieces = [_pieces(text, spans) for text, spans in runs]
    (first, spans), read = runs[0], []
    names = {at: f"f{at}" for at in range(len(spans))}
    for (text, own), run in zip(runs, pieces, strict=True):
        try:
            found = parse_task(text, _template(run, names))
        except Unforeseen:
            return None
        read.append([found[name] for name in names.values()])
        parts = zip(own, read[-1], strict=True)
        if any(s.shape != "list" and text[s.start : s.end] != value for s, value in parts):
            return None
    slots = []
    for span, *values in zip(spans, *read, strict=True):
        if all(isinstance(v, str) and re.fullmatch(r"-?[1-9]\d{0,17}|0", v) for v in values):
            values = [int(value) for value in values]
        before, after = first[: span.start].split()[-3:], first[span.end :].split()[:2]
        near = " ".join(before), " ".join(after)
        variable = Variable(span.hint, "task", "the task", near=near)
        slots.append(Slot(variable, values, bool(span.use), span.contested))
    return Wording(pieces, slots)


def _pieces(text: str, spans: list[Span]) -> list[str | tuple[int, str, str]]:
    pieces: list[str | tuple[int, str, str]] = []
    at = 0
    for index, span in sorted(enumerate(spans), key=lambda pair: pair[1].start):
        pieces += [text[at : span.start], (index, span.shape, text[span.start : span.end])]
        at = span.end
    return [*pieces, text[at:]]


def _template(pieces: list[str | tuple[int, str, str]], names: dict[int, str]) -> str:
    def spelled(piece: str | tuple[int, str, str]) -> str:
        if isinstance(piece, tuple) and piece[0] in names:
            return f"{{{names[piece[0]]}{':' * bool(piece[1])}{piece[1]}}}"
        text = piece if isinstance(piece, str) else piece[2]
        return text.replace("{", "{{").replace("}", "}}")

    return "".join(map(spelled, pieces))


def _with_differences(text: str, spans: list[Span], tasks: list[str]) -> list[Span]:
    """Make a part of each stretch of words that another task has other words for."""
    mine = list(re.finditer(r"\S+", text))
    for other in tasks:
        matcher = difflib.SequenceMatcher(None, [word[0] for word in mine], other.split(), False)
        for change, first, last, begin, stop in matcher.get_opcodes() if matcher.ratio() else ():
            if change != "replace":
                continue
            start, end = mine[first].start(), mine[last - 1].end()
            inside = [span for span in spans if span.start < end and start < span.end]
            if not any(span.use for span in inside):
                shape = "" if last - first == stop - begin == 1 else "text"
                end = start + len(text[start:end].rstrip(".,;:")) if not shape else end
                spans = [span for span in spans if span not in inside]
                spans.append(Span(start, end, shape, "detail"))
    return sorted(spans, key=lambda span: span.start)


def _spans(text: str, shown: Demonstration, secrets: Collection[str]) -> list[Span]:
    if len(text) > LONGEST_TASK:
        return []
    deeds = sorted(shown.deeds, key=lambda deed: deed.tool == ASK)
    sent = {
        Sent(deed.tool, key, str(value)): None
        for deed in deeds
        for key, value in leaves(deed.arguments)
        if not isinstance(value, bool | None)
        if not (words.stems(key) & words.KNOBS and value in (0, 1))
    }
    seen = {str(v).lower(): key for deed in deeds for key, v in leaves(deed.result) if key}
    spans: list[Span] = []
    for start, end, quoted in _stretches(text, [*secrets, *(each.value for each in sent)]):
        free = not any(span.start <= end and start <= span.end for span in spans)
        if free and (span := _as_part(text, start, end, quoted, list(sent), seen)):
            spans.append(span)
    spans = _with_lists(text, sorted(_without_nouns(text, spans), key=lambda span: span.start))
    kept = {*[span for span in spans if span.use][:30], *[s for s in spans if not s.use][:10]}
    return [span for span in spans if span in kept]


def _without_nouns(text: str, spans: list[Span]) -> list[Span]:
    """In "the logs in logs" only the second is a value; the first says what the task is about."""
    nouns = [span for span in spans if _ARTICLE.search(text[: span.start])]
    values = {text[span.start : span.end] for span in spans if span not in nouns}
    values = set(filter(words.is_plain, values))
    return [s for s in spans if s not in nouns or text[s.start : s.end] not in values]


def _stretches(text: str, values: list[str]) -> Iterator[tuple[int, int, bool]]:
    """Give what might be a part, the most telling first, and whether it is in quotes."""
    for found in _QUOTED.finditer(text):
        yield *found.span(found.lastindex or 0), True
    spaceless = re.search(r"[\u2e80-\u9fff]", re.sub(r"/\S+", "", text))
    chunks = [found.span() for found in (_CHUNK if spaceless else _WIDE_CHUNK).finditer(text)]
    inner = {at for start, end in chunks for at in range(start + 1, end) if text[at:end] != "/"}
    folded = text.lower() if len(text.lower()) == len(text) else text
    whole = {
        (at, at + len(value))
        for value in {value.strip().lower() for value in values}
        for at in words.places(value, folded)
        if at not in inner and at + len(value) not in inner
    }
    for at, (start, _) in enumerate(chunks):
        for _, end in chunks[at + 1 : at + 6]:
            part = text[start:end]
            a_name = part.istitle() and "," not in part and start
            a_path = part.startswith("/") and any(f"{part}/" in value for value in values)
            if a_path or (a_name and any(part in value for value in values)):
                whole.add((start, end))
    for start, end in sorted(whole | set(chunks), key=lambda span: (span[0] - span[1], span)):
        yield start, end, False


def _as_part(
    text: str, start: int, end: int, quoted: bool, sent: list[Sent], seen: dict[str, str]
) -> Span | None:
    """Decide whether a stretch of the task is a value. `seen` maps the data's values to keys."""
    part, before = text[start:end], text[:start]
    low = part.lower()
    opens = not before.strip() or before.rstrip()[-1] in ".!?"
    plain = words.is_plain(part[0].lower() + part[1:] if opens else part)
    equal = [each for each in sent if each.value.strip().lower() == low]
    within = [each for each in sent if words.holds(each.value.lower(), low)]
    uses = equal + [each for each in within if not plain or _is_component(part, each)]
    # The verb that opens a task says what to do. As a part, any other verb would pass for it.
    verb = opens and plain and part != text and not (equal and " " in part)
    punctuation = not re.search(r"\w", part) and (not equal or not before.endswith(" "))
    if verb or punctuation or low in words.GRAMMAR or words.is_option(part, text):
        return None
    key = seen.get(low, "")
    swapped = re.search(r"\b(replace|change)( \S+ (with|by|to))? $", before, re.I)
    if plain and not (quoted or uses or swapped or words.akin(key, " ".join(before.split()[-2:]))):
        return None
    if _PATH.match(part):
        shape = "path"
    elif quoted or (" " in part and not part.istitle()):
        shape = "text"
    elif words.NUMBER.fullmatch(part):
        shape = "number"
    else:
        shape = "phrase" if plain and re.match(r"\s*\w", text[end:]) else ""
    near = " ".join([*before.split()[-2:], *text[end:].split()[:1]])
    related = [each for each in uses if words.akin(near, f"{each.parameter} {each.tool}")]
    contested = len(part) == 1 and len({each.parameter for each in uses}) > 1
    likely = related if contested else related + equal
    routes = (re.search(rf"([a-z]{{3,}})/{re.escape(part)}", each.value) for each in uses)
    key = next((words.stem(route[1]) for route in routes if route), key)
    hint = _hint(part, before, next((e.parameter for e in likely if e in equal), ""), key)
    use = f"{uses[0].tool} {uses[0].parameter}" if uses else ""
    return Span(start, end, "text" if quoted else shape, hint, use, contested)


def _hint(part: str, before: str, parameter: str, key: str) -> str:
    """Name a part after its parameter, or else after the word before it or its look."""
    noun = re.search(r"\b([a-z]{3,}) #?$", before)
    named = noun[1] if noun and noun[1] not in words.GRAMMAR else ""
    if _PATH.match(part):
        kind = "source" if re.search(r"\.\w+$", part) else "folder"
        return "target" if re.search(r"\b(in)?to $", before) else kind
    if re.search(r"\b(than|over|under|above|below|least|most)\W+$", before):
        return "limit"
    if (
        parameter
        and parameter not in ("key", "to", "value", "q", "id", "target")
        and not (parameter == named and part.isdigit())
    ):
        return parameter
    if words.NUMBER.fullmatch(part):
        return f"{named.removesuffix('id')}_id" if named else "number"
    return "address" if "@" in part else key or (named if re.search(r"\d", part) else "") or "name"


def _is_component(word: str, sent: Sent) -> bool:
    """Tell whether a plain word is a piece of an address or a command, and not just of prose."""
    names_many = words.stem(word) != word
    if not words.stems(sent.parameter) & words.PLUMBING or words.is_weak(word) or names_many:
        return False
    # In /orders/7 the word names the route, which the rest of the workflow depends on.
    return bool(re.search(rf"""[/= '"]{re.escape(word)}(?=$|[&.'" ]|/(?!\d))""", sent.value))


def _with_lists(text: str, spans: list[Span]) -> list[Span]:
    """Join "a, b and c" into one part, if each was put to the same use."""
    joined: list[Span] = []
    for span in spans:
        last = joined[-1] if joined else None
        alike = last and last.use and last.use == span.use and span.shape != "text"
        if last and alike and re.fullmatch(r",? and |, ?", text[last.end : span.start]):
            joined[-1] = replace(last, end=span.end, shape="list", hint=f"{span.hint}s")
        else:
            joined.append(span)
    return joined
