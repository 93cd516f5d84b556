"""Finds an expression that gives an argument's recorded value in every case.

Whatever part of the value has no source comes back as `Derived.rest`. Whether that may stay in the
code as a literal is for `literals` to say.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from amphitui.rewrite import amounts, conditions, strings, templates, views, words
from amphitui.rewrite.deeds import as_data, parsed, same
from amphitui.rewrite.links import choose
from amphitui.rewrite.mentions import Marks
from amphitui.rewrite.scope import Scope, Table, Term
from amphitui.rewrite.strings import Hoist, Hole
from amphitui.rewrite.told import Told, Want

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
                equals.append(other)
        best = choose(equals, want, self.told)
        whole = best and best.cost == 1 and best.code == f"{best.variable.name}.strip()"
        whole = whole or (best and best.code == best.variable.name)
        if best and whole and best.variable.listing and not want.is_a(words.PROSE):
            return best.then("only(lines_of(_), 'line')") or best
        return best

    def _object(self, values: Sequence[dict[Any, Any]], want: Want) -> Derived | None:
        if any(value.keys() != values[0].keys() for value in values):
            return self._mapping(values, want)
        entries, rest = [], []
        for key in values[0]:
            schema = want.schema.get("properties", {}).get(key, {})
            found = self.derive([value[key] for value in values], Want(want.tool, str(key), schema))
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
        found = self.derive(values, replace(want, schema={}))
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
        worked = itertools.chain(
            amounts.totals(self.scope, self.told, want.name),
            amounts.arithmetic(self.scope, [str(value) for value in values]),
        )
        for term in worked if not want.is_a(words.KNOBS) else ():
            whole = all(isinstance(value, int) for value in term.values)
            for each in [term] if whole else (term.then(f"round(_, {n})") for n in (2, 1, 4, 9)):
                if each and each.values == tuple(values):
                    return Derived(each.code)
        return None

    def _text(self, texts: Sequence[str], want: Want) -> Derived | None:
        holes = templates.holes(self.terms, texts)
        joined, rests = [], {}
        for term, rest in self._joins(texts, want):
            joined.append(Hole(term))
            rests[term.code] = rest
        holes += [*joined, *templates.replacements(self.terms, texts)]
        pieces = templates.fit(texts, holes, want, self.told)
        loose = " ".join(p for p in pieces if isinstance(p, str)) if pieces else " ".join(texts)
        if re.search(r"\d|@", loose):
            worked = [*amounts.totals(self.scope, self.told, f"{want.name} {loose[:300]}")]
            if len(numbers := [words.NUMBER.findall(text) for text in texts][0]) <= 8:
                longest = [
                    max(words.NUMBER.findall(t) or [""], key=len)
                    for t in (texts if not pieces else [loose])
                ]
                worked += amounts.arithmetic(self.scope, longest) if numbers else []
            holes += templates.holes([*worked, *templates.excerpts(self.terms, texts)], texts)
            pieces = templates.fit(texts, holes, want, self.told)
        if pieces is None:
            return None
        inner = [r for p in pieces if isinstance(p, Hole) for r in rests.get(p.term.code, ())]
        around = "".join(piece if isinstance(piece, str) else "\0" for piece in pieces)
        if around.strip("\0") or not pieces:
            inner.append(Rest(want, around, "\0" in around, self.scope))
        return Derived(strings.spell(pieces, self.hoist), tuple(inner))

    def _joins(self, texts: Sequence[str], want: Want) -> Iterator[tuple[Term, tuple[Rest, ...]]]:
        """Find stretches of the text that say the same of each row of a table."""
        for table in views.tables(self.scope)[:12]:
            inner = self.scope.inside(table)
            own = (
                views.fields(inner, [variable for variable, _ in table.columns])
                if inner.cases
                else []
            )
            tried = set()
            whole = self.scope.evaluate(table.columns[0][1].removeprefix("lines_of"))
            if (
                table.kind == "text"
                and whole
                and all(str(w).strip() in t for w, t in zip(whole, texts, strict=True))
            ):
                continue  # the text was copied as it is, blank lines and all
            for anchor in (
                t for t in own if all(isinstance(v, str | int | float) for v in t.values)
            ):
                starts = templates.anchored(texts, self.scope.gather(inner, anchor.values))
                flags = [at is not None for each in starts for at in each]
                if sum(flags) < 2 or tuple(flags) in tried or len(tried) > 3:
                    continue
                for _, deriver, condition in self._filtered(table, inner, flags):
                    for separator, stretches, rows in templates.cuts(texts, starts):
                        found = deriver.derive(rows, want)
                        if found and not any(
                            "\n" in str(r.value) and not r.holes for r in found.rest
                        ):
                            code = f"{separator!r}.join({table.each(found.code, condition)})"
                            source = replace(anchor.variable, source="counter")
                            hint = "lines" if "\n" in separator + rows[0] else "listed"
                            yield Term(code, tuple(stretches), source, hint), found.rest
                            tried.add(tuple(flags))
                            break

    def _either(self, values: Sequence[Any], want: Want) -> Derived | None:
        """Find `a if condition else b`."""
        kinds = list({repr(value): value for value in values}.values())
        if len(kinds) != 2 or any(isinstance(value, list | dict) for value in kinds):
            return None
        for one, other in (kinds, kinds[::-1]):
            found = conditions.separate(self.scope, [same(v, one) for v in values], self.told)
            if found and found.code and not found.assumed:
                if (one, other) == (True, False) and isinstance(one, bool):
                    return Derived(f"bool({found.code})" if " " not in found.code else found.code)
                sides = [self.scope.where(same(v, side) for v in values) for side in (one, other)]
                rest = (Rest(want, v, False, s) for v, s in zip((one, other), sides, strict=True))
                code = f"({strings.literal(one)} if {found.code} else {strings.literal(other)})"
                return Derived(code, tuple(r for r in rest if re.search(r"\d", str(r.value))))
        return None
