"""The start of a workflow: the task's parts, and the settings that its arguments may come from."""

import datetime as dt
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from amphitui.rewrite import words
from amphitui.rewrite.deeds import Demonstration, leaves, parsed
from amphitui.rewrite.home import Home
from amphitui.rewrite.results import Part
from amphitui.rewrite.scope import Case, Scope, Variable
from amphitui.rewrite.secrets import TAG
from amphitui.rewrite.statements import Line, Statement, guard, let, lines
from amphitui.rewrite.strings import literal
from amphitui.rewrite.wording import Wording, read_wording

INPUT = "ota_context.user_input"


@dataclass
class Opening:
    scope: Scope
    wording: Wording
    statements: list[Statement] = field(default_factory=list)
    worded: bool = False
    """Whether the task is text that must be worded as the recorded one was."""
    imported: dict[str, Any] = field(default_factory=dict)
    """The secrets that the agent's file holds, each with what stands in for it in the proof."""

    def add(self, variable: Variable, code: str, values: list[Any], *parts: Part) -> None:
        self.statements.append(Line(code, variable.name, parts=list(parts)))
        self.scope = self.scope.bind(variable, values)

    def parse(
        self, kept: list[Statement], names: dict[str, str], secrets: dict[str, str]
    ) -> list[Statement]:
        """Write the lines that read the task, now that `names` says which parts are used."""
        fields, reads, holder = {}, list[Statement](), Variable("given", "task", "")
        plain = "\n".join(line.code for line in lines(kept) if line.answers is None)
        plain = re.sub(r"ActionCall\('[^']*'", "", plain)
        judged = "\n".join(line.code for line in lines(kept) if line.answers is not None)
        decides = re.search(r"EnterAgent|candidates=|Choice", judged)
        for at, slot in enumerate(self.wording.slots):
            variable, first = slot.variable, slot.values[0]
            alike = all(value == first for value in slot.values)
            # If the workflow spells this word elsewhere too, another would be only half obeyed.
            pinned = alike and isinstance(first, str) and repr(first) in plain
            # A model reads the whole task, so a part that only it needs may be anything.
            for_model = judged and (slot.used or not alike or (decides and type(first) is int))
            if variable.name in names and pinned:
                reads.append(let(variable, repr(first)))
            elif variable.name in names:
                fields[at] = names[variable.name]
                read = f"{holder.name}[{fields[at]!r}]"
                reads.append(let(variable, f"int({read})" if type(first) is int else read))
            elif any(secret in str(slot.values) for secret in secrets) or (
                for_model and not (alike and words.holds(plain, str(first)))
            ):
                fields[at] = f"detail_{at + 1}"
        templates = [redacted(each, secrets, "{{}}") for each in self.wording.templates(fields)]
        parts = [Part("checked", "the task is worded like", each[:200]) for each in templates]
        code = f"parse_task({INPUT}, {', '.join(map(literal, templates))})"
        return [Line(code, holder.name, effect=True, parts=parts), *reads]


def redacted(text: str, secrets: dict[str, str], instead: str) -> str:
    for secret in secrets:
        text = text.replace(secret, instead)
    return TAG.sub(instead, text)


def open_with(shown: list[Demonstration], home: Home, secrets: dict[str, str]) -> Opening:
    scope = Scope(tuple(Case(at, {}, tuple(each.deeds), (at,)) for at, each in enumerate(shown)))
    tasks = [each.task for each in shown]
    opening = Opening(scope, Wording([[json.dumps(t, default=str)] for t in tasks], []))
    _settings(opening, shown, home, secrets)
    keyed = [leaf for each in shown for deed in each.deeds for leaf in leaves(deed.arguments)]
    sent = [value for _, value in keyed]
    if all(parsed(task) is not None for task in tasks):
        opening.add(
            Variable("given", "task", "the task"), f"json.loads({INPUT})", [*map(parsed, tasks)]
        )
    elif not all(isinstance(task, str) for task in tasks) or all(t and t in sent for t in tasks):
        named = (key for key, value in keyed if value == tasks[0] and not words.is_weak(value))
        hint = next((key for key in named if key not in words.PLUMBING), "given")
        opening.add(Variable(hint, "task", "the task"), INPUT, tasks)
    elif any(task.strip() for task in tasks):
        opening.wording, opening.worded = read_wording(shown, secrets), True
        for slot in opening.wording.slots:
            opening.scope = opening.scope.bind(slot.variable, slot.values)
    else:
        message = "The runs had no input, so this one may ask for something else."
        opening.statements.append(guard(INPUT, message, "there is no input"))
    return opening


def _settings(
    opening: Opening, shown: list[Demonstration], home: Home, secrets: dict[str, str]
) -> None:
    starts = [each.fold.started for each in shown]
    for value, name in secrets.items():
        code, parts = f"os.environ[{name!r}]", []
        if TAG.fullmatch(value) and name in home.names:
            wrapped = "SecretStr" in home.names[name]
            code = f"{name}.get_secret_value()" if wrapped else name
            opening.imported[name] = SecretStr(value) if wrapped else value
        elif not TAG.fullmatch(value):
            parts = [Part("checked", f"the variable {name}", "holds a secret that the agent sent")]
        variable = Variable(name, "secret", f"the secret {name}")
        opening.add(variable, code, [value] * len(shown), *parts)
    days = [dt.date.fromtimestamp(start.time).isoformat() for start in starts]
    opening.add(
        Variable("today", "setting", "today's date"), "str(await recorded(date.today))", days
    )
    homes = [str(Path(start.cwd, start.file).parent) for start in starts]
    folders = [("home", "the agent's folder", "HOME", homes)]
    folders += [("cwd", "the working directory", "os.getcwd()", [start.cwd for start in starts])]
    for hint, about, code, values in folders:
        if all(len(value) > 1 for value in values):
            opening.add(Variable(hint, "setting", about), code, values)
    opening.add(
        Variable("context", "setting", "the context"), "context", [each.context for each in shown]
    )
