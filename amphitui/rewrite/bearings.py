"""Which expressions in the source had which values when a step failed.

No code of the user's is run for this. An argument's expression had the argument's value, a hole of
an f-string had what the literal text leaves over, and a variable had an earlier step's result.
"""

import ast
import contextlib
import re
from collections.abc import Iterator
from typing import Any

import libcst as cst

from amphitui.rewrite import views
from amphitui.rewrite.deeds import parsed, revive, same
from amphitui.rewrite.recoveries import NoChange
from amphitui.rewrite.scope import Case, Scope, Variable, substitute
from amphitui.rewrite.sites import Site, Source
from amphitui.trace.fold import Fold, Node
from amphitui.trace.moment import Moment, role

_JOINING = re.compile(r"\b(format|join|joinpath|urljoin|Path|str)$")


def is_literal(source: Source, node: cst.CSTNode) -> bool:
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        ast.literal_eval(f"({source.code(node)})")
        return True
    return source.constant(node) is not None


def segments(source: Source, node: cst.CSTNode) -> list[tuple[cst.CSTNode, str | None]]:
    """Cut an expression for text into its nodes, each with its text if that is fixed."""
    fixed = source.constant(node) or node
    if isinstance(fixed, cst.SimpleString) and isinstance(fixed.evaluated_value, str):
        return [(node, fixed.evaluated_value)]
    if isinstance(node, cst.ConcatenatedString) or (
        isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add)
    ):
        return segments(source, node.left) + segments(source, node.right)
    if not isinstance(node, cst.FormattedString):
        return [(node, None)]
    found: list[tuple[cst.CSTNode, str | None]] = []
    for part in node.parts:
        if isinstance(part, cst.FormattedStringText):
            spelled = f"{node.start.replace('f', '').replace('F', '')}{part.value}{node.end}"
            found.append((part, ast.literal_eval(spelled).replace("{{", "{").replace("}}", "}")))
        elif isinstance(part, cst.FormattedStringExpression):
            plain = not (part.format_spec or part.conversion or part.equal)
            found += segments(source, part.expression) if plain else [(part, None)]
    return found


def ingredients(source: Source, node: cst.CSTNode) -> Iterator[tuple[cst.CSTNode, str]]:
    """Give the literals that a text is put together from, by an operator or a joining call."""
    parts: list[cst.CSTNode] = []
    fixed = source.constant(node) or node
    if isinstance(fixed, cst.SimpleString) and isinstance(fixed.evaluated_value, str):
        yield node, fixed.evaluated_value
    elif isinstance(node, cst.BinaryOperation):
        parts = [node.left, node.right]
    elif isinstance(node, cst.List | cst.Tuple):
        parts = [each.value for each in node.elements]
    elif isinstance(node, cst.Call) and _JOINING.search(source.code(node.func)):
        parts = [getattr(node.func, "value", node.func), *(each.value for each in node.args)]
    for part in parts:
        yield from ingredients(source, part) if isinstance(part, cst.CSTNode) else ()


def filling(pieces: list[str | None], text: str) -> tuple[str, ...] | None:
    """Give what stands in each gap of a text, if there is only one way to tell."""
    ways = {
        found.groups()
        if (
            found := re.fullmatch(
                "".join(gap if p is None else re.escape(p) for p in pieces), text, re.S
            )
        )
        else None
        for gap in ("(.*)", "(.*?)")
    }
    return ways.pop() if len(ways) == 1 else None


def _known(source: Source, node: cst.CSTNode, value: Any) -> Iterator[tuple[str, Any]]:
    node = source.defined(node) if isinstance(node, cst.Name) else node
    if isinstance(node, cst.Dict) and isinstance(value, dict) and len(node.elements) == len(value):
        for element, item in zip(node.elements, value.values(), strict=True):
            if isinstance(element, cst.DictElement):
                yield from _known(source, element.value, item)
        return
    if is_literal(source, node) and not isinstance(node, cst.Name):
        return
    if isinstance(node, cst.Call) and len(node.args) == 1:
        function, inner = source.code(node.func), node.args[0].value
        if function == "json.dumps" and parsed(value) is not None:
            yield from _known(source, inner, parsed(value))
            return
    cut = segments(source, node) if isinstance(value, str) else []
    gaps = filling([text for _, text in cut], value) if len(cut) > 1 else None
    if gaps:
        holes = [each for each, text in cut if text is None]
        for hole, gap in zip(holes, gaps, strict=True):
            if not isinstance(hole, cst.FormattedStringExpression):
                yield source.code(hole), _Formatted(gap)
    yield from (
        (source.code(each), text) for each, text in cut if text and isinstance(each, cst.Name)
    )
    if not gaps:
        yield source.code(node), value


class _Formatted(str):
    """The text of a hole, whose own value may have been a number."""


