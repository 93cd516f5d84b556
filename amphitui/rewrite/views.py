"""The ways to look at a variable: its fields, the parts of its text, and the lists inside it.

An item of a list is never offered by its position, which would hold for one run only.
"""

import keyword
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from pydantic import SecretStr

from amphitui.rewrite import words
from amphitui.rewrite.deeds import Instance, parsed
from amphitui.rewrite.scope import Scope, Table, Term, Variable

MOST_FIELDS = 400
_SETTING = re.compile(r"^[ \t]*([^\W\d][\w .-]{0,40}?)[ \t]*(?:=|:(?!//))[ \t]*\S", re.M)
_COMMAS = re.compile(r"\s*[^\s,]+( [^\s,]+)?(, ?[^\s,]+( [^\s,]+)?)+\s*")
_PATH_PARTS = {"Path(_).name": "name", "Path(_).stem": "stem", "Path(_).suffix": "suffix"}
_SPELLINGS = "_.upper()", "_.lower()", "_.title()", "_.lower().replace(' ', '-')"


def fields(scope: Scope, variables: Iterable[Variable] | None = None) -> list[Term]:
    """List the variables and all that is inside them, the latest variable first."""
    chosen = scope.variables if variables is None else tuple(variables)
    found = [t for v in reversed(chosen) for t in islice(_within(scope.term(v)), MOST_FIELDS)]
    return _keyed(scope, found)


def spellings(term: Term) -> Iterator[Term]:
    """Give a term, and its text in other cases."""
    yield term
    if _all(term, str):
        for form in (*_SPELLINGS, "_.lower().replace(' ', '_')"):
            if (other := term.then(form, 2)) and other.values != term.values:
                yield other


def as_number(term: Term) -> Term | None:
    """Give a term as a number, if it is one or spells one."""
    if all(map(words.is_number, term.values)):
        return term
    if _all(term, Decimal):
        return term.then("float(_)")
    if not _all(term, str) or not all(words.NUMBER.fullmatch(v.strip()) for v in term.values):
        return None
    return term.then("int(_)") or term.then("float(_)")


def tables(scope: Scope) -> list[Table]:
    """List what a loop could go through, the latest first."""
    found = list(reversed(scope.tables))
    collected = {code for table in scope.tables for _, code in table.columns[1:]}
    for term in fields(scope):
        if term.code not in collected and term.variable.source != "secret":
            found += _tables(term)
    return [table for table in found if table.columns[0][1] not in scope.entered]


def singular(hint: str) -> str:
    one = "person" if hint == "people" else words.stem(re.sub(r"(?<=ss|ch|sh|us)es$", "", hint))
    return one if one != hint else "item"


def plural(hint: str) -> str:
    if hint in ("data", "person"):
        return "records" if hint == "data" else "people"
    return f"{hint}_list" if hint.endswith("s") else re.sub(r"(?<![aeiou])y$", "ie", hint) + "s"


def is_lookup(value: Any) -> bool:
    """Tell whether a dict's keys may be data, as they are when all its values are alike."""
    if not isinstance(value, dict):
        return False
    return len({float if words.is_number(item) else type(item) for item in value.values()}) <= 1


def _all(term: Term, kind: Any) -> bool:
    return all(isinstance(value, kind) for value in term.values)


def _within(term: Term, depth: int = 0) -> Iterator[Term]:
    yield term
    if depth < 8:
        for form, cost, hint in _forms(term):
            if (inner := term.then(form, cost, hint)) and (not cost or inner.values != term.values):
                yield from _within(inner, depth + 1)


def _forms(term: Term) -> Iterator[tuple[str, int, str]]:
    first = term.values[0]
    if _all(term, dict):
        keys = (key for key in first if isinstance(key, str | int) and "⟦secret:" not in str(key))
        yield from ((f"_[{key!r}]", 0, str(key)) for key in islice(keys, MOST_FIELDS))
    elif _all(term, Instance):
        names = (name for name in vars(first) if name.isidentifier() and name[0] != "_")
        for name in (name for name in names if not keyword.iskeyword(name)):
            yield f"_.{name}", 0, "" if len(vars(first)) == 1 else name
    elif _all(term, list) and term.variable.source == "item" and term.code == term.variable.name:
        # The rows of a table have their columns by position.
        if len(term.values) > 1 and len({len(row) for row in term.values}) == 1:
            yield from ((f"_[{at}]", 0, "") for at in range(min(len(first), 30)))
    elif _all(term, SecretStr):
        yield "_.get_secret_value()", 0, ""
    elif _all(term, str) and term.variable.source != "secret":
        yield from _text_forms(term)
    elif all(hasattr(value, "suffix") for value in term.values):
        yield "str(_)", 0, ""
    elif all(hasattr(value, "isoformat") for value in term.values):
        yield "_.isoformat()", 0, ""


