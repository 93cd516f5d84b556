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

_VERDICT = re.compile(
    r"(^|[.?] )(is|are|do|does|did|can|should|will|has|have)\b|\b(which|whether)\b", re.I | re.M
)


def ending(draft: Draft, scope: Scope, shown: list[Demonstration]) -> list[Statement]:
    runs = [shown[case.run] for case in scope.cases]
    answers = [run.answer.strip() for run in runs]
    outcome, read = scope.outcome, scope.evidence
    if outcome and outcome.source == "judged":
        return []  # the agent's conclusion stands
    asks = "?" in draft.told.tasks
    if not any(deed.acts if asks else deed.changes for run in runs for deed in run.deeds):
        return _answer(draft, scope, answers) or judgement.answer(draft, scope, answers)
    # A read after the last change is worth keeping only if the agent reported what it found.
    later = [v for v in read[-1:] if not outcome or v.number > outcome.number]
    asked = (v for v in later if v.name not in draft.consumed and _quoted(draft, scope, v, answers))
    last = next(asked, outcome)
    return _returning(last.name, last.about) if last else _returning("'Done.'", "fixed text")


def _answer(draft: Draft, scope: Scope, answers: list[str]) -> list[Statement] | None:
    """A run that changed nothing was for its answer. Give that without a model, if it can be."""
    told, read = draft.told, scope.evidence
    if not read:
        return None
    last, weighs = read[-1], told.composing or _VERDICT.search(told.tasks)
    derived = Deriver(scope, told).derive(answers, Want("", "text"))
    if derived and (sources := names_in(derived.code)) & {variable.name for variable in read}:
        unread = last.name not in sources
        doubted = any(weighs or literals.objection(r, told, unread, False) for r in derived.rest)
        if not doubted:
            return _returning(derived.code, "what was read")
    held = f"{scope.term(last).values} {told.tasks}"
    worked = any(not words.holds(held, n) for each in answers for n in words.NUMBER.findall(each))
    others = any(
        v.name not in draft.consumed and _quoted(draft, scope, v, answers) for v in read[:-1]
    )
    listed = any(isinstance(term.values[0], list) for term in views.fields(scope, [last]))
    long = any(len(str(as_data(value))) > 300 for value in scope.term(last).values)
    selects = (listed or long) and ("?" in told.tasks or _quoted(draft, scope, last, answers))
    return None if weighs or worked or others or selects else _returning(last.name, last.about)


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
