"""Starting an agent on a recording, with the input and the context that it began with."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amphitui.effects.halts import Unreplayable
from amphitui.engine.opening import classes_of, tags_for
from amphitui.engine.setup import Recording, Setup
from amphitui.project.loader import Agent
from amphitui.project.options import Options
from amphitui.trace import codec
from amphitui.trace.fold import Fold
from amphitui.trace.tags import MissingSecret
from amphitui.travel.origin import original

Cast = tuple[Agent, Setup, dict[str, Any]]
"""An agent, its setup, and the keywords for its `arun`."""


@contextlib.contextmanager
def cast(
    fold: Fold,
    journal: Path,
    agent: Agent | None,
    setup: Setup | None,
    options: Options | None,
    arguments: dict[str, Any],
) -> Iterator[Cast]:
    """Take the caller's agent; or else load the run's file, for its agent, model and context."""
    setup = setup or Setup()
    if agent is not None:
        yield agent, setup, arguments
        return
    with original(fold, journal, options) as file:
        setup = dataclasses.replace(setup, secrets={**file.secrets, **setup.secrets})
        yield file.agent(), setup, {"llm": file.llm, "context": file.context} | arguments


async def replay(
    recording: Recording, agent: Agent, setup: Setup, arguments: dict[str, Any]
) -> str:
    started, context = recording.fold.started, arguments.get("context")
    held = [context, arguments.get("ota_context")]
    tags = tags_for(agent, arguments.get("llm"), held, setup.secrets)
    find = classes_of(agent, agent.context_class, agent.ota_class).find
    stand_ins = {}

    def revived(encoded: Any) -> Any:
        while True:
            try:
                return codec.decode(encoded, tags, find)
            except MissingSecret as missing:
                if recording.journal or not (stand_in := tags.stand_in(name := str(missing))):
                    raise codec.Unrevivable(f"the secret {missing} is not known now") from None
                stand_ins[name] = stand_in

    if "user_input" not in arguments:
        try:
            arguments = arguments | {"user_input": revived(started.input)}
        except codec.Unrevivable as error:
            raise Unreplayable(f"Cannot bring back the run's input: {error}.") from None
    if context is None:
        context = _blank(agent.context_class)
    # A field that could not be recorded, such as a connection, keeps the value it has now.
    for name, encoded in (started.context if isinstance(started.context, dict) else {}).items():
        if name in type(context).model_fields:
            with contextlib.suppress(codec.Unrevivable):
                vars(context)[name] = revived(encoded)
    setup = dataclasses.replace(setup, recording=recording, secrets={**setup.secrets, **stand_ins})
    fixed = {"context": context, "mode": started.mode, "max_consecutive_fallbacks": started.limit}
    return await setup.run(agent, **arguments | fixed)


def _blank(kind: Any) -> Any:
    try:
        return kind()
    except ValueError:
        return kind.model_construct()
