"""Takes one call's own values out of its error, so that the errors of two calls can be compared."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from amphitui.effects.doubt import STATUS

NEAR_MISSES = " Near misses: "
"""Begins the end of a browser's error, which tells of the page and not of what went wrong."""

_WORD = re.compile(r"[\w@]+(?:[.+/-][\w@]+)*")
_BEFORE_A_CODE = re.compile(r"(?:code|status|errno|error)\W{1,4}$", re.I)


def general_error(error: str, arguments: Mapping[str, Any]) -> str:
    """Put `…` for each argument, number, id, address and path. Statuses and error codes stay."""
    text = " ".join(error.partition(NEAR_MISSES)[0].split())
    values = {" ".join(each.split()) for each in (*_values(arguments), *_command_words(arguments))}
    for value in sorted(values, key=lambda each: (-len(each), each)):
        if len(value) > 1 and value in text:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text)

    def general(word: re.Match[str]) -> str:
        start = word.start()
        is_code = STATUS.match(text, start) or _BEFORE_A_CODE.search(
            text[max(start - 10, 0) : start]
        )
        return "…" if re.search("[0-9@/]", word[0]) and not is_code else word[0]

    return re.sub("…(?: …)+", "…", _WORD.sub(general, text))


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _values(item)
    else:
        yield str(value)


def _command_words(arguments: Mapping[str, Any]) -> list[str]:
    with contextlib.suppress(ValueError):
        return shlex.split(str(arguments.get("command", "")))[1:]
    return []
