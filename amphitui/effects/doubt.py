"""Tells from a write's error whether it may have been done all the same.

The error is from somebody else's code, so its class and its words are all that there is to go by.
"""

import re

STATUS = re.compile(r"(?<![\w=./#-])(?<!\w:)[45][0-9][0-9](?![\w/-]|[.,][0-9])")
"""An HTTP status that stands by itself, and not a port or a part of an id."""

_SERVERS_FAULT = re.compile(r"(?<![\w./#-])(?:50[0-9]|52[0-9]|408)(?![\w/-]|[.,][0-9])")
_LOST_CLASS = re.compile(
    "timeout|connect|protocol|brokenpipe|incomplete|chunk|payload|decod|pars|validation", re.I
)
_LOST_WORDS = re.compile(
    r"time[d ]*out|\bconnection\b|disconnect|broken pipe|taken? effect|incomplete ?read"
    r"|empty reply|transfer closed|unexpected eof|killed by|was cancelled",
    re.I,
)
_NO_REASON = re.compile(
    r"The command failed with exit code [0-9]+\.|Error executing tool \S+|.* gave no reason\."
)
"""What our shell, and an MCP server, say of a failure when they have nothing to tell."""
_REFUSING_BASES = "ValueError", "LookupError"
_REFUSING_CLASS = re.compile(
    r"^(?:Exception|(?:Runtime|NotImplemented|Page)Error|NoMatch|Injected|UnexpectedResult)$"
    r"|NotFound|NoSuch|Exists|ADirectory|Permission|Denied|Forbidden|Unauthori|Conflict|Integrity"
)


def leaves_doubt(class_name: str, builtin: str, text: str) -> bool:
    """Only a clear refusal does not. `builtin` names the class's nearest built-in base.

    A tool refuses with a status below 500, or with the kind of error that people raise on purpose.
    Any other kind, such as a `KeyError`, may have come from reading the reply to a finished write.
    """
    if is_outage(class_name, builtin, text) or _NO_REASON.fullmatch(text):
        return True
    is_on_purpose = builtin in _REFUSING_BASES or _REFUSING_CLASS.search(class_name)
    return not (is_on_purpose or STATUS.search(text))


def is_outage(class_name: str, builtin: str, text: str) -> bool:
    """Tell whether no proper reply came, so that the error says nothing about the call's data."""
    is_lost = _LOST_CLASS.search(f"{class_name} {builtin}") or _LOST_WORDS.search(text)
    return bool(is_lost or _SERVERS_FAULT.search(text))
