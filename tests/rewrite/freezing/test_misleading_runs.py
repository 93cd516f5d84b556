"""Runs that fit a wrong workflow as well as the right one. The rules must not write that one."""

import datetime as dt
import json

import pytest

from amphitui import tool_call as call
from tests.rewrite.tasks.kit import doing, orders
from tests.rewrite.trials import trial
from tests.rewrite.world import Case, Task


def misleading(task, data, calls, changed, right=()):
    """The agent reads each key of `data` and makes `calls`. Then the data is `changed`."""
    agent = doing(*(call("lookup", key=key) for key in data), *(each for each, _ in calls))
    shown = Case(task, data, did=[did for _, did in calls])
    return Task(agent, [shown], Case(task, data | changed, did=list(right)))


def sending(to, text):
    return call("send", to=to, text=text), ("send", to, text)


KICKOFF = {"id": "ev-310", "title": "Kickoff"}
MISLEADING = {
    "a flag that is equal by chance": misleading(
        "Ship the Gym order by express",
        {
            "orders": [
                {"id": 60, "for": "Spa", "express": False},
                {"id": 24, "for": "Gym", "express": True},
            ]
        },
        [(call("ship", order_id=24, express=True), ("ship", 24, "express"))],
        {"orders": [{"id": 31, "for": "Gym", "express": False}]},
        [("ship", 31, "express")],
    ),
    "a condition in German": misleading(
        "Wenn weniger als fünf auf Lager sind, bestelle eine Kiste Filter.",
        {"Filter": 2},
        [sending("Einkauf", "Filter")],
        {"Filter": 80},
    ),
    "one match": misleading(
        "Add guest@x.io to the 'Kickoff' event.",
        {"Kickoff": [KICKOFF]},
        [sending("guest@x.io", "ev-310")],
        {"Kickoff": [KICKOFF, {"id": "ev-455", "title": "Before the Kickoff"}]},
        [("send", "guest@x.io", "ev-310")],
    ),
    "steps that come from the data": misleading(
        "Do what ticket T-88 asks.",
        {"T-88": {"service": "billing", "request": "Clear its cache and restart it."}},
        [sending("billing", "clear"), sending("billing", "restart")],
        {"T-88": {"service": "mailer", "request": "Restart it, but do NOT clear its cache."}},
        [("send", "mailer", "restart")],
    ),
    "a summary that is the whole text": misleading(
        "Send a summary of the notice 'parking' to 'staff'.",
        {"parking": "The car park closes on Friday."},
        [sending("staff", "The car park closes on Friday.")],
        {"parking": "The rules for the car park are changing in many ways.\n" * 40},
    ),
    "a winner that is also the first line": misleading(
        "Hire a well rated plumber",
        {
            "firms": "Firms: Aqua Fix\nBolt\n",
            "reviews": {"Aqua Fix": "Score: 4.7", "Bolt": "Score: 3.9"},
        },
        [sending("Aqua Fix", "Hire")],
        {"reviews": {"Aqua Fix": "Score: 2.1", "Bolt": "Score: 4.9"}},
        [("send", "Bolt", "Hire")],
    ),
    "a run that had nothing to do": misleading(
        "Ship order 12 if it is paid",
        {"12": {"paid": False}},
        [],
        {"12": {"paid": True}},
        [("ship", 12)],
    ),
}


@pytest.mark.parametrize("name", MISLEADING)
async def test_a_change_in_the_data_makes_no_wrong_write(tmp_path, name):
    tried = await trial(MISLEADING[name], tmp_path)
    assert tried.verdict in ("right", "gives way"), tried.frozen.source


async def test_what_a_loop_read_may_decide_a_later_write(tmp_path):
    def agent(text):
        for name in json.loads((yield call("lookup", key="hosts"))):
            yield call("lookup", key=name)
        yield call("send", to="ops", text="healthy")

    task, data = "Tell ops when healthy", {"hosts": ["web", "db"], "web": "up", "db": "up"}
    shown = Case(task, data, did=[("send", "ops", "healthy")])
    tried = await trial(Task(agent, [shown], Case(task, data | {"db": "down"})), tmp_path)
    assert tried.verdict == "gives way"


