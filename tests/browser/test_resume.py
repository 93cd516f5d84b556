"""A run that stops at a question is resumed by another process, with another Chromium."""

import json
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from benchmarks.browser.kills import browsers_of
from tests.browser.site import needs_chromium, post
from tests.kit import COMMAND, amphitui, write

pytestmark = needs_chromium

AGENT = """
from amphitui import *
from amphitui.browser import Browser

class Tools(OTAContext):
    pass

Tools.tools_from(Browser(patience=0.3))

class Visitor(AmphibiousAutoma[Tools, Context]):
    async def on_workflow(self, ota_context, context=None):
        for action, arguments in {steps!r}:
            if action == "ask":
                yield HumanCall(prompt="Go on?")
            else:
                [reply] = yield ActionCall(f"browser_{{action}}", **arguments)
        yield RETURN(reply.result)
"""
ASK, TEXT = ("ask", {}), ("text", {})


def click(name, role="button"):
    return "click", {"role": role, "name": name}


def write_agent(site, *steps):
    return write("visitor.py", AGENT.format(steps=[("goto", {"url": site.url}), *steps]))


def start(site, *steps):
    done = amphitui("run", write_agent(site, *steps))
    assert done.returncode == 3, done.stderr


def resume(*flags):
    return amphitui("resume", "last", "--answer", "yes", *flags)


def test_cookies_storage_and_tabs_come_back(site):
    site.pages["/"] = (
        200,
        {"set-cookie": "id=7"},
        """<title>Main</title><a href="/other" target="_blank">Other</a>
        <button onclick="localStorage.a = 'kept'; sessionStorage.b = 'too'">Keep</button>
        <button onclick="this.after(localStorage.a, ' ', sessionStorage.b)">Show</button>""",
    )
    site.pages["/other"] = lambda request: f"<title>Other</title>{request.headers['cookie']}"
    back = "switch_tab", {"name": "Main"}
    start(site, click("Keep"), click("Other", "link"), ASK, back, click("Show"), TEXT)
    done = resume()
    assert done.returncode == 0, done.stderr
    assert "kept too" in done.stdout


@pytest.mark.parametrize("answer", ["in place", "redirect"])
def test_the_page_after_a_write_comes_back_without_the_write(site, answer):
    receipt = f"<h1>Receipt</h1>{post('/confirm', 'Confirm')}"
    site.pages |= {"/": post("/pay", "Pay"), "/confirm": "Confirmed", "/receipt": receipt}
    site.pages["/pay"] = receipt if answer == "in place" else (303, {"location": "/receipt"}, "")
    start(site, click("Pay"), ASK, click("Confirm"), TEXT)
    assert resume().stdout.strip() == "Confirmed"
    assert [path for path, _ in site.posts] == ["/pay", "/confirm"]


def test_a_half_filled_form_halts_and_is_not_sent(site):
    site.pages["/"] = """<form method="post" action="/pay"><label>Amount <input name="a"></label>
        <button>Pay</button></form>"""
    start(site, ("fill", {"label": "Amount", "text": "5"}), ASK, click("Pay"))
    for _ in range(2):
        done = resume("--answer", "yes")
        assert done.returncode == 3
        assert "was half filled" in done.stderr
    assert site.posts == []
    site.pages["/pay"] = "Paid"
    advised = done.stderr.splitlines()[-1].partition(": amphitui ")[2].split()
    assert amphitui(*advised, "--answer", "yes").returncode == 0
    assert len(site.posts) == 1 and "5" in str(site.posts[0][1])


@pytest.mark.parametrize("keep", ["", "kept = a.value; a.value = ''"], ids=["field", "script"])
def test_what_was_typed_into_a_closed_dialog_is_not_lost_in_silence(site, keep):
    site.pages["/"] = f"""<button onclick="d.show()">Options</button>{post("/pay", "Pay")}
        <dialog id="d"><label>Amount <input id="a"></label>
        <button onclick="{keep}; d.close()">Close</button></dialog>"""
    typed = click("Options"), ("fill", {"label": "Amount", "text": "25"}), click("Close")
    start(site, *typed, ASK, click("Pay"))
    assert "was half filled" in resume().stderr
    assert site.posts == []


@pytest.mark.parametrize("answer", ["in place", "redirect"])
def test_a_restored_page_does_not_repeat_its_scripts_write(site, answer):
    receipt = "Thanks<script>fetch('/charge', {method: 'POST'})</script>"
    site.pages |= {"/": post("/buy", "Buy"), "/charge": "", "/receipt": receipt}
    site.pages["/buy"] = receipt if answer == "in place" else (303, {"location": "/receipt"}, "")
    start(site, click("Buy"), ASK, TEXT)
    assert resume().stdout.strip() == "Thanks"
    assert [path for path, _ in site.posts] == ["/buy", "/charge"]


