"""Times the installed `amphitui` command in a real pseudo-terminal, from outside.

A time runs from starting the process, or writing a key, until a known text is read back. Samples
of the things compared are interleaved, so that a busy machine slows both. Exits 1 on a miss.
"""

import argparse
import contextlib
import fcntl
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from pathlib import Path

AMPHITUI = str(Path(sys.executable).with_name("amphitui"))

AGENT = """
from amphitui import *

class Tools(OTAContext):
    pass

@Tools.tool(access="read")
async def double(n: int) -> int:
    return 2 * n

@Tools.tool(access="read")
async def fetch(size: int, line: int) -> str:
    return ("x" * (line - 1) + "\\n") * (size // line)

class Load(AmphibiousAutoma[Tools, Context]):
    async def on_workflow(self, ota_context, context=None):
        steps, *big = map(int, ota_context.user_input.split())
        for n in range(steps):
            yield ActionCall("double", n=n)
        if big:
            yield ActionCall("fetch", size=big[0], line=big[1])
        yield RETURN("finis")
"""
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("Trace")

Empty().run()
"""


class Terminal:
    def __init__(self, folder: Path, *command: str) -> None:
        self._fd, child = pty.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 36, 120, 0, 0))
        settings = {"TERM": "xterm-256color", "XDG_CONFIG_HOME": str(folder)}
        self._began = time.perf_counter()
        self._process = subprocess.Popen(
            command, stdin=child, stdout=child, stderr=child, cwd=folder, env=os.environ | settings
        )
        os.close(child)

    def until(self, text: str) -> float:
        """Give the seconds from the start, or from the last key, until `text` is painted."""
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._fd], [], [], 120)[0]:
                raise TimeoutError(f"{text!r} was never painted")
            seen = seen[-200:] + os.read(self._fd, 2**16)
        return time.perf_counter() - self._began

    def press(self, key: str) -> "Terminal":
        self._began = time.perf_counter()
        os.write(self._fd, key.encode())
        return self

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._fd], [], [], left)[0]:
                os.read(self._fd, 2**16)

    def delays(self, keys: dict[str, str], rounds: int) -> Iterator[float]:
        """Press each key in turn, at uneven moments, and time the text that it brings."""
        for _ in range(rounds):
            for key, text in keys.items():
                self.rest(random.uniform(0.08, 0.16))
                yield self.press(key).until(text)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._fd)


TABS = {"v": "No model was asked", "V": "Arguments"}
SCRUB = {"[": "LOOKING BACK", "]": "ANSWERED"}

Samples = tuple[list[float], list[float]]


def record(folder: Path, task: str) -> str:
    workdir = folder / task.replace(" ", "-")
    command = [AMPHITUI, "run", "load.py", "--input", task, "--workdir", str(workdir)]
    if not workdir.exists():
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return str(next(workdir.glob("runs/*")))


def starts(folder: Path, ours: list[str], base: list[str], text: str, count: int) -> Samples:
    samples: Samples = [], []
    for _ in range(count + 1):
        for times, command in zip(samples, (ours, base), strict=True):
            with contextlib.closing(Terminal(folder, *command)) as terminal:
                times.append(terminal.until(text))
    return samples[0][1:], samples[1][1:]  # the first of each only fills the caches


def keys_in_replays(
    folder: Path, tasks: tuple[str, str], keys: dict[str, str], count: int
) -> Samples:
    samples: Samples = [], []
    runs = [record(folder, task) for task in tasks]
    with contextlib.ExitStack() as stack:
        terminals = [
            stack.enter_context(contextlib.closing(Terminal(folder, AMPHITUI, "replay", run)))
            for run in runs
        ]
        for terminal in terminals:
            terminal.until("finis")
        for _ in range(count):
            for times, terminal in zip(samples, terminals, strict=True):
                times += terminal.delays(keys, 3)
    return samples


def keys_under_load(folder: Path, count: int) -> Samples:
    busy: list[float] = []
    idle: list[float] = []
    command = AMPHITUI, "load.py", "--input", "100000000"
    with contextlib.closing(Terminal(folder, *command)) as terminal:
        terminal.until("Arguments")
        for _ in range(count):
            busy += terminal.delays(TABS, 3)
            terminal.press(" ").until("PAUSED")
            idle += terminal.delays(TABS, 3)
            terminal.press(" ").until("RUNNING")
    return busy, idle


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=7)
    parser.add_argument("--only", default="", help="measure only the rows with this in their name")
    options = parser.parse_args()
    count, missed = options.samples, False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Bytecode is cached, as it is for any installed package.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        (folder / "load.py").write_text(AGENT)
        (folder / "empty.py").write_text(EMPTY_APP)

        def first_frame() -> Samples:
            ours = [AMPHITUI, "load.py", "--input", "1"]
            return starts(folder, ours, [sys.executable, "empty.py"], "Trace", count)

        def opening() -> Samples:
            long, short = ([AMPHITUI, "replay", record(folder, n)] for n in ("25000", "10"))
            return starts(folder, long, short, "finis", count)

        def keys(task: str, base: str, which: dict[str, str] = TABS) -> Callable[[], Samples]:
            return lambda: keys_in_replays(folder, (task, base), which, count)

        rows: list[tuple[str, str, float, Callable[[], Samples]]] = [
            ("first frame", "an empty Textual app", 2, first_frame),
            ("open 25,000 steps", "10 steps", 4, opening),
            ("scrub 25,000 steps", "100 steps", 3, keys("25000", "100", SCRUB)),
            ("key, run flat out", "the run paused", 3, lambda: keys_under_load(folder, count)),
            ("key, on a 50 MB result", "5 kB", 2, keys("3 50000000 80", "3 5000 80")),
            ("key, on a 5 MB line", "5 kB", 2, keys("3 5000000 5000000", "3 5000 5000")),
        ]
        print("| Measure | Median | Against | Median | Ratio | Limit |\n|---|--:|---|--:|--:|--:|")
        for title, against, limit, measure in rows:
            if options.only in title:
                ours, base = (statistics.median(each) * 1000 for each in measure())
                missed |= ours > limit * base
                figures = f"{ours:.0f} ms | {against} | {base:.0f} ms | {ours / base:.1f} | {limit}"
                print(f"| {title} | {figures} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
