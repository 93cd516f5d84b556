"""agents/delegate.py, with a PATH that holds no real coding agent."""

from tests.external.outsiders import cli
from tests.kit import AGENTS, amphitui, write

EXAMPLE = AGENTS / "delegate.py"


def review(folder, *arguments):
    write("project/a.py", "def short(): pass\ndef long():\n    a = 1\n    return a\n")
    write("project/broken.py", "def (")
    return amphitui("run", EXAMPLE, "--input", "project", *arguments, env={"PATH": str(folder)})


def test_with_no_cli_it_measures_and_says_what_to_install(folder):
    done = review(folder)
    assert "a.py:2 long, 3 lines" in done.stdout
    assert "npm install -g" in done.stdout
    assert amphitui("run", EXAMPLE, "--input", "absent").returncode == 1


def test_it_delegates_only_when_told_to(folder):
    source = "call('suggest', function='long', advice='Return 1.'); call('agent_done', result='Ok')"
    cli(folder, source).rename(folder / "claude")
    assert "Return 1." not in review(folder, "--answer", "yes").stdout
    assert review(folder, "--answer", "claude").stdout.endswith("Ok\n- long: Return 1.\n")
    assert amphitui("check", "last").returncode == 0
