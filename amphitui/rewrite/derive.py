"""Finds an expression that gives an argument's recorded value in every case.

Whatever part of the value has no source comes back as `Derived.rest`. Whether that may stay in the
code as a literal is for `literals` to say.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from amphitui.rewrite import amounts, conditions, strings, templates, views, words
from amphitui.rewrite.deeds import as_data, parsed, same
from amphitui.rewrite.links import choose
from amphitui.rewrite.mentions import Marks
from amphitui.rewrite.scope import Scope, Table, Term, Variable
from amphitui.rewrite.strings import Hoist, Hole
from amphitui.rewrite.templates import Cut
from amphitui.rewrite.told import Told, Want

HOLE = "\0"
"""Marks, in the text of a `Rest`, where something derived stands."""

_LAYOUTS: list[dict[str, Any]] = [
    {},
    {"separators": (",", ":")},
    {"indent": 2},
    {"indent": 4},
    {"indent": 1},
]


class Rest(NamedTuple):
    """A value, or the text around some holes, that came from nowhere."""

    want: Want
    value: Any
    holes: bool
    scope: Scope


@dataclass(frozen=True)
class Derived:
    code: str
    rest: tuple[Rest, ...] = ()


class Deriver:
    def __init__(self, scope: Scope, told: Told, hoist: Hoist | None = None) -> None:
        self.scope = scope
        self.told = told
        self.hoist = hoist

    @functools.cached_property
    def terms(self) -> list[Term]:
        return [each for term in views.fields(self.scope) for each in views.spellings(term)]

    def derive(self, values: Sequence[Any], want: Want) -> Derived | None:
        if term := self._equal(values, want):
            return Derived(term.code)
        found = None
        if all(isinstance(value, dict) for value in values):
            found = self._object(values, want)
        elif all(isinstance(value, list) for value in values):
            found = self._list(values, want)
        elif all(isinstance(value, str) for value in values):
            if all(parsed(value) is not None for value in values):
                return self._json(values, want)
            found = self._text(values, want)
        elif all(map(words.is_number, values)):
            found = self._number(values, want)
        if found is None and all(same(value, values[0]) for value in values):
            value = as_data(values[0])
            return Derived(strings.literal(value), (Rest(want, value, False, self.scope),))
        return found or self._either(values, want)

    def _equal(self, values: Sequence[Any], want: Want) -> Term | None:
        numeric = all(map(words.is_number, values))
        textual = all(isinstance(value, str) for value in values)
        equals = []
        for term in self.terms:
            other: Term | None = term
            if numeric:
                other = views.as_number(term)
                if other and want.schema.get("type") == "number" and other.code.startswith("int("):
                    other = term.then("float(_)")
            elif textual and all(map(words.is_number, term.values)):
                other = term.then("str(_)")
            if other and all(map(same, other.values, values)):
                equals += [other] * (
                    not want.as_json or as_data(other.values) == list(other.values)
                )
        best = choose(equals, want, self.told)
        whole = best and best.cost == 1 and best.code == f"{best.variable.name}.strip()"
        whole = whole or (best and best.code == best.variable.name)
        if best and whole and best.variable.lined and not want.is_a(words.PROSE):
            # One line where a value is wanted: the next time there may be several.
            return self.scope.term(best.variable).then("only(lines_of(_), 'line')") or best
        return best

    def _object(self, values: Sequence[dict[Any, Any]], want: Want) -> Derived | None:
        if any(value.keys() != values[0].keys() for value in values):
            return self._mapping(values, want)
        entries, rest = [], list[Rest]()
        for key in values[0]:
            schema = want.schema.get("properties", {}).get(key, {})
            found = self.derive(
                [value[key] for value in values], replace(want, name=str(key), schema=schema)
            )
            source = next(
                (t for t in self.terms if not t.cost and t.values == (key,) * len(values)), None
            )
            if found is None:
                return None
            entries.append(f"{key!r}: {found.code}")
            rest += found.rest
            if source and not words.is_plain(str(key).replace("_", " ")):
                entries[-1] = f"{source.code}: {found.code}"
        by_row = self._mapping(values, want) if len(values[0]) > 1 else None
        return by_row or Derived("{" + ", ".join(entries) + "}", tuple(rest))

    def _mapping(self, values: Sequence[dict[Any, Any]], want: Want) -> Derived | None:
        """Find `{key: value for ...}`."""
        for table, inner, condition in self._rows_for([list(value) for value in values]):
            keys = inner.derive([key for value in values for key in value], want)
            items = inner.derive([item for value in values for item in value.values()], want)
            if keys and items and not keys.rest:
                entry = f"{keys.code}: {items.code}"
                each = table.each(f"({keys.code}, {items.code})", condition)
                return Derived("{" + entry + each[len(entry) + 2 :] + "}", items.rest)
        return None

    def _list(self, values: Sequence[list[Any]], want: Want) -> Derived | None:
        want = replace(want, schema=want.schema.get("items") or {})
        for table, inner, condition in self._rows_for(values):
            if found := inner.derive([item for value in values for item in value], want):
                return Derived(f"[{table.each(found.code, condition)}]", found.rest)
        if len({len(value) for value in values}) > 1 or not values[0]:
            return None
        items = [self.derive(column, want) for column in zip(*values, strict=True)]
        if not all(items):
            return None
        codes = ", ".join(item.code for item in items if item)
        return Derived(f"[{codes}]", tuple(rest for item in items if item for rest in item.rest))

    def _rows_for(self, lists: Sequence[list[Any]]) -> Iterator[tuple[Table, "Deriver", str]]:
        """Give each table that has a row for each item, in order, and the filter that it takes."""
        for table in views.tables(self.scope):
            inner, flags = self.scope.inside(table), []
            for rows, items in zip(self.scope.rows(inner, table), lists, strict=True):
                marks, at = Marks(rows), -1
                own = [False] * len(rows)
                for item in items:
                    at = min((row for row in marks.about(item) if row > at), default=len(rows))
                    own[at : at + 1] = [True]
                flags += own
            if len(flags) == len(inner.cases) and sum(flags) == sum(map(len, lists)) > 0:
                yield from self._filtered(table, inner, flags)

    def _filtered(
        self, table: Table, inner: Scope, flags: list[bool]
    ) -> Iterator[tuple[Table, "Deriver", str]]:
        if found := conditions.separate(inner, flags, self.told):
            code = " and ".join(filter(None, [found.code, *found.assumed]))
            yield table, Deriver(inner.where(flags), self.told), code

    def _json(self, texts: Sequence[str], want: Want) -> Derived | None:
        values = [parsed(text) for text in texts]
        found = self.derive(values, replace(want, schema={}, as_json=True))
        if found is None:
            return None
        code = self.hoist(found.code, "data") if self.hoist and len(found.code) > 30 else found.code
        for layout, ascii, end in itertools.product(_LAYOUTS, (False, True), ("", "\n")):
            options = layout | {"ensure_ascii": False} if ascii else layout
            if [json.dumps(value, **options) + end for value in values] == list(texts):
                spelled = "".join(f", {name}={value!r}" for name, value in options.items())
                return Derived(f"json.dumps({code}{spelled})" + " + '\\n'" * bool(end), found.rest)
        return Derived(f"json.dumps({code})", found.rest)

    def _number(self, values: Sequence[Any], want: Want) -> Derived | None:
        if want.is_a(words.KNOBS):
            return None
        worked = amounts.totals(self.scope, self.told, want.name)
        equals = []
        for term in [*worked, *amounts.arithmetic(self.scope, [str(each) for each in values])]:
            whole = all(isinstance(value, int) for value in term.values)
            ways = [term] if whole else [term.then(f"round(_, {n})") for n in (2, 1, 4, 9)]
            equals += [way for way in ways if way and way.values == tuple(values)][:1]
        best = choose(equals, want, self.told)
        return Derived(best.code) if best else None

    def _text(self, texts: Sequence[str], want: Want) -> Derived | None:
        replaced = list(templates.replacements(self.terms, texts))
        joins = [] if replaced else list(self._joins(texts, want))
        holes = templates.holes(self.terms, texts, want)
        holes += [*(Hole(term) for term, _ in joins), *replaced]
        pieces = templates.fit(texts, holes, want, self.told)
        loose = [" ".join(p for p in pieces if isinstance(p, str))] if pieces else texts
        if re.search(r"\d|@", loose[0]):
            # Numbers and addresses that are left over may have been worked out, or picked out.
            longest = [max(words.NUMBER.findall(text) or [""], key=len) for text in loose]
            more = [
                *amounts.totals(self.scope, self.told, f"{want.name} {loose[0][:300]}"),
                *amounts.arithmetic(self.scope, longest),
                *templates.excerpts(self.terms, texts),
            ]
            pieces = templates.fit(
                texts, holes + templates.holes(more, texts, want), want, self.told
            )
        if pieces is None:
            return None
        codes = " ".join(piece.term.code for piece in pieces if isinstance(piece, Hole))
        rests = [rest for term, own in joins if term.code in codes for rest in own]
        around = "".join(piece if isinstance(piece, str) else HOLE for piece in pieces)
        if around.strip(HOLE) or not pieces:
            rests.append(Rest(want, around, HOLE in around, self.scope))
        return Derived(strings.spell(pieces, self.hoist), tuple(rests))

    def _joins(self, texts: Sequence[str], want: Want) -> Iterator[tuple[Term, tuple[Rest, ...]]]:
        """Find stretches of the text that say the same of each row of a table."""
        for table in views.tables(self.scope)[:12]:
            inner = self.scope.inside(table)
            if not inner.cases or self._is_copied(table, texts):
                continue
            done: set[tuple[bool, ...]] = set()
            for anchor in views.fields(inner, table.variables)[:60]:
                if not all(isinstance(value, str | int | float) for value in anchor.values):
                    continue
                starts = templates.anchored(texts, self.scope.gather(inner, anchor.values))
                flags = [at is not None for each in starts for at in each]
                most = max(len(each) - each.count(None) for each in starts)
                partial = table.kind == "mapping" and not all(flags)
                if most < 2 or partial or tuple(flags) in done:
                    continue
                if joined := self._join(table, inner, flags, templates.cuts(texts, starts), want):
                    done.add(tuple(flags))
                    yield joined

    def _join(
        self, table: Table, inner: Scope, flags: list[bool], cuts: Iterable[Cut], want: Want
    ) -> tuple[Term, tuple[Rest, ...]] | None:
        for _, deriver, condition in self._filtered(table, inner, flags):
            for separator, stretches, rows in cuts:
                # Most guesses are wrong at the last row, which is quick to try beside the first.
                ends = [at in (0, len(rows) - 1) for at in range(len(rows))]
                if not Deriver(deriver.scope.where(ends), self.told).derive(
                    [rows[0], rows[-1]], want
                ):
                    continue
                found = deriver.derive(rows, want)
                # Two lines of prose can be cut into words and put together again in any way.
                if found and not (
                    table.kind == "text" and len(rows) < 3 and ".split()" in found.code
                ):
                    code = f"{separator!r}.join({table.each(found.code, condition)})"
                    hint = "lines" if "\n" in separator + rows[0] else "listed"
                    source = Variable(hint, "worked", "")
                    return Term(code, tuple(stretches), source, hint), found.rest
        return None

    def _is_copied(self, table: Table, texts: Sequence[str]) -> bool:
        """Tell whether the text that a table is the lines of stands there whole."""
        whole = self.scope.evaluate(table.columns[0][1].removeprefix("lines_of"))
        pairs = zip(whole or (), texts, strict=False)
        return table.kind == "text" and all(str(each).strip() in text for each, text in pairs)

    def _either(self, values: Sequence[Any], want: Want) -> Derived | None:
        """Find `a if condition else b`, for two values that the task names or that are labels."""
        kinds = list({repr(value): value for value in values}.values())
        told = self.told.fixed.lower()
        named = (str(each).isalpha() or words.holds(told, str(each).lower()) for each in kinds)
        if len(kinds) != 2 or not all(named):
            return None
        for one, other in (kinds, kinds[::-1]):
            found = conditions.separate(self.scope, [same(v, one) for v in values], self.told)
            if not found or not found.code or found.assumed:
                continue
            if one is True and other is False:
                return Derived(found.code if " " in found.code else f"bool({found.code})")
            one, other = strings.literal(one), strings.literal(other)
            return Derived(f"({one} if {found.code} else {other})")
        return None
