"""What learned code must not do, although every run that it was drafted from would allow it."""

from pathlib import Path

import pytest

from tests.fleet import kit
from tests.fleet.learning_kit import (
    AGENT,
    WORKFLOW,
    draft,
    learn,
    learned,
    lines,
    paid,
    statuses,
    tasks,
)
from tests.kit import amphitui, write

ONE_AT_A_TIME = "--concurrency", "1"
CLOSED = 'LookupError("404: that bank has closed, and south has taken over")'
RECOVERING = '        note("asked", "recovery")'
THINK = '        yield ThinkUnit("clerk")'


@pytest.fixture(autouse=True)
def agent(folder):
    draft(WORKFLOW)
    return write("agent.py", AGENT)


def draft_a_step_that_only_a_model_repairs():
    """The rules cannot repair a value that is set outside the step."""
    outside = WORKFLOW.replace("    [found]", '    bank = "north"\n    [found]')
    draft(outside.replace('bank="north")', "bank=bank)"))
    either = """[paid] = yield ActionCall("pay", id=id, amount=found.result["amount"], bank=bank\
).allow_failure()
    if not paid.success:
        yield ActionCall("pay", id=id, amount=found.result["amount"], bank="south")"""
    paying = 'yield ActionCall("pay", id=id, amount=found.result["amount"], bank="north")'
    draft(outside.replace(paying, either), 2, when="failed in the first run")


def written_for(letter):
    return [line for line in lines("ledger") if f" {letter}-" in line]


@pytest.mark.parametrize("letter", ["Q", "N"], ids=["asks", "gives up"])
@pytest.mark.parametrize("before", [1, 4, 26], ids=["example", "trial", "spot check"])
def test_code_does_not_write_where_the_agent_stopped(letter, before):
    rows = [*tasks(range(before)), *tasks([50], letter=letter), *tasks(range(60, 68))]
    learn([*rows, *tasks(range(70, 73), letter=letter)], *ONE_AT_A_TIME)
    assert not written_for(letter)
    assert lines("ledger") == paid([*range(before), *range(60, 68)])


def test_a_stop_before_the_codes_first_read_binds_it_too():
    first = "    if not results:\n        note"
    early = f'    if id.startswith("N"):\n        return "CANNOT_MEND No."\n{first}'
    write("agent.py", AGENT.replace(first, early))
    rows = [
        *tasks(range(4)),
        *tasks([50], letter="N"),
        *tasks(range(4, 9)),
        *tasks([51], letter="N"),
    ]
    learn(rows, *ONE_AT_A_TIME)
    assert not written_for("N")


def test_a_row_that_gave_up_binds_nothing_once_its_retry_has_answered():
    write(
        "agent.py", AGENT.replace('id.startswith("N")', 'id == "A-1" and Path("outage").exists()')
    )
    Path("outage").touch()
    learn(tasks(range(3)))
    Path("outage").unlink()
    learn([], "--retry-failed")
    totals = learn(tasks(range(3, 9))).totals["learning"]
    assert (totals["code"], totals["warnings"]) == (3, [])


@pytest.mark.parametrize("retried", [0, 2])
def test_no_repair_skips_a_question_that_another_recovery_has_asked(retried):
    asking = f"""        if "S-9" in step[1]:
            return tool_call("request_human", prompt="May I?")
        if "S-7" in step[1]:
            Path("open").touch()
            return tool_call("pay", **json.loads(step[1]))
{RECOVERING}"""
    opening = """    if Path("open").exists():
        Path("open").unlink()
    elif (Path("moved")"""
    write("agent.py", AGENT.replace(RECOVERING, asking).replace('    if (Path("moved")', opening))
    failing = tasks([*range(70, 70 + retried), 90, 8, 91], letter="S")
    done = learn([*tasks(range(7)), *failing], *ONE_AT_A_TIME)
    assert (done.totals["waiting"], statuses()) == (2, ["serving"])


@pytest.mark.parametrize("drafter", ["rules", "model"])
@pytest.mark.parametrize(
    ("repaired", "other"),
    [
        ("404 Not Found\nSee the manual", "504 Gateway\nSee the manual"),
        ('409 Conflict: {"error": "it is closed"}', '409 Conflict: {"error": "it is paid"}'),
        ("The payment failed.\nIt is closed", "The payment failed.\nIt is paid"),
    ],
)
def test_a_repaired_write_is_made_only_after_the_same_error(drafter, repaired, other):
    either = f"LookupError({other!r} if id == 'S-9' else {repaired!r})"
    write("agent.py", AGENT.replace(CLOSED, either))
    if drafter == "model":
        draft_a_step_that_only_a_model_repairs()
    learn([*tasks(range(7)), "Pay S-8"], *ONE_AT_A_TIME)
    learn(tasks([10, 9], letter="S"), *ONE_AT_A_TIME)
    assert (statuses()[0], lines("asked")["recovery"]) == ("replaced", 2)


