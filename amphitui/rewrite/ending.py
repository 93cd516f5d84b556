"""What the workflow returns. A closing remark is not worth a model call; an answer is."""

import re

from amphitui.rewrite import judgement, literals, views, words
from amphitui.rewrite.deeds import Demonstration, as_data, leaves
from amphitui.rewrite.derive import Deriver
from amphitui.rewrite.draft import Draft
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Variable, names_in
from amphitui.rewrite.statements import Line, Statement
from amphitui.rewrite.told import Want


def ending(draft: Draft, scope: Scope, shown: list[Demonstration]) -> list[Statement]:
    runs = [shown[case.run] for case in scope.cases]
    answers = [run.answer.strip() for run in runs]
    outcome, read = scope.outcome, scope.evidence
    if outcome and outcome.source == "judged":
        return []  # the agent's conclusion stands
    if any(deed.changes for run in runs for deed in run.deeds):
        later = [v for v in read if outcome is None or v.number > outcome.number]
        asked = [
            v
            for v in later[-1:]
            if v.name not in draft.consumed and _quoted(draft, scope, v, answers)
        ]
        last = next(iter(asked), outcome)
        return _returning(last.name, last.about) if last else _returning("'Done.'", "fixed text")
    if not read:
        return judgement.answer(draft, scope, answers)
    last = read[-1]
    facts = any(_quoted(draft, scope, variable, answers) for variable in read)
    numbers = [n for answer in answers for n in words.NUMBER.findall(answer)]
    worked = any(
        not words.holds(f"{scope.term(last).values} {draft.told.tasks}", n) for n in numbers
    )
    asks = draft.told.composing or re.search(
        r"\?\s*$|\b(which|whether|how many)\b", draft.told.tasks, re.I
    )
    if not (facts or worked or asks):
        return _returning(last.name, last.about)
    derived = Deriver(scope, draft.told).derive(answers, Want("", "text"))
    if derived and any(variable.name in names_in(derived.code) for variable in read):
        unread = last.name not in names_in(derived.code)
        plain = not any(literals.objection(rest, draft.told, unread, True) for rest in derived.rest)
        if plain and not (derived.rest and _asks_a_verdict(draft)):
            return _returning(derived.code, "what was read")
    values = scope.term(last).values
    several = any(isinstance(t.values[0], list) for t in views.fields(scope, [last]))
    others = any(
        v.name not in draft.consumed and _quoted(draft, scope, v, answers) for v in read[:-1]
    )
    short = all(len(str(as_data(value))) < 300 for value in values)
    if (
        short
        and facts
        and not (worked or others or several or draft.told.composing or _asks_a_verdict(draft))
    ):
        return _returning(last.name, last.about)
    return judgement.answer(draft, scope, answers)


def _asks_a_verdict(draft: Draft) -> bool:
    return bool(
        re.search(
            r"(^|[.?] )(is|are|do|does|did|can|should|will|has|have)\b|\b(which|whether)\b",
            draft.told.tasks,
            re.I | re.M,
        )
    )


def _quoted(draft: Draft, scope: Scope, variable: Variable, answers: list[str]) -> bool:
    """Tell whether the agent's answer repeats something that only this variable could tell it."""
    for value, answer in zip(scope.term(variable).values, answers, strict=True):
        for _, leaf in leaves(value):
            pieces = re.findall(r"[\w.@-]*\w", str(leaf))[:2000] if leaf is not None else []
            for piece in pieces:
                telling = words.NUMBER.fullmatch(piece) or not (
                    words.is_weak(piece) or piece.lower() in words.COURTESY
                )
                if (
                    telling
                    and words.holds(answer, piece)
                    and not words.holds(draft.told.text, piece)
                ):
                    return True
    return False


def _returning(code: str, about: str) -> list[Statement]:
    return [
        Line(f"yield RETURN({code})", effect=True, parts=[Part("derived", "the answer", about)])
    ]
