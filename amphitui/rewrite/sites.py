"""A step in the user's source: its `ActionCall`, the names around it, and the edits made so far.

Edits replace single nodes of a concrete syntax tree, so every other byte stays as it was.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import libcst as cst
from libcst import matchers as m
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from amphitui.rewrite.recoveries import NoChange
from amphitui.rewrite.render import import_of
from amphitui.rewrite.results import Edit, RewriteError


class Source:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        try:
            self.module = cst.parse_module(data)
        except (cst.ParserSyntaxError, ValueError) as error:
            raise RewriteError(f"Cannot parse {path}: {error}") from error
        wrapper = MetadataWrapper(self.module, unsafe_skip_copy=True)
        self._positions = wrapper.resolve(PositionProvider)
        self._parents = wrapper.resolve(ParentNodeProvider)
        self.replaced: dict[cst.CSTNode, cst.CSTNode] = {}
        self.before: dict[cst.CSTNode, list[str]] = {}
        self.after: dict[cst.CSTNode, list[str]] = {}
        self.calls: dict[cst.CSTNode, dict[str, str | None]] = {}
        """For a call, the keywords to add, and as `None` those to remove."""
        self.needs: set[str] = set()
        self.names = {name.value for name in self.all(self.module, cst.Name)}
        strings = [each.quote for each in self.all(self.module, cst.SimpleString)]
        self.quote = "'" if strings.count("'") > strings.count('"') else '"'

    def all(self, within: cst.CSTNode, kind: Any) -> list[Any]:
        return list(m.findall(within, getattr(m, kind.__name__)()))

    def code(self, node: cst.CSTNode) -> str:
        return self.module.code_for_node(node)

    def around(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self._parents:
            yield (node := self._parents[node])

    def site(self, line: int) -> "Site":
        spans = ((each, self._positions[each]) for each in self.all(self.module, cst.Yield))
        found = [each for each, at in spans if at.start.line <= line <= at.end.line]
        if len(found) != 1:
            raise NoChange(
                "its line does not hold exactly one `yield`, so it must be changed by hand"
            )
        return Site(self, found[0])

    def bindings(self, name: str, within: cst.CSTNode) -> list[cst.CSTNode]:
        """List the targets that give a name a value."""
        kinds = cst.AssignTarget, cst.AnnAssign, cst.AugAssign, cst.For, cst.NamedExpr
        owners = [each for kind in kinds for each in self.all(within, kind)]
        owners = [o for o in owners if any(n.value == name for n in self.all(o.target, cst.Name))]
        return [*owners, *(p for p in self.all(within, cst.Param) if p.name.value == name)]

    def constant(self, node: cst.CSTNode) -> cst.BaseExpression | None:
        """Give the literal that a name stands for, if it is only ever set to that."""
        if (
            not isinstance(node, cst.Name)
            or len(bound := self.bindings(node.value, self.module)) != 1
        ):
            return None
        owner = next(self.around(bound[0])) if isinstance(bound[0], cst.AssignTarget) else bound[0]
        value = owner.value if isinstance(owner, cst.Assign | cst.AnnAssign) else None
        simple = isinstance(getattr(bound[0], "target", None), cst.Name)
        return (
            value
            if simple and isinstance(value, cst.SimpleString | cst.Integer | cst.Float)
            else None
        )

    def expression(self, code: str) -> cst.BaseExpression:
        """Parse new code, in the file's own style of quotes."""
        return cst.parse_expression(self.styled(code))

    def styled(self, code: str) -> str:
        self.needs |= {n.id for n in ast.walk(ast.parse(code)) if isinstance(n, ast.Name)}
        return cst.parse_module(code).visit(_Quotes(self.quote)).code

    def edit(self) -> Edit:
        changed = self.module.visit(_Editor(self))
        bound = {
            (alias.asname or alias.name).partition(".")[0]
            for node in ast.walk(ast.parse(self.data))
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }
        bound |= self.names if "*" in bound else set()
        lacking = (name for name in self.needs - bound if not self.bindings(name, self.module))
        body = list(changed.body)
        imports = [at for at, each in enumerate(body) if m.matches(each, _IMPORT)]
        for line in sorted(filter(None, map(import_of, lacking)), key=lambda l: (l[0] == "i", l)):
            first = [at for at in imports if "__future__" not in self.code(body[at])][:1]
            at = imports[-1] + 1 if "amphitui" in line or not first else first[0]
            new = cst.parse_statement(line)
            if at in first:
                new = new.with_changes(leading_lines=body[at].leading_lines)
                body[at] = body[at].with_changes(leading_lines=())
            body.insert(at, new)
            imports.append(imports[-1] + 1)
        return Edit(
            self.path, self.data, changed.with_changes(body=body).bytes, self.module.encoding
        )


_IMPORT = m.SimpleStatementLine(body=[m.Import() | m.ImportFrom()])


