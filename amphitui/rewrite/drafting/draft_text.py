"""Reshapes the text of a draft: one function with its imports, and untaken branches closed."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator

from amphitui.rewrite import draft_names
from amphitui.rewrite.drafting.closing import Closing
from amphitui.rewrite.findings import Branch

_FENCED = re.compile(r"^ {0,3}(`{3,})(?:python3?|py)?[ \t]*\n(.*?)^ {0,3}\1[ \t]*$", re.M | re.S)


def code_in(reply: str) -> str | None:
    """Return the last fenced block of a reply that defines `on_workflow`."""
    blocks = [found[2] for found in _FENCED.finditer(reply.replace("\r\n", "\n"))]
    chosen = [block for block in blocks if "def on_workflow" in block]
    return textwrap.dedent(chosen[-1]) if chosen else None


def indented(code: str, margin: str) -> str:
    """Indent code, leaving the text of its multi-line strings as it is."""
    return _shifted(code, _inside_strings(code), lambda line: margin + line)


def workflow_in(source: str, agent: str = "") -> str:
    """Return a file's `on_workflow`, with its imports of the modules that a draft may use."""
    tree, lines = ast.parse(source), source.split("\n")
    classes = [e for e in tree.body if isinstance(e, ast.ClassDef) and agent in ("", e.name)]
    methods = [e for each in classes for e in each.body if isinstance(e, ast.AsyncFunctionDef)]
    if (function := next((e for e in methods if e.name == "on_workflow"), None)) is None:
        return ""
    margin = lines[function.lineno - 1][: function.col_offset]
    text = _shifted(source, _inside_strings(source), lambda line: line.removeprefix(margin))
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    imports = [line for node in tree.body for line in _draft_imports(node, used)]
    return "\n".join([*imports, *text.split("\n")[function.lineno - 1 : function.end_lineno], ""])


def _draft_imports(node: ast.stmt, used: set[str]) -> Iterator[str]:
    modules = (*draft_names.MODULES, *draft_names.PARTS)
    for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
        if (alias.asname or alias.name).partition(".")[0] not in used:
            continue
        if isinstance(node, ast.Import) and alias.name in modules:
            yield f"import {ast.unparse(alias)}"
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            yield f"from {node.module} import {ast.unparse(alias)}"


def _inside_strings(code: str) -> set[int]:
    return {
        line
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Constant | ast.JoinedStr)
        and re.search("\"\"\"|'''|\\\\\n", _segment(code, node))
        for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }


def _shifted(code: str, kept: set[int], shift: Callable[[str], str]) -> str:
    lines = enumerate(code.split("\n"), 1)
    return "\n".join(line if n in kept or not line.strip() else shift(line) for n, line in lines)


def _segment(code: str, node: ast.expr) -> str:
    return (ast.get_source_segment(code, node) or "") if node.end_lineno != node.lineno else ""


def split_draft(code: str) -> tuple[list[str], str]:
    """Return a draft's imports, with those that it left out, and its function.

    Any other code at its top level is moved to the start of the function.
    """
    tree, lines = ast.parse(code), code.split("\n")
    [function] = [node for node in tree.body if isinstance(node, ast.AsyncFunctionDef)]
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    helpers = [
        indented(ast.get_source_segment(code, node) or "", " " * function.body[0].col_offset)
        for node in tree.body
        if node is not function and node not in imports and not isinstance(node, ast.Expr)
    ]
    body = lines[function.lineno - 1 : function.end_lineno]
    start = function.body[0].lineno - function.lineno
    while start > 1 and body[start - 1].strip()[:1] in ("#", ""):
        start -= 1
    text = "\n".join([*body[:start], *helpers, *body[start:], ""])
    bound = {
        each.asname or each.name.partition(".")[0]
        for node in ast.walk(tree)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for each in node.names
    }
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    lacking = filter(None, map(draft_names.import_of, sorted({node.id for node in names} - bound)))
    return [*map(ast.unparse, imports), *lacking], text


def closed(source: str, branches: Iterable[Branch]) -> str:
    """Make each branch give way to the agent. Its code stays below, for a person to check."""
    return Closing(source, list(branches)).text()


def must_close(branches: Iterable[Branch], has_writes: bool) -> list[Branch]:
    """Choose the untaken branches that could lead to a wrong write or a wrong answer."""
    return [
        each
        for each in branches
        if not each.gives_way and each.kind != "filter" and not (each.answer_only and has_writes)
    ]
