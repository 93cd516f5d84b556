"""Keeps the real terminal for the screen alone, below the level of `sys.stdout`.

Descriptor 0 reads nothing, and what is written to 1 and 2 is filed in the trace. A subprocess
starts in a session of its own, so it cannot open `/dev/tty`, and it ends when the workbench does.
"""

import codecs
import contextlib
import io
import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from amphitui.trace.events import Stream

Stray = Callable[[str, Stream], None]

_POSIX = os.name == "posix"
_real: list[int] = []
"""Copies of descriptors 0, 1 and 2 as they were, while they are diverted."""
_children: "set[subprocess.Popen[Any]]" = set()


class _Measuring(io.TextIOWrapper):
    """Stands as `sys.__stdout__`: its text is diverted, but it still tells the terminal's size."""

    def fileno(self) -> int:
        return _real[1] if _real else 1


def editor_streams() -> dict[str, Any]:
    """Give the options with which a subprocess gets the terminal after all."""
    streams = dict(zip(("stdin", "stdout", "stderr"), _real, strict=False))
    return streams | {"start_new_session": False}


@contextlib.contextmanager
def real_streams() -> Iterator[None]:
    """Have Textual's driver, which takes these as it is made, take the real terminal."""
    before = sys.__stdin__, sys.__stderr__
    if _real:
        _set("__stdin__", open(_real[0], closefd=False))  # noqa: SIM115
        _set("__stderr__", _writer(_real[1]))
    try:
        yield
    finally:
        _set("__stdin__", before[0])
        _set("__stderr__", before[1])


@contextlib.contextmanager
def shielded(stray: Stray) -> Iterator[None]:
    """Divert the descriptors and confine subprocesses. `stray` is called on other threads."""
    if not _POSIX:  # the Windows console is reached through these very descriptors
        yield
        return
    stdout = sys.__stdout__
    _flush()
    _real[:] = [os.dup(number) for number in range(3)]
    _replace(0, os.open(os.devnull, os.O_RDONLY))
    streams: dict[int, Stream] = {1: "stdout", 2: "stderr"}
    for number, stream in streams.items():
        reading, writing = os.pipe()
        _replace(number, writing)
        threading.Thread(target=_drain, args=(reading, stream, stray), daemon=True).start()
    _set("__stdout__", _Measuring(io.FileIO(1, "w", closefd=False), "utf-8", write_through=True))
    try:
        with _confined():
            yield
    finally:
        _flush()
        _set("__stdout__", stdout)
        for number, kept in enumerate(_real):
            os.dup2(kept, number)
        _real.clear()


def _set(name: str, stream: object) -> None:
    setattr(sys, name, stream)


def _writer(descriptor: int) -> TextIO:
    return open(descriptor, "w", encoding="utf-8", errors="replace", closefd=False)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()


def _replace(number: int, descriptor: int) -> None:
    os.dup2(descriptor, number)
    os.close(descriptor)


def _drain(descriptor: int, stream: Stream, stray: Stray) -> None:
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    while data := os.read(descriptor, 2**16):
        # A program may write one line in several pieces.
        while data[-1:] != b"\n" and len(data) < 2**16 and (more := _soon(descriptor)):
            data += more
        if text := decode(data).removesuffix("\n"):
            stray(text, stream)
    os.close(descriptor)


def _soon(descriptor: int) -> bytes:
    return os.read(descriptor, 2**16) if select.select([descriptor], [], [], 0.01)[0] else b""


@contextlib.contextmanager
def _confined() -> Iterator[None]:
    start, system = subprocess.Popen.__init__, os.system

    def start_apart(child: Any, *arguments: Any, **options: Any) -> None:
        # Code that chooses its own session or group has taken charge of the child's life.
        ours = not {"start_new_session", "process_group", "preexec_fn"} & options.keys()
        if ours:
            options["start_new_session"] = True
        start(child, *arguments, **options)
        if ours:
            _children.add(child)
            _children.difference_update([c for c in list(_children) if c.returncode is not None])

    def system_apart(command: Any) -> int:
        status = subprocess.call(command, shell=True)
        return status << 8 if status >= 0 else -status

    subprocess.Popen.__init__, os.system = start_apart, system_apart  # type: ignore[assignment,method-assign]
    try:
        yield
    finally:
        subprocess.Popen.__init__, os.system = start, system  # type: ignore[method-assign]
        end_children()


def end_children() -> None:
    """End the subprocesses that user code started and has not seen end."""
    while _children:
        if (child := _children.pop()).returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
