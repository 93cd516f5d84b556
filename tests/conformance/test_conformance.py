"""Programs written for the original, run here unchanged: cases/ against expected/.

The expected values were recorded from bridgic-amphibious 0.2.0, except those of corrections.py.
"""

import asyncio
import importlib.util
import json
import sys
from pathlib import Path

import pytest

from amphitui.compat import install

HERE = Path(__file__).parent


def load(name, path):
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def cases():
    install()
    load("support", HERE / "support.py")
    for path in sorted(HERE.glob("cases/*.py")):
        module = load(f"cases_{path.stem}", path)
        expected = json.loads((HERE / "expected" / f"{path.stem}.json").read_text("utf-8"))
        for name in sorted({*expected, *(n for n in vars(module) if n.startswith("case_"))}):
            yield pytest.param(getattr(module, name), expected[name], id=f"{path.stem}.{name}")


@pytest.mark.parametrize(("case", "expected"), list(cases()))
def test_case(case, expected, folder):
    got = asyncio.run(case())
    assert json.dumps(got, sort_keys=True) == json.dumps(expected, sort_keys=True)