def test_a_retry_fills_its_form_again(site):
    site.pages["/"] = """<form method="post" action="/pay"><label>Amount <input name="a"></label>
        <button>Pay</button></form>"""
    site.pages["/pay"] = 429, {}, "Later"
    agent = write_agent(site, ("fill", {"label": "Amount", "text": "5"}), click("Pay"))
    command = "batch", agent, "--inputs", write("rows.txt", "a\n")
    assert amphitui(*command).returncode == 1
    site.pages["/pay"] = "Paid"
    done = amphitui(*command, "--retry-failed")
    assert (done.returncode, site.posts) == (0, [("/pay", {"a": "5"})] * 2), done.stderr


def test_runs_with_one_sign_in_take_turns(site):
    site.pages |= {"/": post("/add", "Add"), "/add": post("/order", "Order"), "/order": "Done"}
    agent = write_agent(site, click("Add"), click("Order"))
    write(agent, agent.read_text().replace("patience=0.3", "sign_in='shop.json'"))
    assert amphitui("batch", agent, "--inputs", write("rows.txt", "a\nb\nc\n")).returncode == 0
    assert [path for path, _ in site.posts] == ["/add", "/order"] * 3


def test_a_page_that_has_changed_halts_until_it_is_back(site):
    site.pages |= {"/": "Order 1" + post("/delete", "Delete"), "/delete": "Deleted"}
    start(site, ASK, click("Delete"), TEXT)
    site.pages["/"], before = "Order 2" + post("/delete", "Delete"), site.pages["/"]
    done = resume()
    assert (done.returncode, site.posts) == (3, [])
    assert "is different now" in done.stderr
    site.pages["/"] = before
    assert resume().stdout.strip() == "Deleted"


def test_a_missing_chromium_halts_with_the_next_step_and_check_needs_none(site):
    site.pages["/"] = "Hello"
    missing = {"AMPHITUI_BROWSER": "/no/such/chromium"}
    done = amphitui("run", write_agent(site, TEXT), "--json", env=missing)
    assert json.loads(done.stdout)["status"] == "stopped"
    assert "Install Chromium" in done.stderr
    assert amphitui("resume", "last").stdout.strip() == "Hello"
    asked = len(site.gets)
    for command in ["check", "last"], ["audit", "visitor.py", "last"]:
        done = amphitui(*command, env=missing)
        assert done.returncode == 0, done.stdout + done.stderr
    assert len(site.gets) == asked


def test_showing_the_browser_needs_a_screen(site, monkeypatch):
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    done = amphitui("run", write_agent(site, TEXT), "--show-browser")
    assert "no screen to show the browser on" in done.stderr


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def waiting(site):
    """A run that waits on a page for a text, and its child processes."""
    site.pages["/"] = "<script>setInterval(() => fetch('/poll'), 300)</script>Working"
    site.pages["/poll"] = ""
    file = write_agent(site, ("wait_for", {"text": "Ready", "seconds": 100}), TEXT)
    with subprocess.Popen([*COMMAND, "run", file], stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: site.gets.count("/poll") > 2)
        yield run, psutil.Process(run.pid).children(recursive=True)
        run.kill()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_no_chromium_outlives_its_run(waiting, how):
    run, children = waiting
    assert any("chrom" in each.name() for each in children)
    run.send_signal(how)
    wait_until(lambda: not any(map(is_alive, children)))


def test_a_crashed_chromium_halts_with_the_next_step(waiting):
    run, children = waiting
    next(each for each in children if "chrom" in each.name()).kill()
    assert "Chromium has crashed or was closed. Resume the run" in run.communicate()[1]


def test_a_batch_shares_one_chromium_with_a_context_for_each_row(site, folder):
    site.pages["/"] = lambda r: (200, {"set-cookie": "id=7"}, r.headers.get("cookie", "new"))
    program = write("counted", '#!/bin/sh\necho started >> starts\nexec chromium "$@"\n')
    program.chmod(0o755)
    write("rows.txt", "a\nb\nc\nd\n")
    flags = "--inputs", "rows.txt", "--concurrency", "2", "--output", "out.jsonl"
    done = amphitui(
        "batch", write_agent(site, TEXT), *flags, env={"AMPHITUI_BROWSER": str(program)}
    )
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [row["answer"] for row in rows] == ["new"] * 4
    assert Path("starts").read_text() == "started\n"
    wait_until(lambda: not browsers_of(folder))