@dataclass(frozen=True)
class Site:
    source: Source
    request: cst.Yield

    @property
    def call(self) -> cst.Call | None:
        value = self.request.value
        direct = isinstance(value, cst.Call) and self.source.code(value.func).endswith("ActionCall")
        return value if direct and isinstance(value, cst.Call) else None

    @property
    def keywords(self) -> dict[str, cst.Arg]:
        return {
            arg.keyword.value: arg for arg in (self.call.args if self.call else ()) if arg.keyword
        }

    @property
    def statement(self) -> cst.CSTNode:
        for each in self.source.around(self.request):
            if isinstance(each, cst.SimpleStatementLine):
                return each
            if isinstance(each, cst.BaseCompoundStatement | cst.SimpleStatementSuite):
                break
        raise NoChange("it is not on a line of its own, so a step must be put before it by hand")

    @property
    def function(self) -> cst.CSTNode:
        return next(e for e in self.source.around(self.request) if isinstance(e, cst.FunctionDef))

    @property
    def loops(self) -> list[cst.For | cst.While]:
        """The loops around it, outwards."""
        around = self.source.around(self.request)
        return [each for each in around if isinstance(each, cst.For | cst.While)]

    @property
    def uses_result(self) -> bool:
        return not isinstance(next(self.source.around(self.request)), cst.Expr)

    @property
    def result(self) -> str:
        """The expression that holds the tool's result after the step, if there is a simple one."""
        owner = next(
            (e for e in self.source.around(self.request) if isinstance(e, cst.Assign)), None
        )
        if owner is None or len(owner.targets) != 1:
            return ""
        target = owner.targets[0].target
        if owner.value is not self.request:
            direct = self.source.code(owner.value) == f"{self.source.code(self.request)}[0].result"
            return target.value if direct and isinstance(target, cst.Name) else ""
        if isinstance(target, cst.List | cst.Tuple) and len(target.elements) == 1:
            return f"{self.source.code(target.elements[0].value)}.result"
        return f"{target.value}[0].result" if isinstance(target, cst.Name) else ""


class _Quotes(cst.CSTTransformer):
    def __init__(self, quote: str) -> None:
        self._quote = quote

    def visit_FormattedString(self, node: cst.FormattedString) -> bool:
        return False

    def leave_SimpleString(
        self, original_node: cst.SimpleString, updated_node: cst.SimpleString
    ) -> cst.SimpleString:
        inside = updated_node.raw_value
        if self._quote in inside or len(updated_node.quote) > 1:
            return updated_node
        return cst.SimpleString(f"{updated_node.prefix}{self._quote}{inside}{self._quote}")


class _Editor(cst.CSTTransformer):
    def __init__(self, source: Source) -> None:
        self._source = source

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        source = self._source
        node = source.replaced.get(original_node, updated_node)
        if original_node in source.calls:
            node = self._with_keywords(node, source.calls[original_node])
        before, after = (
            [cst.parse_statement(line) for line in lines.get(original_node, ())]
            for lines in (source.before, source.after)
        )
        if before:
            # Blank lines go above the new step, and a comment stays with the old one.
            leading = list(node.leading_lines)
            blank = next((at for at, each in enumerate(leading) if each.comment), len(leading))
            before[0] = before[0].with_changes(leading_lines=leading[:blank])
            node = node.with_changes(leading_lines=leading[blank:])
        return cst.FlattenSentinel([*before, node, *after]) if before or after else node

    def _with_keywords(self, call: cst.Call, changes: dict[str, str | None]) -> cst.Call:
        ending = call.args[-1]
        args = [
            a for a in call.args if not (a.keyword and changes.get(a.keyword.value, "") is None)
        ]
        added = [(name, code) for name, code in changes.items() if code is not None]
        if added and args[-1] is ending:
            spread = isinstance(call.whitespace_before_args, cst.ParenthesizedWhitespace)
            comma = cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
            if spread and isinstance(ending.comma, cst.Comma):
                comma = cst.Comma(whitespace_after=_unremarked(call.whitespace_before_args, ending))
            args[-1] = ending.with_changes(
                comma=comma, whitespace_after_arg=cst.SimpleWhitespace("")
            )
        between = args[-1].comma
        for name, code in added:
            [new] = cst.ensure_type(cst.parse_expression(f"f({name}={code})"), cst.Call).args
            args.append(new.with_changes(comma=_plain(between)))
        if args[-1] is not ending:
            own = args[-1].comma
            comma = ending.comma
            if isinstance(comma, cst.Comma) and isinstance(
                comma.whitespace_after, cst.ParenthesizedWhitespace
            ):
                kept = getattr(
                    getattr(own, "whitespace_after", None), "first_line", cst.TrailingWhitespace()
                )
                comma = comma.with_deep_changes(comma.whitespace_after, first_line=kept)
            args[-1] = args[-1].with_changes(
                comma=comma, whitespace_after_arg=ending.whitespace_after_arg
            )
        return call.with_changes(args=args)


def _unremarked(indent: Any, ending: cst.Arg) -> cst.BaseParenthesizableWhitespace:
    """Give the break before a new argument, which keeps the comment of the argument before it."""
    after = ending.comma.whitespace_after if isinstance(ending.comma, cst.Comma) else None
    first = getattr(after, "first_line", cst.TrailingWhitespace())
    return cst.ensure_type(
        indent.with_changes(first_line=first, empty_lines=()), cst.ParenthesizedWhitespace
    )


def _plain(comma: Any) -> Any:
    if isinstance(getattr(comma, "whitespace_after", None), cst.ParenthesizedWhitespace):
        return comma.with_deep_changes(comma.whitespace_after, first_line=cst.TrailingWhitespace())
    return comma
