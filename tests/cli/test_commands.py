"""The real command, with no terminal."""

import json
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from tests.kit import AGENTS, COMMAND, amphitui, copy_examples, saved, write
from tests.model.server import MockServer, Reply, call

HEADER = """
import logging, os, subprocess, sys, time
from amphitui import *

class Tools(OTAContext):
    pass
"""


def agent_file(tools, *steps, name="agent.py"):
    body = "".join(f"        {step}\n" for step in steps)
    return write(
        name,
        f"""{HEADER}{tools}
class Agent(AmphibiousAutoma[Tools, Context]):
    main = think_unit(ToolWorker(), max_attempts=4)

    async def on_agent(self, ota_context, context=None):
        yield ThinkUnit("main")

    async def on_workflow(self, ota_context, context=None):
{body}""",
    )


TALLY = """
@Tools.tool
def tally(n: int = 0) -> int:
    with open("tally.txt", "a") as file:
        file.write(f"{n}\\n")
    if os.environ.pop("DIE", None):
        os._exit(9)
    return n
"""


def test_the_life_of_a_run(folder):
    waiting = amphitui("run", AGENTS / "invoices.py", "--json")
    report = json.loads(waiting.stdout)
    assert (waiting.returncode, report["status"], report["recoveries"]) == (3, "waiting", 1)
    assert f"amphitui resume {report['run']}" in waiting.stderr

    resumed = amphitui("resume", report["run"][:-2], stdin="yes\r\n")
    assert resumed.stdout == "5 invoices, 5,077.47 EUR. The report is in out/invoices.md.\n"
    assert "| 1043 | Pennine Cycles | 2,758.14 |" in (folder / "out/invoices.md").read_text()
    assert "3 FIXED euro_rate" in amphitui("replay", "last", "--print").stdout

    forked = amphitui("fork", "last", "--step", 3, "--result", 2, "--answer", "no")
    assert ("6,939.33 EUR" in forked.stdout, "step 6: save_report" in forked.stderr) == (True, True)
    assert "first differ at step 3" in amphitui("diff", report["run"], "last").stdout

    listed = json.loads(amphitui("runs", "--json").stdout)
    assert [run["tokens"] for run in listed] == [0, report["tokens"]]
    assert amphitui("runs", "--prune", "--keep", 1).stdout.count("answered") == 1


def test_a_recording_is_checked_from_another_checkout(folder):
    copy_examples(first := folder / "first")
    amphitui("run", "agents/assistant.py", cwd=first)
    second = folder / "second place"
    shutil.move(first, second)
    assert amphitui("check", "last", cwd=second).returncode == 0
    file = second / "agents/assistant.py"
    file.write_text(file.read_text().replace("Look before", "Think before"))
    changed = amphitui("check", second / ".amphitui")
    assert changed.returncode == 4
    assert all(fact in changed.stdout for fact in ("step 1", "assistant.py:", "Think before"))


def test_a_file_written_for_the_original_recovers_through_a_server(folder):
    source = agent_file(
        TALLY, '(done,) = yield ActionCall("tally", n=1)', "yield RETURN(done.result)"
    )
    names = "from bridgic.amphibious import *\nfrom amphitui import ToolWorker"
    source.write_text(source.read_text().replace("from amphitui import *", names))
    with MockServer(Reply(calls=[call("tally", n=2)]), "2") as server:
        write(".env", f"AMPHITUI_MODEL=mock\nOPENAI_BASE_URL={server.url}\n")
        done = amphitui("run", source, "--fail", "tally", "--max-fallbacks", 2)
    assert (done.stdout, (folder / "tally.txt").read_text()) == ("2\n", "2\n")


def test_a_resume_in_a_new_process_with_an_imported_agent_and_a_set(folder):
    tools = """
@Tools.tool
def words() -> set[str]:
    return set("the quick brown fox jumps over a lazy dog".split())
Tools.tool(request_human_tool)
"""
    agent_file(tools, "yield", name="shared.py")
    script = 'ScriptedLlm(tool_call("words"), tool_call("request_human", prompt="?"), "done")'
    write("main.py", f"from shared import *\nllm = {script}\n")
    assert (
        amphitui("run", "main.py:Agent", "--mode", "agent", env={"PYTHONHASHSEED": "1"}).returncode
        == 3
    )
    assert (
        amphitui("resume", "last", "--answer", "y", env={"PYTHONHASHSEED": "2"}).stdout == "done\n"
    )