def test_a_row_whose_write_is_in_doubt_does_not_move_to_a_repair_of_another_error():
    # S-9's write fails once the recovery of S-8 has begun.
    failing = r"""while id == "S-9" and "recovery" not in Path("asked").read_text():
            time.sleep(0.01)
        note("tries", id)
        raise LookupError("No.\n" + ("504 Gateway" if id == "S-9" else "404 Not Found"))"""
    write("agent.py", "import time" + AGENT.replace(f"raise {CLOSED}", failing))
    learn(tasks(range(7)))
    learn(tasks([8, 9], letter="S"))
    assert (statuses(), lines("tries")["S-9"]) == (["replaced", "serving"], 1)


@pytest.mark.parametrize("guess", ["", '"404: that bank has closed, and south has taken over"'])
def test_a_drafts_write_may_not_fail_unnoticed(guess):
    draft(WORKFLOW.replace('"north")', f'"north").allow_failure({guess})'))
    learn([*tasks(range(7)), *tasks([8], letter="S")], *ONE_AT_A_TIME)
    assert (lines("asked")["recovery"], lines("banks")) == (1, {"north": 7, "south": 1})


def test_an_error_that_the_agent_only_tried_again_is_not_allowed():
    failing = """    if id == "A-0" and not Path("busy").exists():
        Path("busy").touch()
        raise ValueError("429 Too Many Requests")
    if id == "A-1":
        raise ValueError("409 It is booked")
    return note("ledger", f"book {id}")"""
    source = AGENT.replace('    return note("ledger", f"book {id}")', failing)
    again = '    steps[:0] = steps[:1] * (id == "A-0")\n    if id.startswith("Q"):'
    write("agent.py", source.replace('    if id.startswith("Q"):', again))
    draft(WORKFLOW.replace('"book", id=id)', '"book", id=id).allow_failure()'))
    learn(tasks(range(6)), *ONE_AT_A_TIME)
    [version] = learned()
    assert version["status"] == "serving"
    assert "409 It is booked" in version["code"] and "429" not in version["code"]


def test_a_run_with_a_write_in_doubt_is_left_to_the_agent_and_does_not_stop_learning():
    failing = '    if id == "A-1":\n        raise TimeoutError("no reply")\n    note("banks"'
    write("agent.py", AGENT.replace('    note("banks"', failing))
    draft(WORKFLOW.replace('"north")', '"north").allow_failure()'))
    learn(tasks(range(6)), *ONE_AT_A_TIME)
    [version] = learned()
    assert version["status"] == "serving" and "allow_failure" not in version["code"]
    assert lines("asked")["draft"] == 2


def test_a_second_try_that_does_something_else_does_not_release_a_stop():
    asks = '    if id.startswith("Q"):\n'
    holds = """    if id == "Q-50" and Path("seen").exists():
        return [tool_call("hold", id=id), tool_call("look", id="A-99")][len(results) - 1]
    if id == "Q-50":
        Path("seen").touch()
"""
    write("agent.py", AGENT.replace(asks, holds + asks))
    rows = [*tasks(range(4)), *tasks([50], letter="Q"), *tasks(range(4, 9)), "Pay Q-51"]
    done = learn(rows, *ONE_AT_A_TIME)
    assert "gave no result" in done.stderr and not written_for("Q")


def test_code_that_raises_before_a_write_has_given_way():
    source = AGENT.replace('return {"amount"', 'return {"why" if id[0] == "N" else "amount"')
    write("agent.py", source.replace('found["amount"]', 'found.get("amount", 0)'))
    booking = 'yield ActionCall("book"'
    draft(WORKFLOW.replace(booking, f'amount = found.result["amount"]\n    {booking}'))
    done = learn([*tasks(range(8)), "Pay N-50", *tasks(range(8, 11))], *ONE_AT_A_TIME)
    assert (statuses(), done.totals["unfinished"]) == (["serving"], 1)


def test_a_draft_that_gives_way_where_the_agent_asks_takes_the_other_rows():
    guard = '    if id.startswith("Q"):\n        raise Unforeseen("ask first")\n    [found]'
    draft(WORKFLOW.replace("    [found]", guard), 2, when="stopped to ask a person")
    learn([*tasks([0], letter="Q"), *tasks(range(1, 12)), *tasks([12], letter="Q")], *ONE_AT_A_TIME)
    assert (statuses(), learned()[0]["rows"], len(kit.inbox())) == (["serving"], 5, 2)
    assert lines("ledger") == paid(range(1, 12))


def test_a_spot_check_that_failed_is_judged_when_it_is_retried():
    Path("down-at-7").touch()
    learn([*tasks(range(26)), *tasks([26], letter="F")], *ONE_AT_A_TIME)
    assert statuses() == ["serving"]
    learn([], "--retry-failed")
    assert statuses()[0] == "withdrawn"


def test_a_second_try_that_fails_is_made_again_and_does_not_confirm_a_mistake():
    Path("slip-A-3").touch()
    Path("down-at-5").touch()
    learn(tasks(range(4)), *ONE_AT_A_TIME)
    learn(tasks(range(4, 12)), *ONE_AT_A_TIME)
    assert statuses() == ["rejected", "serving"]


