"""Every task, frozen from its recordings, must get an input that it has never seen right."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.rewrite import fifth_tasks, fourth_tasks, second_tasks, tasks, third_tasks
from tests.rewrite.freezing import trial

SETS = tasks, second_tasks, third_tasks, fourth_tasks, fifth_tasks
ALL = [task for each in SETS for task in each.TASKS]
SETTINGS = Path(__file__).parents[2] / "pyproject.toml"


@pytest.mark.parametrize("task", ALL, ids=lambda task: task.name)
async def test_the_unseen_input_comes_out_right(task, tmp_path):
    tried = await trial(task, tmp_path)
    assert tried.right, tried.frozen.source
    assert not tried.outcome.fell_back
    assert tried.frozen.needs_model == bool(task.judge) == bool(tried.outcome.asked)
    lint = [sys.executable, "-m", "ruff", "check", "--no-cache", "--ignore=I", tried.frozen.path]
    linted = subprocess.run([*lint, f"--config={SETTINGS}"], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout
