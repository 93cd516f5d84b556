"""Decides whether an equal value is the source of an argument, or equal by chance."""

from dataclasses import replace
from typing import get_args

from amphitui.rewrite import words
from amphitui.rewrite.scope import Source, Term
from amphitui.rewrite.told import Told, Want

_TRUST = {source: at for at, source in enumerate(get_args(Source))}


def choose(equals: list[Term], want: Want, told: Told, beside: str | None = None) -> Term | None:
    """Pick among terms that all give the wanted value. `beside` is the text around it, if any."""
    context = f"{want.name} {beside or ''}"

    def rank(term: Term) -> tuple[int, ...]:
        source, own = term.variable.source, f"{term.hint} {' '.join(term.variable.near)}"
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
    if term.varies or source in ("counter", "secret"):
        return True
    context = f"{want.name} {beside or ''}"
    related = words.akin(f"{term.hint} {' '.join(term.variable.near)}", context)
    if source == "setting" and term.cost:
        return False
    if not words.is_weak(value):
        if (source == "task" and not term.cost) or not words.is_plain(str(value).lower()):
            return True
        if source == "task":
            # A file is often named after what it holds, which is no reason to link the two.
            named = term.hint in ("name", "stem", "folder") and not _is_file(want)
            return not (
                named
                and (
                    want.is_a(words.PLUMBING) or words.roots(str(value)) <= words.roots(told.fixed)
                )
            )
        # A word that the agent was told needs no source, even if the data happens to hold it.
        told_it = words.holds(told.fixed.lower(), str(value).lower())
        return not told_it or (bool(related) and beside is None) or term.code == term.variable.name
    is_default = beside is None and "default" in want.schema and want.schema["default"] == value
    if value in (None, "") or isinstance(value, list | dict):
        return beside is None and words.stems(term.hint) == words.stems(want.name)
    if source in ("task", "answer") or (term.code == term.variable.name and source != "setting"):
        knob = want.is_a(words.KNOBS) or words.stems(beside or "") & words.KNOBS
        fixed = is_default or (knob and str(value) in ("0", "1")) or term.cost > 1
        return bool(related) or not (fixed or isinstance(value, bool) or _is_spoken(value, beside))
    if "id" in words.stems(term.hint):
        return bool(related or words.akin(term.variable.hint, f"{context} {want.tool}"))
    return bool(related) and not (term.cost > 1 or _is_spoken(value, beside))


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