def test_one_rows_exception_does_not_become_the_rule():
    learn([*tasks(range(8)), *tasks([8], letter="S")], *ONE_AT_A_TIME)
    learn([*tasks(range(9, 14)), *tasks([14], letter="S")])
    assert statuses() == ["replaced", "serving"]
    assert (lines("banks"), lines("asked")["recovery"]) == ({"north": 13, "south": 2}, 1)


@pytest.mark.parametrize(
    "error", ['TimeoutError("no reply")', 'LookupError("502 Bad Gateway")', 'KeyError("receipt")']
)
def test_a_write_that_may_have_gone_through_is_left_to_each_rows_own_recovery(error):
    write("agent.py", AGENT.replace(CLOSED, error))
    learn(tasks(range(8)))
    Path("moved").touch()
    learn(tasks(range(8, 12)))
    assert (statuses(), lines("asked")) == (["serving"], {"agent": 6, "draft": 1, "recovery": 4})


def test_a_hook_from_a_package_makes_its_write_once():
    tools, _, rest = AGENT.partition("class Payer(AmphibiousAutoma[Tools, Context]):")
    base = """
class Base(AmphibiousAutoma[Tools, Context]):
    async def after_action(self, ota_context, context=None):
        if ota_context.think_result.tool_calls[0].tool == "pay":
            yield ActionCall("hold", id=ota_context.user_input.split()[-1])
"""
    Path("shop").mkdir()
    write("shop/__init__.py", tools + base)
    write("agent.py", f"from shop import *\n\nclass Payer(Base):{rest}")
    learn(tasks(range(9)), "--drafter", "rules")
    assert (learned()[0]["rows"], set(lines("ledger").values())) == (3, {1})
    frozen = amphitui("freeze", learned()[0]["evidence"][0], "-o", "-")
    assert '"pay"' in frozen.stdout
    assert '"hold"' not in frozen.stdout


GUARDED = """
class Guarded(ToolWorker):
    async def before_action(self, ota_context, context=None):
        pass

class Payer"""


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (
            AGENT.replace("\nclass Payer", GUARDED).replace('ToolWorker("', 'Guarded("'),
            "Guarded has its own before_action",
        ),
        (
            AGENT.replace(THINK, f'        assert "B-" not in ota_context.user_input\n{THINK}'),
            "Payer.on_agent has code of its own",
        ),
    ],
    ids=["a worker's hook", "on_agent"],
)
def test_nothing_is_learned_if_code_would_skip_a_guard(source, why):
    write("agent.py", source)
    done = learn(tasks(range(8)))
    assert f"Nothing will be learned. {why}" in done.stderr
    assert (lines("asked"), lines("ledger")) == ({"agent": 8}, paid(range(8)))


def test_an_agent_that_returns_its_think_is_learned():
    returning = (
        '        said = yield ThinkUnit("clerk", max_attempts=9)\n        yield RETURN(said)'
    )
    write("agent.py", AGENT.replace(THINK, returning))
    assert learn(tasks(range(8))).totals["learning"]["code"] == 2


def test_dropping_a_repair_also_drops_what_it_was_made_from():
    learn([*tasks(range(8)), *tasks([8], letter="S")], *ONE_AT_A_TIME)
    assert "Dropped v1, v2." in amphitui("learned", "--drop", "2").stderr
    assert statuses() == ["dropped", "dropped"]


def test_a_repair_does_not_bring_back_what_was_forgotten_meanwhile():
    draft_a_step_that_only_a_model_repairs()
    forgetting = """        if "failed in the first run" in request.text:
            import subprocess, sys
            subprocess.run([sys.executable, "-m", "amphitui", "learned", "agent.py", "--forget"])
        drafts = """
    write("agent.py", AGENT.replace("        drafts = ", forgetting))
    done = learn([*tasks(range(8)), *tasks([8], letter="S")], *ONE_AT_A_TIME)
    assert statuses() == ["dropped", "dropped"]
    assert "v2 is not used" in done.stderr


def test_instructions_from_another_file_are_part_of_what_was_learned():
    write("agent.py", AGENT.replace('"Pay from the north bank."', 'Path("policy").read_text()'))
    write("policy", "Pay from the north bank.")
    learn(tasks(range(7)))
    write("policy", "Pay from the north bank, and only there.")
    learn(tasks([7]))
    assert (statuses(), lines("asked")["agent"]) == (["outdated"], 7)


def test_a_batch_ends_when_a_row_from_before_an_edit_answers():
    learn(tasks([1], letter="Q"))
    write("agent.py", f"{AGENT}\n# an edit\n")
    amphitui("answer", kit.inbox()[0]["run"], "yes")
    assert learn([]).totals["answered"] == 1


def test_a_draft_for_rows_that_no_longer_come_does_not_block_others():
    holding = """
async def on_workflow(self, ota_context, context=None):
    id = parse_task(ota_context.user_input, "Hold {id:word}")["id"]
    yield ActionCall("hold", id=id)
"""
    draft(holding, 2, when="Hold A-")
    learn(tasks(range(3)))
    learn(tasks(range(3, 15), "Hold"))
    assert statuses() == ["dropped", "serving"]
