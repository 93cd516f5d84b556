"""Cheap questions for a screen: does freezing or repairing apply, and what has it saved?"""

import contextlib
import re
from pathlib import Path
from typing import Literal, NamedTuple

from amphitui.effects.recorder import source_digest
from amphitui.trace.fold import Fold
from amphitui.trace.moment import Moment

_FROZEN = re.compile(r"^# Frozen from run (\S+), which spent ([\d,]{1,24}|unknown) tokens", re.M)
_REPAIRS = "repaired.txt"


class Saving(NamedTuple):
    how: Literal["frozen", "repaired"]
    run: str
    """The id of the run that the code came from."""
    before: int | None
    """What that run spent. `None` is unknown."""
    now: int | None

    @property
    def tokens(self) -> int | None:
        """The tokens saved, which is negative if this run spent more."""
        return None if self.before is None or self.now is None else self.before - self.now


def can_freeze(fold: Fold) -> bool:
    """Tell whether the run has answered, with the agent in charge of some successful call."""
    in_charge = any(switch.why in ("main", "takeover", "entered") for switch in fold.switches)
    worked = (call.mode == "agent" and call.end and not call.end.error for call in fold.calls)
    return in_charge and Moment(fold).status == "answered" and any(worked)


def can_repair(fold: Fold) -> bool:
    """Tell whether the run has ended, and the agent mended some step of it."""
    moment = Moment(fold)
    return moment.finished is not None and moment.recoveries > 0


def saving(fold: Fold) -> Saving | None:
    """Compare a run of frozen or repaired code with the run that the code came from."""
    digests = {source.digest for source in fold.sources}
    with contextlib.suppress(OSError, ValueError):
        for line in reversed(_repairs(Path(fold.started.folder)).read_text("utf-8").splitlines()):
            digest, run, tokens = line.split()
            if digest in digests:
                return Saving("repaired", run, _number(tokens), _spent(fold))
    for source in fold.sources:
        if found := _FROZEN.search(source.text):
            return Saving("frozen", found[1], _number(found[2]), _spent(fold))
    return None


def frozen_mark(fold: Fold) -> str:
    return f"# Frozen from run {run_id(fold)}, which spent {_spelled(fold)} tokens."


def note_repair(fold: Fold, folder: Path, source: str) -> None:
    """Keep where repaired code came from beside the runs, since the diff has no room for it."""
    with contextlib.suppress(OSError), _repairs(folder).open("a", encoding="utf-8") as file:
        file.write(f"{source_digest(source)} {run_id(fold)} {_spelled(fold)}\n")


def run_id(fold: Fold) -> str:
    return re.sub(r"[^\w.-]", "_", fold.started.run[:40], flags=re.ASCII) or "unsaved"


def _repairs(folder: Path) -> Path:
    if folder.parent.name != "runs":
        raise FileNotFoundError("the run is not in a workdir")
    return folder.parent / _REPAIRS


def _spent(fold: Fold) -> int | None:
    spend = Moment(fold).spend
    return None if spend.unknown_tokens else spend.tokens


def _spelled(fold: Fold) -> str:
    return "unknown" if (tokens := _spent(fold)) is None else f"{tokens:,}"


def _number(text: str) -> int | None:
    return None if text == "unknown" else int(text.replace(",", "") or 0)
