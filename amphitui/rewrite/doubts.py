"""Looks over a finished draft for signs that the task asks for more than the recordings show.

A draft can match every recording and still be wrong: a run in which a condition held says nothing
of what to do when it does not.
"""

import itertools
import re
from collections.abc import Collection

from amphitui.rewrite import conditions, words
from amphitui.rewrite.deeds import ASK, Demonstration, data_of
from amphitui.rewrite.draft import Draft
from amphitui.rewrite.scope import Table
from amphitui.rewrite.statements import Block, Statement, guard, lines, used, walk
from amphitui.rewrite.strings import literal
from amphitui.rewrite.wording import Wording

_ONE_SIDE = "a condition, and the runs show only one side of it"


def doubt(draft: Draft, wording: Wording, kept: list[Statement], shown: list[Demonstration]) -> str:
    """Give the reason to leave the draft's changes to the agent, or ""."""
    task, uses = draft.told.wording, used(kept)
    code = "\n".join(line.code for line in lines(kept))
    judged = any(line.answers is not None for line in lines(kept))
    deeds = [deed for each in shown for deed in each.deeds]
    answers_it = not any(deed.changes for deed in deeds) or re.search(
        r"\b(whether|otherwise)\b", task
    )
    if "EnterAgent" in uses or (judged and answers_it):
        return ""
    if code.count("candidates=") + code.count("constraint=Choice") > 2 or _chooses_twice(kept):
        return "the agent's choices follow no pattern that was found"
    chooses = "Choice" in uses or "candidates=" in code
    limits = (s.variable for s in wording.slots if conditions.comparison(s.variable) and not s.used)
    if not chooses and any(variable.name not in uses for variable in limits):
        return "the task sets a limit, and the runs do not show what it applies to"
    if not (draft.explained or chooses or "is_yes" in uses or re.search(r" if (not )?_v", code)):
        if words.CONDITION.search(task):
            return f"the task states {_ONE_SIDE}"
        if _dropped_a_check(kept, shown) and words.CHECKING.search(task):
            return f"the task implies {_ONE_SIDE}"
        if _dropped_a_check(kept, shown) and re.search(
            r"\b(if|unless)\b", draft.told.instructions, re.I
        ):
            return f"the instructions state {_ONE_SIDE}"
    blocks = (each for each in walk(kept) if isinstance(each, Block))
    loops = any(isinstance(each.head, Table) for each in blocks) or " for _v" in code
    empty = any(_is_empty(deed.result) for deed in deeds if not deed.changes)
    # One file holds any number of things, but one message or ticket may have been one of many.
    whats = {part.what for line in lines(kept) if line.answers is not None for part in line.parts}
    for_each = whats - {"write_file.content"} and re.search(r"\b(each|every\w*|any)\b", task, re.I)
    if not loops and (for_each or (empty and words.PLURAL.search(task))):
        return "the task is about each of some things, and the runs show no list of them"
    return ""


def with_answers_checked(
    kept: list[Statement], shown: list[Demonstration], uses: Collection[str]
) -> list[Statement]:
    """An answer that nothing uses may still have decided what the agent did next."""
    said = {str(d.result).strip().lower() for each in shown for d in each.deeds if d.tool == ASK}
    checked: list[Statement] = []
    for each in kept:
        checked.append(each)
        if isinstance(each, Block):
            each.body = with_answers_checked(each.body, shown, uses)
            each.orelse = with_answers_checked(each.orelse, shown, uses)
        elif each.tool == ASK and each.target not in uses:
            unless = f"{each.target}.strip().lower() not in {literal(sorted(said))}"
            message = "No run shows what follows this answer."
            checked.append(guard(unless, message, "the answer is as in the runs"))
    return checked


def _chooses_twice(kept: list[Statement]) -> bool:
    """Tell whether a model would choose rows inside a loop whose own rows it chose."""
    blocks = (each for each in walk(kept) if isinstance(each, Block))
    chosen = (b for b in blocks if isinstance(b.head, Table) and "['numbers']" in b.head.lists[0])
    return any("candidates=" in line.code for block in chosen for line in lines(block.body))


def _dropped_a_check(kept: list[Statement], shown: list[Demonstration]) -> bool:
    """Tell whether a read that came just before a change, or last of all, has no use."""
    results = used(kept)
    useful = {line.tool for line in lines(kept) if line.target in results}
    return any(
        not deed.acts and deed.tool not in useful and (after.changes if after else not deed.changes)
        for each in shown
        for deed, after in itertools.zip_longest(each.deeds, each.deeds[1:])
    )


def _is_empty(result: object) -> bool:
    data = data_of(result)
    inside = data.values() if isinstance(data, dict) else [data]
    return any(each == [] or data == "" or str(each).startswith("[No ") for each in inside)
