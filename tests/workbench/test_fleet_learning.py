"""The fleet screen of a batch that learns."""

import shutil
from pathlib import Path

import pytest

from amphitui.fleet import schema
from amphitui.fleet.learning import history, versions
from amphitui.workbench.fleet import chart
from amphitui.workbench.words import cells, plain_text
from tests.kit import amphitui
from tests.workbench.fleet_kit import add_batch, database, fleet_screen
from tests.workbench.kit import NARROW, WIDE

AGENTS = Path(__file__).parents[2] / "agents"


@pytest.fixture
def db():
    with database() as opened:
        yield opened


def add_learning_batch(db):
    """The agent does 4 rows, and then v2 does the other 76, but for one spot check."""
    db.query(schema.subjects.insert().values(id="s", file="shop.py", agent="Shop", opened=1))
    with db.transaction() as connection:
        first = versions.Content("total = 1\n", "drafted from [b]A-0001[/b]")
        v1 = versions.add(connection, "shop.py", "s", "replaced", first)
        second = versions.Content("total = 2\n", "repaired after A-0005", 1, v1.id)
        v2 = versions.add(connection, "shop.py", "s", "serving", second)
    handlers = ["agent"] * 4 + ["code", "check"] + ["code"] * 74
    rows = [
        {"handler": handler, "workflow": v2.id, "finished": n, "tokens": 1500 * (handler != "code")}
        for n, handler in enumerate(handlers, 1)
    ]
    add_batch(db, rows)


def add_news(db, text, is_warning=0):
    news = {"subject": "s", "batch": "batch-1", "time": 1, "text": text, "is_warning": is_warning}
    db.query(schema.learning_log.insert().values(news))


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_it_shows_who_handled_each_row_the_curve_and_a_warning_that_stays(db, size):
    add_learning_batch(db)
    async with fleet_screen("batch-1", size) as you:
        await you.sees("v2 serving", "75 by code", "4 by the agent", "1 spot-checked", "0 lately")
        await you.sees("agent       A-0004", "code v2     A-0005", "spot check  A-0006")
        await you.sees(*(["1,600 ┤", "800 ┤████", "row 80"] if size == WIDE else ["1,500 ██"]))
        add_news(db, "A spot check [red]disagreed.", is_warning=1)
        add_news(db, "v3 is on trial.")
        await you.sees(" !  A spot check [red]disagreed.", "› v3 is on trial.")


async def test_a_batch_that_does_not_learn_has_no_panel_and_makes_no_heavy_query(db, monkeypatch):
    add_learning_batch(db)
    add_batch(db, [{}], "batch-2", "other.csv")
    asked = []
    monkeypatch.setattr(history, "tokens_a_row", lambda db, batch, _: asked.append(batch) or [])
    async with fleet_screen("batch-2") as you:
        await you.sees("✓ answered   A-0001", "1 of 1 ended")
        await you.press("v")
        assert "Learning" not in you.screen and "ersions" not in you.screen
        await you.press("b")
        await you.sees("Which batch?")
        await you.type("orders\n")
        await you.sees("v2 serving", "begins when a row has ended")
    assert set(asked) == {"batch-1"}


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_versions_are_read_as_diffs_and_dropped_after_a_confirmation(db, size):
    add_learning_batch(db)
    add_news(db, "v2 takes over.")
    async with fleet_screen("batch-1", size) as you:
        await you.click("v versions")
        await you.sees("drafted from [b]A-0001[/b]", "75 rows", "-total = 1", "+total = 2")
        await you.press("v")
        await you.misses("total = 1")
        await you.click("News")
        await you.sees("› v2 takes over.")
        await you.press("up", "x")
        await you.sees("v1 is replaced already.")
        await you.press("a")
        await you.sees("✗ There is no file")
        await you.press("down", "x")
        await you.sees("Drop v2 of shop.py?")
        await you.press("escape")
        await you.sees("● serving")
        await you.press("x")
        await you.sees("y drop it")
        await you.press("y")
        await you.sees("Dropped v1, v2.", "⊘ dropped")
        await you.press("escape")
        await you.sees("no code is serving")
    assert [each.status for each in history.listed(db)] == ["dropped", "dropped"]


async def test_a_version_that_a_real_batch_has_learned_is_adopted():
    shutil.copytree(AGENTS, ".", dirs_exist_ok=True)
    Path("orders.txt").write_text("\n".join(f"Handle return R-{n}" for n in range(1001, 1013)))
    done = amphitui("batch", "returns.py", "--inputs", "orders.txt", "--learn")
    assert done.returncode == 0, done.stderr
    async with fleet_screen() as you:
        await you.sees("v1 serving", "code v1")
        await you.press("v")
        await you.sees("+async def on_workflow")
        await you.press("a")
        await you.sees("Wrote v1 to returns_frozen.py")
    assert "Learned as v1" in Path("returns_frozen.py").read_text()


@pytest.mark.parametrize("values", [[0.0], [0.01], [2e7, 1, 0], [977.0] * 80, [*range(500)]])
def test_the_chart_fills_its_width_whatever_the_values(values):
    assert {cells(line) for line in chart.bars(values, 100_000, 67, 6)} == {67}
    assert cells(chart.one_line(values, 33)) == 33


def test_a_part_that_cost_few_tokens_does_not_look_like_one_that_cost_none():
    assert plain_text(chart.one_line([9000, 1, 0], 3)) == "█▂▁"
