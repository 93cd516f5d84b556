import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amphitui.building.build import Build
from amphitui.project.options import Options
from tests.building.kit import DRAFT, TASK, Model, write_task
from tests.kit import amphitui, write


@pytest.fixture
def model(folder):
    write_task()
    with Model() as server:
        yield server


def build(model, *flags):
    return amphitui("build", "count.md", *flags, env=model.settings)


def counts():
    return {path.stem: path.read_text() for path in Path("counts").glob("*")}


def regression_test():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_count.py"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_task_becomes_one_file_that_needs_no_model_and_a_test_that_can_fail(model):
    done = build(model, "--yes")
    assert done.returncode == 0, done.stderr
    assert "Try it: amphitui run count.py --input shop=oslo" in done.stdout
    assert counts() == {"oslo": "12", "lima": "31"}
    source = Path("count.py").read_text()
    assert "bash_tool" not in source
    run = json.loads(amphitui("run", "count.py", "--input", "shop=pune", "--json").stdout)
    assert (run["answer"], run["tokens"], counts()["pune"]) == ("17 orders", 0, "17")
    assert amphitui("run", "count.py").stdout == "12 orders\n"
    assert "count.py exists" in build(model, "--again").stderr
    assert amphitui("run", "count.py", "--input", "shop=pune, but=twice").returncode
    for odd in "shop=", "shop=oslo, shop=lima", '{"shop": null}':
        assert "The input" in amphitui("run", "count.py", "--input", odd).stderr
    assert regression_test().returncode == 0
    Path("count.py").unlink()
    assert (build(model).returncode, Path("count.py").read_text()) == (0, source)
    shutil.rmtree(".amphitui")
    Path.cwd().rename(Path.cwd().with_name("moved"))
    assert regression_test().returncode == 0
    write("count.py", source.replace("str(total)", "str(total + 1)"))
    assert "content='13' where the run had '12'" in regression_test().stdout


def test_questions_and_approvals_wait_and_the_same_command_goes_on(model):
    model.questions = "QUESTION: Do blank lines count?"
    assert build(model).returncode == 3
    waiting = build(model, "--answer", "No, they do not.")
    assert (waiting.returncode, counts()) == (3, {})
    assert "It got as far as: doing example 1 of 2" in waiting.stderr
    assert amphitui("answer", "last", "yes").returncode == 0
    assert (build(model).returncode, counts()) == (3, {"oslo": "12"})
    Path("counts/oslo.txt").unlink()
    assert (build(model, "--yes").returncode, counts()) == (0, {"lima": "31"})
    assert "Do blank lines count?\nNo, they do not." in Path("count.py").read_text()
    asked = len(model.requests)
    assert (build(model).returncode, len(model.requests)) == (0, asked)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"gives_up": True}, "there are no orders"),
        ({"only_talks": True}, "no call of a tool worked"),
        ({"verdict": "NOT MET: the file is empty."}, "the file is empty"),
        ({"verdict": "It looks fine to me."}, "is not confirmed"),
        ({"draft": DRAFT.replace("str(total)", "'12'")}, "did not freeze"),
    ],
)
def test_a_build_that_falls_short_says_so_and_leaves_no_file(model, change, words):
    vars(model).update(change)
    done = build(model, "--yes")
    assert (done.returncode, done.stdout) == (5, "")
    assert words in done.stderr
    assert not list(Path().glob("*.py"))


def test_drafting_is_tried_again_without_doing_the_task_again(model):
    model.draft = "I cannot."
    assert build(model, "--yes").returncode == 5
    Path("counts/oslo.txt").unlink()
    assert amphitui("runs", "--prune", "--keep", "0").returncode == 0
    model.draft = DRAFT
    write("test_count.py", "mine")
    assert "test_count.py exists now" in build(model).stderr
    Path("test_count.py").unlink()
    assert (build(model).returncode, counts()) == (0, {"lima": "31"})


@pytest.mark.parametrize(
    ("where", "exit_code"), [("counts", 0), ("{'counts' if total == 12 else 'other'}", 5)]
)
def test_a_folder_that_only_the_first_example_made_is_always_made(model, where, exit_code):
    Path("counts").rmdir()
    making = f'    yield ActionCall("bash", command=f"mkdir -p {{os.getcwd()}}/{where}")\n'
    model.draft = DRAFT.replace("    path = ", f"{making}    path = ")
    assert build(model, "--yes").returncode == exit_code


def test_an_answer_for_a_question_approves_no_write(model):
    waiting = build(model, "--answer", "yes", "--again")
    assert (waiting.returncode, counts()) == (3, {})
    assert "Leave out --again" in waiting.stderr


def test_an_example_whose_write_was_denied_is_not_done(model):
    build(model)
    amphitui("answer", "last", "no")
    done = build(model)
    assert (done.returncode, counts()) == (5, {})
    assert "write_file was denied in example 1 of 2" in done.stderr


def test_an_example_that_ran_out_of_rounds_does_not_repeat_its_last_write(model):
    model.never_ends = True
    assert [build(model, "--yes").returncode for _ in range(2)] == [5, 5]
    assert Path("ledger").read_text() == "x\n" * 60


def test_a_build_goes_on_in_a_renamed_folder_and_from_a_fork_by_hand(model):
    model.gives_up = True
    assert build(model, "--yes").returncode == 5
    model.gives_up = False
    assert amphitui("fork", "last", env=model.settings).returncode == 0
    Path("counts/oslo.txt").unlink()
    Path.cwd().rename(Path.cwd().with_name("renamed"))
    done = amphitui("build", "../renamed/count.md", "--yes", env=model.settings)
    assert "Going on with the build" in done.stderr
    assert counts() == {"lima": "31"}


def test_only_one_process_works_on_a_build(model, monkeypatch):
    for name, value in model.settings.items():
        monkeypatch.setenv(name, value)
    with contextlib.closing(Build(Path("count.md"), None, Options())):
        assert "being built already" in build(model, "--yes", "--again").stderr
    assert build(model).returncode == 3


def test_a_value_in_a_task_with_no_examples_becomes_a_parameter(model):
    write_task('Count the orders of pune, with """quotes""", a \\ and {braces}.')
    model.questions = "PARAMETER: shop = pune\nPARAMETER: invented = Paris"
    assert build(model, "--yes", "-o", "out/my-count.py").returncode == 0
    assert amphitui("run", "out/my-count.py", "--input", '{"shop": "lima"}').stdout == "31 orders\n"


def test_what_cannot_be_built_is_refused_before_the_model_is_asked(model):
    assert "A build needs a model" in amphitui("build", "count.md").stderr
    assert "amphitui build count.md" in amphitui("run", "count.md").stderr
    write("count.py", "mine")
    assert "count.py exists" in build(model).stderr
    write_task(TASK.partition("## Examples")[1] + "\n- shop=oslo")
    assert "does not say what to do" in build(model, "-o", "other.py").stderr
    assert (model.requests, Path("count.py").read_text()) == ([], "mine")
