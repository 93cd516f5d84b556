"""Writes text as source: literals, and f-strings whose holes are escaped for where they stand."""

import re
from collections.abc import Callable
from typing import NamedTuple

from amphitui.rewrite import words
from amphitui.rewrite.scope import PLACEHOLDER, Term
from amphitui.rewrite.told import Want

_WIDTH = 56


class Hole(NamedTuple):
    term: Term
    format: str = ""

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(format(value, self.format) for value in self.term.values)


Piece = str | Hole
Hoist = Callable[[str, str], str]
"""Gives an expression a variable, named after a hint, and gives that variable."""


def literal(value: object) -> str:
    """Spell JSON data. Long text is cut into adjacent literals, so that no line is too long."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, float) and not re.search(r"\d", repr(value)):
        return f"float('{value}')"
    if not isinstance(value, str) or len(value) <= _WIDTH:
        return repr(value)
    return " ".join(map(repr, _chunks(value)))


def spell(pieces: list[Piece], hoist: Hoist | None) -> str:
    """Write one expression for a text with holes."""
    if all(isinstance(piece, str) for piece in pieces):
        return literal("".join(map(str, pieces)))
    if len(pieces) == 1 and isinstance(hole := pieces[0], Hole):
        return _alone(hole)
    operands: list[list[str] | str] = []
    for piece in pieces:
        if isinstance(piece, Hole) and not _fits_inline(piece.term.code):
            if hoist is None:
                operands.append(_alone(piece))
                continue
            code = hoist(piece.term.code, piece.term.hint.partition(" ")[0])
        else:
            code = piece.term.code if isinstance(piece, Hole) else ""
        if not operands or isinstance(operands[-1], str):
            operands.append([])
        atoms = operands[-1]
        assert isinstance(atoms, list)
        if isinstance(piece, Hole):
            atoms.append(f"{{{code}{':' * bool(piece.format)}{piece.format}}}")
        else:
            atoms += map(_escaped, _chunks(piece, 20))
    return " + ".join(each if isinstance(each, str) else _f_strings(each) for each in operands)


def escaped(hole: Hole, before: str, want: Want) -> Hole | None:
    """Guard a hole so that its value stays one piece of text, or give `None`."""
    term = hole.term
    if hole.format or all(map(words.is_number, term.values)) or "⟦secret:" in hole.texts[0]:
        return hole
    text = "_" if all(isinstance(value, str) for value in term.values) else "str(_)"
    if want.is_a(frozenset(["command", "cmd", "script"])):
        quote = _open_quote(before)
        if quote is None:
            return None
        form = f"in_quotes(_, {quote!r})" if quote else f"shlex.quote({text})"
    elif re.match(r"\s*(select|insert|update|delete|with)\s.*'", before, re.I | re.S):
        form = f"""{text}.replace("'", "''")""" if before.count("'") % 2 else "_"
    elif re.search(r"\?\S*=$", before) or (_is_address(before, want) and "/" not in hole.texts[0]):
        form = f"quote({text}, safe='@:,')"
    else:
        return hole
    guarded = term.then(form, hint=f"quoted_{term.hint}")
    return Hole(guarded) if guarded else None


def _is_address(before: str, want: Want) -> bool:
    web = words.stems(f"{want.tool} {want.name}") & {"http", "url", "uri", "endpoint", "api"}
    return bool(web) and before.endswith("/") and not before.endswith("//")


def _open_quote(command: str) -> str | None:
    """Give the quote that is open where a command ends, or `None` if quoting is not enough."""
    quote = ""
    for mark in re.findall(r"""\\.|<<|['"]""", command, re.S):
        if mark == "<<" and not quote:
            return None
        if mark[-1] == quote == "'" or mark == quote:
            quote = ""
        elif mark in ("'", '"') and not quote:
            quote = mark
    # Between these quotes is a program of its own, in which the value would be code.
    nested = re.search(r"""(\b(sed|awk|jq|eval|ssh|perl)\b[^|;&'"]*|\s-[ce]\s+)['"]""", command)
    return None if quote and nested else quote


def _alone(hole: Hole) -> str:
    code = hole.term.code
    if hole.format:
        return (
            f'f"{{{code}:{hole.format}}}"'
            if _fits_inline(code)
            else f"format({code}, {hole.format!r})"
        )
    return code if all(isinstance(value, str) for value in hole.term.values) else f"str({code})"


def _fits_inline(code: str) -> bool:
    """Before Python 3.12 a hole may hold neither a backslash nor its string's quote."""
    return len(PLACEHOLDER.sub("", code)) <= 36 and not re.search(
        r"""["\\{}#\n]|lambda| for """, code
    )


def _escaped(text: str) -> str:
    spelled = "".join(
        '\\"' if each == '"' else each if each == "'" else repr(each)[1:-1] for each in text
    )
    return spelled.replace("{", "{{").replace("}", "}}")


def _f_strings(atoms: list[str]) -> str:
    lines = [""]
    for atom in atoms:
        long = len(PLACEHOLDER.sub("", lines[-1] + atom)) > _WIDTH - 6
        if lines[-1] and long:
            lines.append("")
        lines[-1] += atom
    spelled = [
        f'f"{line}"'
        if "{" in line.replace("{{", "")
        else '"' + line.replace("{{", "{").replace("}}", "}") + '"'
        for line in lines
    ]
    return " ".join(spelled)


def _chunks(text: str, width: int = _WIDTH) -> list[str]:
    chunks = [""]
    size = width if text.isascii() else width // 2
    for word in re.findall(rf"[^ \n]{{0,{size}}}[ \n]?", text):
        if chunks[-1].endswith("\n") or len(chunks[-1]) + len(word) > size:
            chunks.append("")
        chunks[-1] += word
    return [chunk for chunk in chunks if chunk]
