"""Finds the secrets in what an agent sent, so that code can name them instead of holding them."""

import re
from collections.abc import Iterable

from amphitui.rewrite.deeds import Deed, leaves
from amphitui.trace.tags import looks_secret

TAG = re.compile(r"⟦secret:([\w.+-]+)⟧")
_NAMED = re.compile(r"(^|_)(password|passwd|passphrase|secret|api_?key)$", re.I)
_PAGING = re.compile(r"page|next|continuation|cursor", re.I)
_SHAPES = re.compile(
    r"(?:Bearer|Basic) (?P<API_TOKEN>[\w.~+/=-]{12,})"
    r"|\b(?P<API_KEY>(?:sk|pk|ghp|gho|glpat|xox[bp]|github_pat)[-_][\w-]{12,}|AKIA[A-Z0-9]{16})"
    r"|(?i:(?<![a-z_])(?:api_?key|access_token|token|secret)=)(?P<ACCESS_TOKEN>[\w.~+/-]{8,})"
    r"|(?:(?i:password=)|://[^\s/:@]+:(?=[^\s/@]+@))(?P<PASSWORD>[^\s/@&'\"⟦]{4,})"
)


def secrets_in(deeds: Iterable[Deed]) -> dict[str, str]:
    """Map each secret's text to the variable that it is, or could be, kept in.

    The journal has tagged those that it knew. Others are told by a parameter's name or by shape.
    """
    found: dict[str, str] = {}

    def add(value: str, name: str) -> None:
        name = re.sub(r"\W", "_", name, flags=re.ASCII)
        while name in found.values() and value not in found:
            name += "_2"
        found.setdefault(value, name)

    for key, value in (leaf for deed in deeds for leaf in leaves(deed.arguments)):
        if not isinstance(value, str):
            continue
        for tag in TAG.finditer(value):
            add(tag[0], tag[1].rstrip("+"))
        for shape in _SHAPES.finditer(value):
            add(shape[shape.lastgroup or 0], shape.lastgroup or "")
        named = looks_secret(key.replace("-", "_"), value) or (
            _NAMED.search(key) and len(value) > 3
        )
        if named and not _PAGING.search(key) and not any(known in value for known in found):
            add(value, key.upper())
    return found