def _text_forms(term: Term) -> Iterator[tuple[str, int, str]]:
    first, whole = term.values[0], term.code == term.variable.name
    if parsed(first) is not None:
        if term.variable.source == "item" or not whole:
            yield "json.loads(_)", 0, ""
        return
    if whole and term.variable.source != "item":
        yield "_.strip()", 1, ""
        for key in islice(dict.fromkeys(_SETTING.findall(first)), 100):
            yield f"value_of(_, {key!r})", 1, key
    if term.cost > 1 or any("\n" in value or len(value) > 500 for value in term.values):
        return
    dated = re.fullmatch(r"[\d/]+", first)
    if not dated and all(
        re.search(r"/|\.[A-Za-z]\w{0,4}$", value) and "@" not in value for value in term.values
    ):
        yield from ((form, 2, hint) for form, hint in _PATH_PARTS.items())
        if "/" in first and "://" not in first:
            yield from [("str(Path(_).parent)", 2, "folder"), ("Path(_).parent.name", 3, "folder")]
    if not term.cost and term.variable.source in ("item", "result"):
        yield from _columns(term.values, whole)


def _columns(lines: tuple[str, ...], whole: bool) -> Iterator[tuple[str, int, str]]:
    """Split a line, or a short field such as an address, at what every case has in it."""
    for mark in ("\t", ",", "|", ";", ":", "=", "@", " ") if whole else ("@", " "):
        count = min(len(line.split(mark.strip(" ") or None)) for line in lines)
        if not 1 < count <= 12 or (mark == " " and len(set(lines)) == 1 and count > 2):
            continue
        by = "" if mark == " " else repr(mark)
        padded = mark != " " and any(f"{mark} " in line or f" {mark}" in line for line in lines)
        strip, cost = ".strip()" * padded, 1 + (mark == " " or not whole)
        rest = f"{by}, {count - 1}" if by else f"maxsplit={count - 1}"
        # The last column takes the rest of the line, since a name may hold the mark too.
        yield f"_.split({rest})[{count - 1}]{strip}", cost, ""
        yield from ((f"_.split({by})[{at}]{strip}", cost, "") for at in range(count - 1))
        for at in range(1, count - 1) if whole else ():
            yield f"_.split({f'{by}, {at}' if by else f'maxsplit={at}'})[{at}]{strip}", cost + 1, ""


def _keyed(scope: Scope, terms: list[Term]) -> list[Term]:
    """Where a key is itself data, look it up by where it came from, and not as it was spelled."""
    keys = [
        term
        for term in terms
        if term.cost < 2 and _all(term, str) and (term.varies or not words.is_weak(term.values[0]))
    ]
    found, spelled = list[Term](), set()
    for term in (each for each in terms if all(map(is_lookup, each.values))):
        for key in keys:
            inside = all(k in value for k, value in zip(key.values, term.values, strict=True))
            if inside and key.variable is not term.variable:
                values = tuple(v[k] for k, v in zip(key.values, term.values, strict=True))
                code = f"{term.code}[{key.code}]"
                found += _within(Term(code, values, term.variable, singular(term.hint)), 4)
                spelled.add(f"{term.code}[{key.values[0]!r}]")
    return found + [term for term in terms if not any(each in term.code for each in spelled)]


def _tables(term: Term) -> Iterator[Table]:
    def table(code: str, kind: Any, item: str = "", cost: int = 0) -> Table:
        about = f"each item of {term.variable.about}"
        variable = Variable(item or singular(term.hint), "item", about, evidence=True)
        return Table(((variable, code),), term.hint, kind, term.cost + cost)

    whole = term.code == term.variable.name
    if _all(term, list):
        yield table(term.code, "list")
    elif all(map(is_lookup, term.values)) and max(map(len, term.values)) > 1:
        about = f"each entry of {term.variable.about}"
        key, value = (Variable(hint, "item", about, evidence=True) for hint in ("key", "value"))
        yield Table(((key, term.code), (value, f"{term.code}.values()")), term.hint, "mapping", 1)
    elif _all(term, str) and not term.cost and all(parsed(v) is None for v in term.values):
        several = any("\n" in value.strip() for value in term.values)
        lines = f"lines_of({term.code})"
        if whole and term.variable.listing:
            paths = all(value.startswith(("/", "[")) and ":" not in value for value in term.values)
            yield table(lines, "listing", "path" if paths else "line", 1)
        elif several:
            yield table(lines, "text", "line", 1)
        elif whole and term.variable.source != "task" and all(map(_COMMAS.fullmatch, term.values)):
            yield table(f"[part.strip() for part in {term.code}.split(',')]", "text", cost=2)
        if several and (mark := _delimiter(term.values)):
            option = f", delimiter={mark!r}" * (mark != ",")
            yield table(f"list(csv.DictReader({lines}{option}))", "list", "row")


def _delimiter(texts: tuple[str, ...]) -> str:
    """Find the mark that makes each text a table under one heading."""
    headings = {text.strip().split("\n")[0].strip() for text in texts}
    for mark in ",\t;" if len(headings) == 1 else "":
        names = min(headings).split(mark)
        named = len(names) > 1 and all(re.fullmatch(r'"?[^\W\d][\w ()%-]*"?', n) for n in names)
        rows = (line for text in texts for line in text.strip().split("\n") if line.strip())
        if named and all(row.count(mark) >= len(names) - 1 for row in rows):
            return mark
    return ""
