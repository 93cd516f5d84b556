"""Decides whether an equal value is the source of an argument, or equal by chance."""

import re
from dataclasses import replace
from typing import get_args

from amphitui.rewrite import words
from amphitui.rewrite.deeds import as_data
from amphitui.rewrite.scope import Source, Term
from amphitui.rewrite.told import Told, Want

_TRUST = {source: at for at, source in enumerate(get_args(Source))}
_PROGRAMS = frozenset(["cmd", "command", "script", "sql"])
_UNITS = {
    r"°|\b([CF]|degrees)$": "temperature celsius",
    r"[$€£]|\b(USD|EUR|GBP|dollars|euros)$": "amount balance cost price total",
    r"\b(left|remaining)$": "count quantity stock",
}
"""What a number measures, going by the sign or the word beside it."""


def choose(equals: list[Term], want: Want, told: Told, beside: str | None = None) -> Term | None:
    """Pick among terms that all give the wanted value. `beside` is the text around it, if any."""
    context = f"{want.name} {beside or ''}"

    def rank(term: Term) -> tuple[int, ...]:
        source, own = term.variable.source, _names(term)
        weak = words.is_weak(term.values[0]) and not term.varies
        trust = _TRUST[source] if source != "item" else _TRUST["answer"]
        first = (source != "counter", -words.akin(own, context) * weak, trust // 2, term.cost)
        return *first, trust, -words.akin(term.hint, context), -told.names(term.hint)

    ranked = sorted((t for t in equals if _believable(t, want, told, beside)), key=rank)
    if not ranked:
        return None
    best = ranked[0]
    tied = [term for term in ranked if rank(term) == rank(best) and term.hint != best.hint]
    rivals = [term for term in ranked[1:] if rank(term) == rank(best)]
    if best.variable.source == "task":
        # The same short value stands twice in the task, and nothing says which is meant.
        tied = [term for term in rivals if term.variable is not best.variable]
    else:
        tied = [term for term in tied if term.variable is best.variable and not term.cost]
    if not tied or best.varies:
        return best
    codes = ", ".join(term.code for term in [best, *tied[:3]])
    return replace(best, code=f"only([{codes}], {want.name!r})")


def _believable(term: Term, want: Want, told: Told, beside: str | None) -> bool:
    source, value = term.variable.source, term.values[0]
    if term.varies or source in ("counter", "worked", "secret"):
        return True
    if source == "setting" and term.cost:
        return False
    if words.is_weak(as_data(value)):
        return _despite_being_short(term, want, told, beside)
    if (source == "task" and not term.cost) or not words.is_plain(str(value).lower()):
        return True
    if source == "task":
        # A file is often named after what it holds, which is no reason to link the two.
        named = "Path(" in term.code and not _is_file(want)
        told_it = words.roots(str(value)) <= words.roots(told.fixed)
        return not (named and (told_it or want.is_a(words.PLUMBING)))
    # A word that the agent was told needs no source, even if the data happens to hold it.
    told_it = words.holds(told.fixed.lower(), str(value).lower())
    related = beside is None and words.akin(term.hint, want.name)
    return not told_it or bool(related) or term.code == term.variable.name


def _despite_being_short(term: Term, want: Want, told: Told, beside: str | None) -> bool:
    """A value such as 1 or "yes" is linked only if the names around it agree too."""
    variable, value = term.variable, as_data(term.values[0])
    if value in (None, "") or isinstance(value, list | dict):
        return beside is None and words.stems(term.hint) == words.stems(want.name)
    in_path = variable.source == "task" and _is_file(want) and not want.is_a(_PROGRAMS)
    if term.cost == 2 or (_is_spoken(value, beside) and not in_path):
        return False
    context = f"{want.name} {beside or ''}"
    context += "".join(f" {of}" for unit, of in _UNITS.items() if re.search(unit, beside or ""))
    # An id is named after its thing, which the tool's name may give.
    context += f" {want.tool}" * (want.is_a(words.IDS) or beside is not None)
    if words.akin(_names(term), context):
        return True
    if term.hint == "id" and want.is_a(words.IDS) and beside is None and value not in (0, 1):
        return True
    if variable.source not in ("task", "answer") and term.code != variable.name:
        return False
    is_default = beside is None and want.schema.get("default", ...) == value
    is_knob = words.stems(context) & words.KNOBS and str(value) in ("0", "1")
    contested = variable in told.contested or (variable.source == "result" and value in (0, 1))
    return not (is_default or is_knob or contested or isinstance(value, bool))


def _names(term: Term) -> str:
    """Give the words that say what a value is."""
    if any(term.variable.near):
        return " ".join(
            term.variable.near
        )  # its hint was taken from an argument, so is no evidence
    return term.hint + f" {term.variable.hint}" * ("id" in words.stems(term.hint))


def _is_file(want: Want) -> bool:
    web = words.stems(f"{want.tool} {want.name}") & {
        "http",
        "url",
        "api",
        "endpoint",
        "key",
        "query",
    }
    return want.is_a(words.PLUMBING) and not web


def _is_spoken(value: object, beside: str | None) -> bool:
    """Tell whether a short word inside a text is more likely the text's own."""
    return beside is not None and str(value).lower() in words.GRAMMAR | {"no", "yes", "ok"}