class Bearings:
    """A scope with a case for each failure, whose variables stand for the user's expressions."""

    def __init__(
        self, site: Site, steps: list[Node], arguments: list[dict[str, Any]], fold: Fold
    ) -> None:
        self.scope = Scope(tuple(Case(at, {}, (), (at,)) for at in range(len(steps))))
        self.codes: dict[str, str] = {}
        self._site, self._fold = site, fold
        known = [dict(self._arguments(each)) for each in arguments]
        earlier = [dict(self._results(step)) for step in steps]
        for code in (code for code in earlier[0] if all(code in each for each in earlier)):
            self.add(code, [each[code] for each in earlier], "result")
        for loop in reversed(site.loops):
            self._enter(loop, known)
        for code in (code for code in known[0] if all(code in each for each in known)):
            values = [each[code] for each in known]
            if isinstance(values[0], _Formatted) and values[0].isdecimal():
                code = f"str({code})"
            self.add(code, [str(v) if isinstance(v, _Formatted) else v for v in values], "task")

    def add(self, code: str, values: list[Any], source: Any) -> Variable:
        tree = ast.parse(f"({code})", mode="eval").body
        hint = (re.findall(r"[A-Za-z_]\w*", code.removesuffix(".result")) or ["value"])[-1]
        variable = Variable(hint, source, code)
        atoms = ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.JoinedStr, ast.Constant
        self.codes[variable.name] = (
            ast.unparse(tree) if isinstance(tree, atoms) else f"({ast.unparse(tree)})"
        )
        self.scope = self.scope.bind(variable, values)
        if source == "result" and all(parsed(value) is not None for value in values):
            self.add(f"json.loads({code})", [parsed(value) for value in values], source)
        return variable

    def spelled(self, code: str) -> str:
        """Put the user's expressions in place of the variables."""
        code = re.sub(r"\{str\(([^{}()]*)\)\}", r"{\1}", substitute(code, self.codes))
        code = re.sub(r"\b(int|float)\(str\(([^()]*)\)\)", r"\1(\2)", code)
        try:
            ast.parse(code)
        except SyntaxError:
            raise NoChange(
                "its new argument cannot be written on one line; change it by hand"
            ) from None
        return code

    def _arguments(self, arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for name, arg in self._site.keywords.items():
            if name in arguments:
                yield from _known(self._site.source, arg.value, arguments[name])

    def _results(self, step: Node) -> Iterator[tuple[str, Any]]:
        """Give each earlier result that a name holds, if nothing else is ever put in that name."""
        source, function, moment = self._site.source, self._site.function, Moment(self._fold)
        path = step.start.source.rpartition(":")[0]
        siblings = step.parent.children if step.parent else []
        latest = {
            each.start.source: each
            for each in siblings[: siblings.index(step)]
            if role(each) == "action"
        }
        for place, node in latest.items():
            with contextlib.suppress(NoChange):
                if place.rpartition(":")[0] != path or place == step.start.source:
                    continue
                other = source.site(int(place.rpartition(":")[2]))
                value, holder = revive(moment.result(node), self._fold), other.result
                if not holder or other.function is not function:
                    continue
                block = list(getattr(next(source.around(other.statement)), "body", ()))
                following = block[block.index(other.statement) + 1 :][:1]
                named = [(re.split(r"\W", holder)[0], holder, value)]
                for line in (
                    source.code(each.body[0])
                    for each in following
                    if isinstance(each, cst.SimpleStatementLine)
                ):
                    name, _, right = line.partition(" = ")
                    readings = {holder: value, f"json.loads({holder})": parsed(value)}
                    named += [(name, name, readings[right])] if right in readings else []
                yield from (
                    (code, v)
                    for name, code, v in named
                    if len(source.bindings(name, function)) == 1
                )

    def _enter(self, loop: cst.CSTNode, known: list[dict[str, Any]]) -> None:
        """Find the item that a loop was at, by the parts of it that the failed call was given."""
        if not isinstance(loop, cst.For) or not isinstance(loop.target, cst.Name):
            return
        listed, name = _normal(self._site.source.code(loop.iter)), loop.target.value
        for table in views.tables(self.scope):
            if _normal(substitute(table.columns[0][1], self.codes)) != listed:
                continue
            item, inner = table.columns[0][0], self.scope.inside(table)
            terms = {
                _normal(substitute(t.code, {item.name: name})): t
                for t in views.fields(inner, [item])
            }
            flags = [
                all(
                    same(str(terms[code].values[at]), str(v))
                    for c, v in known[case.run].items()
                    if (code := _normal(c)) in terms
                )
                for at, case in enumerate(inner.cases)
            ]
            rows = self.scope.gather(inner.where(flags), inner.where(flags).term(item).values)
            if all(len(each) == 1 for each in rows):
                self.add(name, [each[0] for each in rows], "item")
            return


def _normal(code: str) -> str:
    return ast.unparse(ast.parse(f"({code})"))
