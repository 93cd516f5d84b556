"""Has the agent do a recorded task again, with the recording in place of the world.

When code and an agent's run disagree, either may be wrong. This shows whether the agent does the
same thing a second time. No tool runs.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from amphitui.core.signature import coerce
from amphitui.effects.budget import Meter
from amphitui.effects.effect import Effect
from amphitui.engine.run_setup import Setup
from amphitui.rewrite.auditing.comparing import Comparer, Wordings
from amphitui.rewrite.auditing.playback import Playback
from amphitui.rewrite.auditing.stop import Stop
from amphitui.rewrite.recording.recorded_calls import ASK_HUMAN, RecordedCall
from amphitui.rewrite.recording.recorded_runs import RecordedRun
from amphitui.rewrite.recording.recorded_values import as_data
from amphitui.trace.captioned_dict import Captioned


class Opinion(NamedTuple):
    run: RecordedRun
    repeats: bool
    """Whether the agent made the same writes, and gave the same answer, as the first time."""


async def second_opinion(
    run: RecordedRun, agent: Any, arguments: dict[str, Any], meter: Meter
) -> Opinion | None:
    """Return `None` if the agent does not finish, or asks for what the recording does not have.

    Raises what ends the agent's run, such as an error of the model.
    """
    comparer = Comparer(run, Wordings([run], is_lenient=True))
    playback, made, strayed = Playback(run, comparer), list[RecordedCall](), list[Stop]()

    async def stand_in(effect: Effect) -> Any:
        if effect.kind in ("llm", "value") or (effect.kind == "tool" and effect.remark):
            return await effect.execute()
        if effect.kind == "external":
            raise Stop("cannot decide", "An external agent has tools of its own.")
        name = ASK_HUMAN if effect.kind == "human" else effect.name
        given = {key: value for key, value in effect.request().items() if value is not None}
        schema = run.tools[name].schema if name in run.tools else {}
        made.append(call := RecordedCall(name, coerce(schema, given), access=effect.access))
        try:
            call.result = playback.answer(call, 0, ())
        except RuntimeError as error:
            call.error = str(error)
            raise
        except Stop as stop:
            if not call.writes:
                raise
            strayed.append(stop)
            call.result = next((e.result for e in playback.pending() if e.tool == name), "done")
        return call.result if isinstance(call.result, Captioned) else as_data(call.result)

    options = arguments | {"user_input": run.task, "mode": "agent"}
    try:
        answer = await Setup(stand_in=stand_in, outer_meter=meter).run(agent, **options)
    except Stop:
        asks_again = run.stopped and made and made[-1].tool == ASK_HUMAN
        return Opinion(run, repeats=True) if asks_again else None
    if agent.status != "answered":
        return Opinion(run, repeats=True) if run.stopped else None
    try:
        playback.check_complete()
    except Stop as stop:
        strayed.append(stop)
    repeats = not strayed and not comparer.answer(answer, playback.summary())[0]
    return Opinion(replace(run, attempts=made, answer=answer, by_agent=True, stopped=""), repeats)
