import os
import runpy

import pytest

from amphitui import LoadError, ScriptedLlm, Setup, create_project
from amphitui.project import discover
from amphitui.project.loader import SeveralAgents, load
from amphitui.project.options import Options
from tests.kit import Person, write

AGENT = """
from amphitui import *

class Greeter(AmphibiousAutoma[OTAContext, Context]):
    async def on_workflow(self, ota_context, context=None):
        yield RETURN("héllo 世界")

if __name__ == "__main__":
    raise SystemExit("the main block ran")
"""


async def answer(target, **options):
    loaded = load(target, Options(**options))
    return await loaded.agent().arun(**loaded.arguments())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["my agents/代理 one.py", "json.py"])
async def test_files_as_people_save_them(folder, encoding, name):
    path = write(name, "")
    path.write_bytes(AGENT.replace("\n", "\r\n").encode(encoding))
    (path.parent / ".env").write_bytes("AMPHITUI_MODEL=m1\r\nDB_NAME=dev\r\n".encode(encoding))
    assert (await answer(path), load(path).model) == ("héllo 世界", "m1")
    assert "DB_NAME" not in os.environ
    assert [found.agents for found in discover.nearby()] == [["Greeter"]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = (\n", r"a\.py:1: SyntaxError: .*never closed"),
        ("\n\npass\nimport absent_module\n", r"a\.py:2: ModuleNotFoundError(?s:.*)Install it"),
        ("import sys\nsys.exit(1)\n", r"a\.py:2: SystemExit(?s:.*)__main__"),
        ("x = 1\n", "defines no agent"),
        ("x = 1\0", "binary, or UTF-16"),
        (AGENT + "context = 3\n", "`context` must be a Context"),
        (AGENT.replace("on_workflow", "other"), "nothing to run"),
    ],
)
async def test_an_unusable_file_says_why(folder, source, message):
    with pytest.raises(LoadError, match=message):
        await answer(write("a.py", source))


def test_a_file_in_a_legacy_encoding_or_with_a_mistyped_name(folder):
    with pytest.raises(LoadError, match="Save it as UTF-8"):
        load(write("invoices.py", "x = 1\ny = 2\nname = 'señal'", "cp1252"))
    with pytest.raises(LoadError, match=r"Did you mean invoices\.py"):
        load("invoice.py")


def test_a_class_that_another_extends_is_no_candidate(folder):
    path = write("a.py", AGENT + "class Polite(Greeter): pass\n")
    assert load(path).agent_class.__name__ == "Polite"
    write("a.py", path.read_text("utf-8") + "class Rude(Greeter): pass\n")
    with pytest.raises(SeveralAgents, match=r"a\.py:Polite") as raised:
        load(path)
    assert raised.value.names == ["Polite", "Rude"]
    assert load(f"{path}:Rude").agent_class.__name__ == "Rude"


async def test_a_load_sees_a_quick_edit_to_a_sibling(folder):
    path = write("a.py", AGENT.replace('"héllo 世界"', "words.WORD") + "import words\n")
    for word in "one", "two":
        sibling = write("words.py", f"WORD = {word!r}")
        assert await answer(path) == word
    assert load(path).watched == [path, sibling]


def test_where_the_model_comes_from(folder, monkeypatch):
    path = write("agents/a.py", AGENT + "fallback_llm = ScriptedLlm()\n")
    assert load(path).model == "scripted"
    write("agents/.env", "OPENAI_MODEL=beside")
    assert load(path).model == "beside"
    write(".env", "OPENAI_MODEL=here")
    assert load(path).model == "here"
    monkeypatch.setenv("OPENAI_MODEL", "environment")
    assert load(path).model == "environment"
    own = "llm = OpenAILlm('k', 'http://127.0.0.1:9/v1', OpenAIConfiguration(model='file'))\n"
    assert load(write(path, AGENT + own)).model == "file"
    flagged = load(path, Options(model="flag"))
    assert (flagged.model, flagged.llm.api_base) == ("flag", "http://127.0.0.1:9/v1")


async def test_the_scaffold_does_something_with_and_without_a_model(folder):
    path = create_project(task="Count the stock")
    assert "amphi.py" in await answer(path)
    loaded, llm = load(path), ScriptedLlm("counted")
    assert await Setup(Person()).run(loaded.agent(), **loaded.arguments(llm=llm)) == "counted"
    assert "Count the stock" in llm.requests[0].text


@pytest.mark.parametrize(
    "task", ["coding: utf-16", "a\rraise X\x0c\u2028\0'''\"\"\"\\", "\ud83d {x}"]
)
def test_a_task_stays_text_in_the_scaffold(folder, task):
    assert runpy.run_path(str(create_project(task=task)))["user_input"] == task