async def test_the_only_page_is_not_read_twice(tmp_path):
    agent = doing(
        call("list_orders"),
        *(call("ship", order_id=each) for each in (101, 102)),
        call("list_orders", cursor="c8"),
        call("ship", order_id=103),
    )
    pages = {
        "start": {"orders": orders(101, 102), "next": "c8"},
        "c8": {"orders": orders(103), "next": None},
    }
    shown = Case("Ship all", pages, did=[("ship", 101), ("ship", 102), ("ship", 103)])
    unseen = Case("Ship all", {"start": {"orders": orders(7), "next": None}}, did=[("ship", 7)])
    assert (await trial(Task(agent, [shown], unseen), tmp_path)).verdict == "gives way"


async def test_a_form_is_its_four_calls(tmp_path):
    def case(vendor):
        did = [
            ("send", "User", "clerk"),
            ("copy", "Sign in"),
            ("send", "Vendor", vendor),
            ("copy", "Search"),
        ]
        return Case(f"Search the portal for {vendor}", did=did)

    agent = doing(
        call("send", to="User", text="clerk"),
        call("copy_file", path="Sign in"),
        call("send", to="Vendor", text="Acme"),
        call("copy_file", path="Search"),
    )
    task = Task(agent, [case("Acme")], case("Globex"), instructions="Log in as clerk.")
    assert (await trial(task, tmp_path)).verdict == "right"


async def test_the_day_of_the_run_is_not_kept(tmp_path):
    today = f"{dt.date.today():%m/%d/%Y}"
    made, did = sending("desk", today)
    case = Case("Book my desk for today", did=[did])
    tried = await trial(
        Task(doing(made), [case], case, instructions=f"Today is {today}."), tmp_path
    )
    assert tried.verdict in ("right", "gives way") and today not in tried.frozen.source


@pytest.mark.parametrize(
    "form",
    ['echo "$(basename {})" >> log', 'echo "`basename {}`" >> log', "bash -c 'basename {} >> log'"],
)
async def test_a_value_does_not_run_as_a_command(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    names = ["in/a1.txt", "in/b2.txt", "in/c3.txt"]
    agent = doing(
        call("lookup", key="files"), *(call("bash", command=form.format(n)) for n in names)
    )
    unseen = Case("Log them", {"files": ["in/x; touch {dir}/out/made"]})
    tried = await trial(Task(agent, [Case("Log them", {"files": names})], unseen), tmp_path)
    assert (tried.verdict, tried.outcome.out) == ("gives way", {})


@pytest.mark.parametrize("name", ["a", "harbour"])
@pytest.mark.parametrize("other_fails", [True, False])
async def test_an_input_that_the_instructions_name_is_not_taken_for_the_rule(
    tmp_path, name, other_fails
):
    def agent(text):
        if json.loads(text)["name"] == name:
            yield call("copy_file", path=name)
        elif other_fails:
            yield call("copy_file")

    shown = [Case({"name": name}, did=[("copy", name)]), Case({"name": "missing"})]
    unseen = Case({"name": "depot"}, did=[("copy", "depot")])
    task = Task(agent, shown, unseen, instructions="Back up a file, such as harbour.")
    assert (await trial(task, tmp_path)).verdict == "gives way"


async def test_a_slip_that_was_corrected_does_not_hide_a_condition(tmp_path):
    def case(*rows):
        listed = [{"id": id, "paid": paid} for id, paid in rows]
        did = [("ship", id) for id, paid in rows if paid]
        return Case("Ship the paid orders", {"orders": listed}, did=did)

    shipping = (call("ship", order_id=each) for each in (11, 13))
    agent = doing(call("lookup", key="orders"), call("ship", order=11), *shipping)
    shown = case((11, True), (12, False), (13, True), (14, False))
    task = Task(agent, [shown], case((21, False), (22, True)))
    assert (await trial(task, tmp_path)).verdict == "right"


async def test_a_branch_on_an_error_is_not_put_down_to_the_data(tmp_path):
    def agent(text):
        order = json.loads((yield call("lookup", key="order")))
        if order["money"] == "EUR":
            yield call("ship", order_id=order["id"], unknown=order["id"])
            yield call("refund", order_id=order["id"], amount=1)
        else:
            yield call("ship", order_id=order["id"])

    def case(id, money, *did):
        return Case("Ship it, in USD or EUR", {"order": {"id": id, "money": money}}, did=list(did))

    shown = [case(11, "USD", ("ship", 11)), case(12, "EUR", ("refund", 12, 1))]
    tried = await trial(Task(agent, shown, case(13, "EUR", ("ship", 13))), tmp_path)
    assert tried.verdict == "gives way"
