"""The wheel, installed in a clean environment outside the checkout."""

import subprocess
import sys

import pytest

from tests.kit import AGENTS, ROOT

pytestmark = pytest.mark.real


def run(*command):
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_examples_and_the_scaffold_run_and_pass_mypy(folder):
    python, amphitui = (folder / "env" / "bin" / name for name in ("python", "amphitui"))
    run(sys.executable, "-m", "venv", "env")
    run(python, "-m", "pip", "wheel", "--no-deps", ROOT)
    run(
        python,
        "-m",
        "pip",
        "install",
        "-c",
        ROOT / "constraints.txt",
        "mypy",
        *folder.glob("*.whl"),
    )
    listing = "from amphitui.project.discover import examples\nfor e in examples(): print(e.path)"
    examples = {path.rpartition("/")[2]: path for path in run(python, "-c", listing).splitlines()}
    assert examples.keys() == {path.name for path in AGENTS.glob("*.py")}
    assert "site-packages" in examples["invoices.py"]
    assert "5,077.47 EUR" in run(amphitui, "run", examples["invoices.py"], "--answer", "yes")
    run(amphitui, "create")
    assert "amphi.py" in run(amphitui, "run", "amphi.py")
    run(python, "-m", "mypy", "--strict", "amphi.py", *AGENTS.glob("*.py"))
