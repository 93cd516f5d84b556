"""Turns the statements into a file: names for the variables, the imports, and ruff's layout."""

import ast
import builtins
import keyword
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from amphitui.rewrite.conditions import negated
from amphitui.rewrite.results import RewriteError
from amphitui.rewrite.scope import PLACEHOLDER, READERS, Table, substitute
from amphitui.rewrite.statements import Block, Line, Statement, lines, used

_IMPORTS = {
    **{name: f"import {name}" for name in ("asyncio", "csv", "json", "os", "re", "shlex")},
    "date": "from datetime import date",
    "Path": "from pathlib import Path",
    "fmean": "from statistics import fmean",
    "quote": "from urllib.parse import quote",
    "quote_plus": "from urllib.parse import quote_plus",
}
_OURS = {
    *READERS,
    *[
        "ActionCall",
        "Choice",
        "EnterAgent",
        "HumanCall",
        "JsonSchema",
        "LLMCall",
        "RETURN",
        "Unforeseen",
        "recorded",
    ],
}
_RESERVED = {*_IMPORTS, *_OURS, *dir(builtins), *keyword.kwlist, "l", "n", "o", "i"}
_RESERVED |= {"self", "ota_context", "context", "task", "instructions", "candidates", "part"}


def import_of(name: str) -> str:
    """Give the import that brings in a name that generated code uses, or "" if there is none."""
    return _IMPORTS.get(name) or f"from amphitui import {name}" * (name in _OURS)


def name_variables(statements: list[Statement]) -> dict[str, str]:
    """Give each placeholder its hint as a name, numbered if another has that too."""
    names: dict[str, str] = {}
    contexts = {line.target for line in lines(statements) if line.code == "context"}
    everything = {*used(statements), *(line.target for line in lines(statements))}
    placeholders = sorted(
        filter(PLACEHOLDER.match, everything), key=lambda n: int(n[2:].partition("_")[0])
    )
    for placeholder in placeholders:
        hint = PLACEHOLDER.sub("", placeholder)
        name = hint = f"the_{hint}" if hint in _RESERVED else hint
        name = "context" if placeholder in contexts else name
        count = 1
        while name in names.values() and hint != "reply":
            name = f"{hint}_{(count := count + 1)}"
        names[placeholder] = name
    return names


def body(statements: list[Statement], names: dict[str, str]) -> str:
    live = set(used(statements))
    return "\n".join(
        substitute(line, names) if line.lstrip()[:1] != "#" else line
        for line in _lines(statements, live)
    )


def _lines(statements: list[Statement], live: set[str]) -> Iterator[str]:
    for at, each in enumerate(statements):
        if at and (
            isinstance(statements[at - 1], Block) or (isinstance(each, Line) and each.comment)
        ):
            yield ""
        if isinstance(each, Line):
            yield from _line(each, live)
            continue
        head, inside, otherwise = each.head, each.body, each.orelse
        if isinstance(head, Table):
            head = head.clause(used(inside))
        elif not inside:
            head, inside, otherwise = f"if {negated(head.removeprefix('if '))}", otherwise, []
        yield f"{head}:"
        yield from _indented(_lines(inside, live))
        rest = list(_lines(otherwise, live))
        if len(otherwise) == 1 and rest[0].startswith("if "):
            yield from [f"el{rest[0]}", *rest[1:]]
        elif rest:
            yield from ["else:", *_indented(rest)]


def _line(line: Line, live: set[str]) -> Iterator[str]:
    yield from (f"# {text}" for text in textwrap.wrap(line.comment, 64))
    code = line.code
    for name in used([line]):
        if PLACEHOLDER.sub("", name) == "reply":
            code = code.replace(f"{name}[0].result", f"{name}.result")
    if code == "context":
        return  # that variable is the parameter itself
    if line.target not in live:
        yield code
    elif code.startswith("yield ActionCall"):
        yield f"[{line.target}] = {code}"
    else:
        yield f"{line.target} = {code}"


def _indented(texts: Iterable[str]) -> Iterator[str]:
    return (text and f"    {text}" for text in texts)


def module(
    heading: str, imports: list[str], top: list[str], agent: str, base: str, code: str
) -> str:
    """Write the whole file, unformatted."""
    rest = "\n".join(top) + (
        f"\n\n\nclass {agent}({base}):\n"
        "    async def on_workflow(self, ota_context, context=None):\n"
        + "\n".join(_indented(_indented(code.split("\n"))))
        + "\n"
    )
    names = {node.id for node in ast.walk(ast.parse(rest)) if isinstance(node, ast.Name)}
    ours = [f"from amphitui import {', '.join(sorted(names & _OURS))}"]
    needed = [line for name, line in _IMPORTS.items() if name in names]
    return "\n".join([heading, "", *dict.fromkeys([*needed, *ours, *imports]), "", rest])


def tidy(source: str, path: Path) -> str:
    """Sort the imports and format, by the ruff settings that apply where the file will be."""
    folder = next(each for each in path.parents if each.is_dir())
    for command in (
        ["check", "--extend-select=I", "--fixable=I001,RUF100", "--fix-only"],
        ["format"],
    ):
        for settings in ([], ["--isolated"]):
            argv = [
                sys.executable,
                "-P",
                "-m",
                "ruff",
                *command,
                "--no-cache",
                "--quiet",
                *settings,
            ]
            argv += [
                "--target-version",
                "py311",
                "--no-force-exclude",
                "--stdin-filename",
                str(path.with_suffix(".py")),
                "-",
            ]
            root = Path.cwd() if path.is_relative_to(Path.cwd()) else folder
            done = subprocess.run(argv, input=source.encode(), capture_output=True, cwd=root)
            if not done.returncode and done.stdout:
                source = done.stdout.decode().replace("\r\n", "\n")
                break
        else:
            problem = done.stderr.decode(errors="replace").strip()[-300:]
            raise RewriteError(f"ruff could not format the workflow: {problem}. Reinstall ruff.")
    return source
