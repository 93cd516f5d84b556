"""Takes one call's own values out of its error, so that the errors of two calls can be compared."""

import contextlib
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from amphitui.effects.doubt import STATUS

NEAR_MISSES = " Near misses: "
"""Begins the end of a browser's error, which tells of the page and not of what went wrong."""
ANY_REST = "..."

_WORD = re.compile(r"[\w@]+(?:[.+-][\w@]+)*", re.ASCII)
"""Other scripts may have no spaces, and then a whole sentence would be one word."""
_BEFORE_A_CODE = re.compile(r"(?:code|status|errno|error|reason)\W{1,4}$", re.I)


def is_one_of(error: str, known: Iterable[str], arguments: Mapping[str, Any]) -> bool:
    """A known error that ends in ` ...` stands for any that begins like it."""
    text = general_error(error, arguments)
    return any(
        text.startswith(each.removesuffix(ANY_REST))
        if each.endswith(f" {ANY_REST}")
        else text == each
        for each in (general_error(each, arguments) for each in known)
    )


def general_error(error: str, arguments: Mapping[str, Any]) -> str:
    """Put `…` for each argument, number, date and long id. Statuses and error codes stay."""
    text = " ".join(error.partition(NEAR_MISSES)[0].split())
    values = {" ".join(each.split()) for each in (*_values(arguments), *_command_words(arguments))}
    for value in sorted(values, key=lambda each: (-len(each), each)):
        if len(value) > 1 and value in text:
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "…", text, flags=re.ASCII)
    sent = {word for value in values for word in _WORD.findall(value)}

    def general(found: re.Match[str]) -> str:
        word, (start, end) = found[0], found.span()
        if STATUS.match(text, start) or _BEFORE_A_CODE.search(text[max(start - 10, 0) : start]):
            return word
        digits = sum(map(str.isdigit, word))
        is_in_a_path = "/" in text[start - 1 : start] + text[end : end + 1]
        is_its_own = word in sent and (digits or is_in_a_path)
        is_data = word[0].isdigit() or "@" in word or digits > (2 if len(word) > 15 else 5)
        return "…" if is_its_own or is_data else word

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