def test_a_scripted_fallback_does_not_finish_a_real_models_run(folder):
    with MockServer(Reply(calls=[call("request_human", prompt="Which?")])) as server:
        flags = "--model", "mock", "--base-url", server.url
        assert " ".join(flags) in amphitui("run", AGENTS / "assistant.py", *flags).stderr
    refused = amphitui("resume", "last", "--answer", "this")
    assert (refused.returncode, "mock, which is not configured" in refused.stderr) == (2, True)


def test_a_forks_new_input_is_redacted(folder):
    amphitui("run", agent_file("", 'yield HumanCall("?")'))
    secret = {"SHOP_TOKEN": "tok-0123456789"}
    amphitui("fork", "last", "--step", 1, "--input", "tok-0123456789 caf\udce9", env=secret)
    assert saved().fold.started.forked_from
    assert (
        "tok-0123456789" not in (folder / saved().fold.started.folder / "journal.jsonl").read_text()
    )


def test_only_the_answer_reaches_stdout_and_no_control_reaches_either(folder):
    tools = """
logging.basicConfig(level=logging.INFO)
print("at import")

@Tools.tool
def noisy():
    print("printed \\x1b[2J", end="")
    logging.info("logged")
    subprocess.run(["echo", "from a child"])
    return input("Name? ")
"""
    steps = '(name,) = yield ActionCall("noisy")', 'yield RETURN("a\\x1b[2Jb " + name.result)'
    done = amphitui("run", agent_file(tools, *steps), "--answer", "north")
    assert done.stdout == "ab north\n"
    assert all(text in done.stderr for text in ("at import", "printed", "logged", "from a child"))
    assert "\x1b" not in done.stderr
    assert saved().finished.answer == "a\x1b[2Jb north"
    assert "logged" in amphitui("replay", "last", "--print").stdout


def test_a_handler_may_call_input_on_any_thread_and_a_task_may_exit(folder):
    file = write(
        "agent.py",
        """
        import asyncio, sys, time
        from amphitui import *

        async def leave():
            sys.exit(5)

        class Agent(AmphibiousAutoma[OTAContext, Context]):
            @human_channel
            async def desk(self, prompt):
                return await asyncio.get_running_loop().run_in_executor(None, input, prompt)

            async def on_workflow(self, ota_context, context=None):
                asyncio.get_running_loop().run_in_executor(None, time.sleep, 600)
                (error,) = await asyncio.gather(leave(), return_exceptions=True)
                yield RETURN(f"{(yield HumanCall('Where?'))}: {error}")
        """,
    )
    assert amphitui("run", file, "--answer", "north").stdout == "north: sys.exit(5) was called\n"


def test_approvals_on_the_console(folder):
    tools = "\nTools.tool(bash_tool, approval=True)\n"
    file = agent_file(tools, 'yield ActionCall("bash", command="touch one #\\rtwo")')
    nobody = amphitui("run", file, stdin="what?\n")
    assert (nobody.returncode, "touch one #\\rtwo" in nobody.stderr) == (3, True)
    denied = amphitui("resume", "last", stdin="no, not now\n")
    assert (denied.returncode, "not now" in denied.stderr) == (130, True)
    assert not (folder / "one").exists()
    assert amphitui("resume", "last", "--answer", "y").returncode == 0
    assert (folder / "one").exists()


def test_a_crash_between_a_write_and_its_record_leaves_it_in_doubt(folder):
    file = agent_file(TALLY, 'yield ActionCall("tally")', 'yield RETURN("done")')
    assert amphitui("run", file, env={"DIE": "1"}).returncode == 9
    assert "crashed" in amphitui("runs").stdout
    doubt = amphitui("resume", "last", stdin="rerun\n")
    assert (doubt.returncode, "tally (step 1)" in doubt.stderr) == (3, True)
    assert (folder / "tally.txt").read_text() == "0\n"
    assert amphitui("resume", "last", "--in-doubt", "rerun").stdout == "done\n"


def test_a_full_disk_halts_with_a_journal_that_resumes(folder):
    import resource

    steps = "for n in range(60):", '    yield ActionCall("tally", n=n)', 'yield RETURN("done")'

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    full = amphitui("run", agent_file(TALLY, *steps), preexec_fn=small_disk)
    assert (full.returncode, "make room, then resume" in full.stderr) == (1, True)
    assert saved().fold.notice == ""
    doubted = [call for call in saved().calls if call.end is None]
    assert amphitui("resume", "last", "--in-doubt", "rerun").stdout == "done\n"
    lines = (folder / "tally.txt").read_text().split()
    assert len(set(lines)) == 60
    assert len(lines) <= 60 + len(doubted)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("step", ['ActionCall("stuck")', 'HumanCall("stuck?")'])
