"""Reading the user's own text files, however their editor saved them."""

import codecs
import difflib
import importlib.util
import os
from pathlib import Path


class LoadError(Exception):
    """A file or a setting cannot be used. The message names the cause and the next step."""


def read_text(path: Path) -> str:
    """Decode as Python would (UTF-8, a BOM, a coding line), and UTF-16 as PowerShell writes it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise LoadError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return data.decode("utf-16").replace("\r\n", "\n")
        if b"\0" in data:
            raise LoadError(f"{path} is binary, or UTF-16 with no BOM. Save it as UTF-8.")
        return importlib.util.decode_source(data)
    except (SyntaxError, UnicodeError) as error:
        raise LoadError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def split_target(target: str | os.PathLike[str]) -> tuple[Path, str]:
    """Split `FILE:Class` into a file that exists and a name, which may be empty."""
    file, name = os.fspath(target), ""
    head, colon, tail = file.rpartition(":")
    if colon and tail.isidentifier() and not os.path.exists(file):
        file, name = head, tail
    if os.path.isdir(file):
        raise LoadError(f"{file} is a folder. Name the agent's Python file.")
    if not os.path.exists(file):
        folder = Path(file).parent
        nearby = [str(path) for path in folder.glob("*.py")] if os.path.isdir(folder) else []
        close = difflib.get_close_matches(file, nearby, 1, 0.8)
        advice = f"Did you mean {close[0]}?" if close else "`amphitui create` writes a new agent."
        raise LoadError(f"There is no file {file}. {advice}")
    return Path(os.path.abspath(file)), name
