import asyncio
import os
import subprocess
import sys
import tracemalloc

import psutil
import pytest

from amphitui import tool_call
from amphitui.tools.shell import bash
from tests.tools.running import alive, decide, pids_in

FAMILY = """
sleep 60 & echo $! >> pids
setsid sleep 60 & echo $! >> pids
(trap '' TERM; exec sleep 60) & echo $! >> pids
(set -m; sleep 60 & echo $! >> pids)
echo so far; wait
"""
"""A child, one in its own session, one that ignores SIGTERM, and an orphan in its own group."""


async def test_it_is_bash_and_gives_stdout_as_it_is(tmp_path):
    assert await bash(r"printf ' %s\r\n' {1..2}; echo noise >&2") == " 1\r\n 2\r\n"
    assert await bash(r"printf 'caf\xe9'") == "caf\ufffd"
    assert await bash("pwd", cwd=str(tmp_path)) == f"{tmp_path}\n"


async def test_a_failure_has_the_code_and_both_streams():
    with pytest.raises(RuntimeError, match=r"(?s)exit code 3.*warned.*1 failed"):
        await bash("echo 1 failed; echo warned >&2; exit 3")
    with pytest.raises(RuntimeError, match="SIGKILL"):
        await bash("kill -9 $$")


async def test_bad_input_is_refused(tmp_path):
    with pytest.raises(ValueError, match="empty"):
        await bash(" ")
    with pytest.raises(NotADirectoryError):
        await bash("true", cwd=str(tmp_path / "no"))
    with pytest.raises(ValueError, match="Write it to a file"):
        await bash("#" * 2**22)


async def test_a_flood_keeps_its_ends_in_bounded_memory():
    await bash("true")
    tracemalloc.start()
    try:
        text = await bash("echo first; head -c 50000000 /dev/zero | tr '\\0' x; echo last")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (text[:6], text[-5:]) == ("first\n", "last\n")
    assert "[49,970,011 characters cut here]" in text
    assert peak < 5_000_000


async def test_a_timeout_ends_everything_and_keeps_the_output(tmp_path):
    with pytest.raises(TimeoutError, match="so far"):
        await bash(FAMILY, timeout=1000, cwd=str(tmp_path))
    assert not any(map(alive, await pids_in(tmp_path / "pids", 4)))


async def test_an_ended_command_does_not_go_on_to_its_next_part(tmp_path):
    command = "for n in {1..30}; do (sleep 60; : > late) & done; wait"
    with pytest.raises(TimeoutError):
        await bash(command, timeout=300, cwd=str(tmp_path))
    assert not (tmp_path / "late").exists()


async def test_a_stop_ends_everything(tmp_path):
    run = asyncio.create_task(decide(tool_call("bash", command=FAMILY, cwd=str(tmp_path))))
    pids = await pids_in(tmp_path / "pids", 4)
    run.cancel()
    await asyncio.wait([run])
    assert not any(map(alive, pids))


async def test_background_work_lasts_as_long_as_the_run():
    start = tool_call("bash", command="(while echo tick >&2; do sleep 0.02; done) & echo $!")
    wait = tool_call("bash", command="sleep 0.2")
    seen = []

    def look():
        seen.append({p.pid for p in psutil.process_iter() if alive(p.pid)})

    started, _ = await decide(start, wait, between=look)
    pid = int(started.tool_result)
    assert [pid in each for each in seen] == [True, True]
    assert not alive(pid)


def test_a_command_cannot_reach_the_keyboard():
    import fcntl
    import pty
    import termios

    program = (
        "import asyncio; from amphitui.tools.shell import bash\n"
        "print(asyncio.run(bash('cat; read x </dev/tty || echo no terminal')), input())"
    )
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"typed\n")
    try:
        printed = subprocess.check_output(
            [sys.executable, "-c", program],
            stdin=terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            timeout=30,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert printed == b"no terminal\n typed\n"