def test_a_signal_stops_the_run_whatever_it_is_waiting_for(folder, number, step):
    tools = '\n@Tools.tool\ndef stuck():\n    print("stuck")\n    time.sleep(600)\n'
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    file = agent_file(tools, f"yield {step}")

    def heed():
        signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen([*COMMAND, "run", file], text=True, preexec_fn=heed, **pipes) as process:
        next(line for line in process.stderr if "stuck" in line)
        assert "in use" in amphitui("resume", "last").stderr
        process.send_signal(number)
        assert process.wait(60) == 130
    assert saved().status == "stopped"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("yield {}['absent']", "KeyError: 'absent'\n  at agent.py:14"),
        ("yield sys.exit(4)", "sys.exit(4) was called\n  at agent.py:14"),
        ("yield ActionCall('absent')", "no tool named 'absent'"),
        ("yield input()", "HumanCall"),
    ],
)
def test_a_failure_names_its_cause_and_line(folder, step, said):
    failed = amphitui("run", agent_file("", step), "--mode", "workflow")
    assert (failed.returncode, failed.stdout, "Traceback" in failed.stderr) == (1, "", False)
    assert said in failed.stderr


def test_a_model_that_is_missing_keyless_or_down(folder):
    agent = "run", agent_file("", "yield"), "--mode", "agent"
    for flags, said in ([], "AMPHITUI_MODEL"), (["--model", "gpt-4o"], "OPENAI_API_KEY"):
        refused = amphitui(*agent, *flags)
        assert (refused.returncode, said in refused.stderr) == (2, True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        down = amphitui(*agent, "--model", "m", "--base-url", url)
    assert (down.returncode, url in down.stderr, "Traceback" in down.stderr) == (1, True, False)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["absent.py"], "no file absent.py"),
        (["rnu"], "Did you mean run"),
        (["biuld", "task.md", "--yes"], "Did you mean build"),
        ([AGENTS / "invoices.py"], "needs a terminal"),
        (["replay", "last"], "no saved runs"),
        (["replay", AGENTS / "invoices.py", "--print"], "not an amphitui journal"),
        (["resume", AGENTS / "invoices.py"], "not an amphitui journal"),
        (["run", AGENTS / "invoices.py", "--fail", "x:0"], "TOOL:N"),
        (["run", AGENTS / "invoices.py", "--fail", "euro_rat"], "Did you mean euro_rate"),
        (["run", AGENTS / "release_notes.py", "--mode", "agent"], "needs on_agent"),
        (["fork", "last", "--step", "1", "--result", "yes"], "not JSON"),
    ],
)
def test_bad_usage(folder, arguments, said):
    refused = amphitui(*arguments)
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    assert said in refused.stderr


def test_create_never_overwrites(folder):
    assert [amphitui("create", "--base-dir", "new place").returncode for _ in range(2)] == [0, 1]
    assert amphitui("run", "new place/amphi.py").returncode == 0


def test_help_version_and_completion_import_nothing_slow(folder):
    timed = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert all(name in timed.stdout for name in ("freeze", "replay", "--max-fallbacks"))
    assert [name for name in ("textual", "openai", "pydantic") if f" {name}" in timed.stderr] == []
    assert amphitui("--version").stdout.startswith("amphitui 0.")
    typed = {
        "_AMPHITUI_COMPLETE": "bash_complete",
        "COMP_WORDS": "amphitui resume l",
        "COMP_CWORD": "2",
    }
    assert amphitui(env=typed).stdout == "plain,last\n"


@pytest.mark.parametrize("separator", ";\t")
def test_the_demo_reads_a_table_as_people_save_it(folder, separator):
    clean = (AGENTS / "data" / "invoices.csv").read_text("utf-8")
    heading, rest = clean.replace("USD", " usd").split("\n", 1)
    saved = f"{heading.title()}\n,,,,\n{rest}\n".replace(",", separator).replace("\n", "\r\n")
    write("mine.csv", saved, "utf-8-sig")
    done = amphitui("run", AGENTS / "invoices.py", "--input", "mine.csv", "--answer", "no")
    assert done.stdout.startswith("5 invoices, 5,077.47 EUR.")
