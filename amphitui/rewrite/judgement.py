"""Writes the statements that ask a model, each for one decision and with the data that it needs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from amphitui.rewrite import words
from amphitui.rewrite.deeds import ASK, as_data
from amphitui.rewrite.draft import Draft, Step
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Scope, Table, Variable
from amphitui.rewrite.statements import Line, Statement, let
from amphitui.rewrite.strings import literal
from amphitui.rewrite.told import Want


def arguments(
    draft: Draft,
    scope: Scope,
    wanted: dict[str, tuple[Want, list[Any], str]],
    known: dict[str, str],
) -> tuple[Step, dict[str, str]]:
    """Ask for the arguments of one call. Give the step, and the expression for each argument."""
    wants = [want for want, _, _ in wanted.values()]
    tool, first = wants[0].tool, wants[0]
    columns = [values for _, values, _ in wanted.values()]
    purpose = draft.told.descriptions.get(tool, "").strip().partition("\n")[0]
    about = f"The next step of the task calls the tool {tool}" + f": {purpose}" * bool(purpose)
    about = "The next step of the task asks the user a question" if tool == ASK else about
    short = ", ".join(f"{name!r}: {code}" for name, code in known.items() if len(code) < 70)
    facts = {"other_arguments": f"{{{short}}}"} if short else {}
    facts |= _facts(draft, scope, str(columns))
    parts = [Part("judgement", f"{tool}.{name}", why) for name, (_, _, why) in wanted.items()]
    is_text = all(isinstance(value, str) for value in columns[0]) and "enum" not in first.schema
    if len(wants) == 1 and is_text:
        note = f" ({first.schema['description']})" if "description" in first.schema else ""
        request = f"{about.rstrip('.')}. Reply with only its argument `{first.name}`{note}."
        variable = Variable(first.name, "judged", "a judgement")
        line = _line(f"LLMCall.chat({_brief(request, facts)})", variable, scope, columns[0], parts)
        code = variable.name if first.is_a(words.PROSE) else f"{variable.name}.strip()"
        return Step([line], scope.bind(variable, columns[0])), {first.name: code}
    schema = _object({want.name: _schema(want, v) for want, v in zip(wants, columns, strict=True)})
    if shared := {k: v for want in wants for k, v in want.schema.get("$defs", {}).items()}:
        schema["$defs"] = shared
    answers = [dict(zip(wanted, as_data(row), strict=True)) for row in zip(*columns, strict=True)]
    variable = Variable("decided", "judged", "a judgement")
    request = f"{about.rstrip('.')}. Give its arguments: {', '.join(wanted)}."
    line = _line(_structured(request, facts, schema), variable, scope, answers, parts)
    codes = {name: f"{variable.name}[{name!r}]" for name in wanted}
    return Step([line], scope.bind(variable, answers)), codes


def choice(draft: Draft, scope: Scope, chosen: list[str]) -> tuple[Step, Variable]:
    """Ask which of the recorded ways to go on applies."""
    options = list(dict.fromkeys(chosen))
    request = f"Which of these does the task call for next, given the above? {', '.join(options)}"
    prompt, variable = (
        _brief(request, _facts(draft, scope)),
        Variable("action", "judged", "a choice"),
    )
    code = f"LLMCall.structure_output({prompt}, constraint=Choice(choices={options!r}))"
    part = Part("judgement", " or ".join(options), "no rule that fits the runs decides which")
    line = _line(code, variable, scope, chosen, [part])
    return Step([line], scope.bind(variable, chosen, offered=False)), variable


def rows(
    draft: Draft, scope: Scope, table: Table, tool: str, chosen: Sequence[list[int] | int]
) -> tuple[Step, str]:
    """Ask which rows to act on. Give the step, and the expression for their positions."""
    several = isinstance(chosen[0], list)
    codes = [code for variable, code in table.columns if variable.evidence] or [table.columns[0][1]]
    listed = codes[0] if len(codes) == 1 else f"zip({', '.join(codes)}, strict=True)"
    facts = _facts(draft, replace(scope, entered=scope.entered | set(codes)))
    facts["candidates"] = f"dict(enumerate({listed}))"
    number = {"type": "integer", "minimum": 0}
    key, schema = ("numbers", {"type": "array", "items": number}) if several else ("number", number)
    which = "Which candidates, in order," if several else "Which one candidate"
    request = f"{which} should the task's next step, {tool}, be done for? Give the {key}."
    variable, answers = Variable("chosen", "judged", "a choice"), [{key: each} for each in chosen]
    what = f"which {'items' if several else 'item'} to call {tool} for"
    part = Part("judgement", what, "no rule that the task states picks them")
    line = _line(
        _structured(request, facts, _object({key: schema})), variable, scope, answers, [part]
    )
    return Step([line], scope.bind(variable, answers, offered=False)), f"{variable.name}[{key!r}]"


def answer(draft: Draft, scope: Scope, answers: list[str]) -> list[Statement]:
    variable = Variable("answer", "judged", "a judgement")
    prompt = _brief("Give the task's answer, from the above.", _facts(draft, scope, str(answers)))
    part = Part("judgement", "the answer", "the model composed it from the data")
    line = _line(f"LLMCall.chat({prompt})", variable, scope, answers, [part])
    return [line, Line(f"yield RETURN({variable.name})", effect=True)]


def hand_over(draft: Draft, scope: Scope, counts: list[int], done: list[str], why: str) -> Step:
    """Leave the next `counts` calls of each case to the agent."""
    taken = [case.deeds[:count] for case, count in zip(scope.cases, counts, strict=True)]
    after = scope.doing(case.deeds[count:] for case, count in zip(scope.cases, counts, strict=True))
    tools = ", ".join(dict.fromkeys(d.tool for deeds in taken for d in deeds if d.changes))
    later = ", ".join(dict.fromkeys(deed.tool for case in after.cases for deed in case.deeds))
    goal = "Do what is left of the task" + " for just the item above" * bool(scope.entered) + "."
    if later:
        goal = f"Make only the calls of {tools} that the task needs. Others will then call {later}."
    if done:
        goal += f" These steps are done, so do not repeat them: {', '.join(dict.fromkeys(done))}."
    facts = {name: code for name, code in _facts(draft, scope).items() if name != "instructions"}
    line = Line(
        f"yield EnterAgent({_brief(goal, facts)})",
        effect=True,
        parts=[Part("judgement", f"the calls of {tools}" if tools else "what to do next", why)],
        answers=[(case.run, deeds) for case, deeds in zip(scope.cases, taken, strict=True)],
    )
    # The agent's own conclusion is the answer, unless the workflow goes on to do more.
    outcome = Variable("outcome", "judged", "the agent")
    after = replace(after.bind(outcome, [None] * len(counts), offered=False), outcome=outcome)
    return Step([line, let(outcome, "None", inline=True)], after)


def _line(
    call: str, variable: Variable, scope: Scope, answers: list[Any], parts: list[Part]
) -> Line:
    runs = [case.run for case in scope.cases]
    comment = f"Judgement: {parts[0].why}."
    answered = list(zip(runs, answers, strict=True))
    return Line(f"yield {call}", variable.name, parts=parts, comment=comment, answers=answered)


def _facts(draft: Draft, scope: Scope, decided: str = "") -> dict[str, str]:
    """Name what the model is shown. A guessed read that left no mark on the result is not."""
    said = words.roots(decided[:100_000]) - words.GRAMMAR - words.roots(draft.told.text)
    said |= set(words.NUMBER.findall(decided[:100_000]))

    def left_a_mark(variable: Variable) -> bool:
        text = str(scope.term(variable).values)[:100_000]
        return bool(said & (words.roots(text) | set(re.findall(r"\d{3,}", text))))

    def came_to_nothing(variable: Variable) -> bool:
        again = any(
            v.about == variable.about and v.number > variable.number for v in scope.variables
        )
        return again and all(value in ([], {}) for value in scope.term(variable).values)

    shown = [v for v in scope.evidence if not (v in draft.guessed and came_to_nothing(v))]
    if any(left_a_mark(variable) for variable in shown):
        doubtful = (v for v in shown[:-1] if v in draft.guessed and v.name not in draft.consumed)
        unused = [variable for variable in doubtful if not left_a_mark(variable)]
        shown = [variable for variable in shown if variable not in unused]
    return draft.background | {variable.name: variable.name for variable in shown}


def _brief(request: str, facts: dict[str, str]) -> str:
    return f"brief({', '.join([literal(request), *(f'{k}={v}' for k, v in facts.items())])})"


def _structured(request: str, facts: dict[str, str], schema: dict[str, Any]) -> str:
    constraint = f"JsonSchema(schema_dict={literal(schema)})"
    return f"LLMCall.structure_output({_brief(request, facts)}, constraint={constraint})"


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _schema(want: Want, values: list[Any]) -> dict[str, Any]:
    schema = {k: v for k, v in want.schema.items() if k not in ("title", "default", "$defs")}
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
    return schema or {"type": kinds.get(type(values[0]), "object")}
