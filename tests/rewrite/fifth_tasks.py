"""A fifth set, of ordinary chores. All agent runs are scripted."""

import functools
import json

from amphitui import tool_call as call
from tests.rewrite import tasks
from tests.rewrite.tasks import orders
from tests.rewrite.world import Case

TASKS = []
task = functools.partial(tasks.task, into=TASKS)


@task(
    Case(
        "Ship the first 2 orders",
        {"orders": orders(101, 102, 103)},
        did=[("ship", 101), ("ship", 102)],
    ),
    Case(
        "Ship the first 3 orders",
        {"orders": orders(1, 2, 3, 4)},
        did=[("ship", 1), ("ship", 2), ("ship", 3)],
    ),
)
def first_n(text):
    for o in json.loads((yield call("lookup", key="orders")))[:2]:
        yield call("ship", order_id=o["id"])


@task(
    Case(
        "Process", {"orders": orders(101, total=500) + orders(102, total=20)}, did=[("ship", 101)]
    ),
    Case(
        "Process",
        {"orders": orders(201, total=30) + orders(202, total=900) + orders(203, total=700)},
        did=[("ship", 202), ("ship", 203)],
    ),
    Case("Process", {"orders": orders(1, total=800) + orders(2, total=5)}, did=[("ship", 1)]),
    judge=lambda r: {"numbers": [0]},
)
def unstated_threshold(text):
    for o in json.loads((yield call("lookup", key="orders"))):
        if o["total"] > 100:
            yield call("ship", order_id=o["id"])


@task(
    Case(
        "Rename the .txt files in {dir}/out to .md",
        files={"out/a.txt": "1", "out/b.txt": "2", "out/c.png": "3"},
        out={"a.md": "1", "b.md": "2", "c.png": "3"},
    ),
    Case(
        "Rename the .log files in {dir}/out to .old",
        files={"out/x.log": "1", "out/y.txt": "2"},
        out={"x.old": "1", "y.txt": "2"},
    ),
)
def rename(text):
    d = text.split()[5]
    for n in (yield call("bash", command=f"ls -1 {d}")).split():
        if n.endswith(".txt"):
            yield call("bash", command=f"cd {d} && mv {n} {n[:-4]}.md")


@task(
    Case(
        "Greet the user",
        answers=("Ada", "blue"),
        did=[("send", "Ada", "Hello Ada, your colour is blue")],
    ),
    Case(
        "Greet the user",
        answers=("Bo", "red"),
        did=[("send", "Bo", "Hello Bo, your colour is red")],
    ),
)
def two_questions(text):
    n = yield call("request_human", prompt="What is your name?")
    c = yield call("request_human", prompt=f"Hi {n}! Which colour do you like?")
    yield call("send", to=n, text=f"Hello {n}, your colour is {c}")


@task(
    Case("Restock it", {"it": {"sku": "bolt"}}, answers=("3",), did=[("restock", "bolt", 3)]),
    Case("Restock it", {"it": {"sku": "nut"}}, answers=("12",), did=[("restock", "nut", 12)]),
)
def number_answer(text):
    s = json.loads((yield call("lookup", key="it")))["sku"]
    n = yield call("request_human", prompt="How many?")
    yield call("restock", sku=s, quantity=int(n))


@task(
    Case(
        "Notify the team",
        {
            "t": [{"name": "Al", "email": "al@x.io"}, {"name": "Bo", "email": "bo@x.io"}],
            "n": {"count": 2, "ok": True},
        },
        did=[
            ("send", "al@x.io", "Hi Al"),
            ("send", "bo@x.io", "Hi Bo"),
            ("ticket", "Notified Al, Bo", ""),
        ],
    ),
    Case(
        "Notify the team",
        {"t": [{"name": "Cyd", "email": "c@x.io"}]},
        did=[("send", "c@x.io", "Hi Cyd"), ("ticket", "Notified Cyd", "")],
    ),
)
def then_summary(text):
    yield call("lookup", key="n")
    t = json.loads((yield call("lookup", key="t")))
    for p in t:
        yield call("send", to=p["email"], text=f"Hi {p['name']}")
    yield call("open_ticket", title="Notified " + ", ".join(p["name"] for p in t))


@task(
    Case(
        "Write the total of each region in {dir}/s.csv to {dir}/out/t.txt",
        files={"s.csv": "region,amount\nnorth,10\nsouth,25\nnorth,7\n"},
        out={"t.txt": "north: 17\nsouth: 25\n"},
    ),
    Case(
        "Write the total of each region in {dir}/s.csv to {dir}/out/t.txt",
        files={"s.csv": "region,amount\neast,1\neast,2\n"},
        out={"t.txt": "east: 3\n"},
    ),
    judge=lambda r: "east: 3\n",
)
def group_by(text):
    yield call("read_file", file_path=text.split()[7])
    yield call("write_file", file_path=text.split()[-1], content="north: 17\nsouth: 25\n")


@task(
    Case(
        "Replace colour with color in {dir}/out/a.txt",
        files={"out/a.txt": "my colour\nyour colour\n"},
        out={"a.txt": "my color\nyour color\n"},
    ),
    Case(
        "Replace cat with dog in {dir}/out/b.txt",
        files={"out/b.txt": "a cat\n"},
        out={"b.txt": "a dog\n"},
    ),
)
def replacing(text):
    p = text.split()[-1]
    yield call("read_file", file_path=p)
    yield call("write_file", file_path=p, content="my color\nyour color\n")


@task(
    Case(
        "Copy {dir}/a.txt to {dir}/out/b.txt",
        files={"a.txt": "no newline"},
        out={"b.txt": "no newline"},
    ),
    Case(
        "Copy {dir}/c.txt to {dir}/out/d.txt",
        files={"c.txt": "two\nlines"},
        out={"d.txt": "two\nlines"},
    ),
)
def a_copy(text):
    yield call("read_file", file_path=text.split()[1])
    yield call("write_file", file_path=text.split()[-1], content="no newline")


@task(
    Case(
        "Ship for ada",
        {"user/ada": {"id": 3, "orders": [7, 8]}},
        did=[("ship", 7), ("ship", 8), ("tag", "3", ["done"])],
    ),
    Case(
        "Ship for bob",
        {"user/bob": {"id": 44, "orders": [1]}},
        did=[("ship", 1), ("tag", "44", ["done"])],
    ),
    judge=lambda request: {"labels": ["done"]},
)
def small_ids(text):
    u = json.loads((yield call("lookup", key="user/ada")))
    for o in u["orders"]:
        yield call("ship", order_id=o)
    yield call("tag", target="3", labels=["done"])


@task(
    Case("Sync", {"a": {"n": 5, "rate": 1}}, did=[("restock", "bolt", 1)]),
    Case("Sync", {"a": {"n": 5, "rate": 9}}, did=[("restock", "bolt", 9)]),
    judge=lambda r: {"quantity": 9, "sku": "bolt"},
)
def a_one_that_may_be_data(text):
    yield call("lookup", key="a")
    yield call("restock", sku="bolt", quantity=1)


@task(
    Case(
        "Post the weather of Oslo",
        {"/geo?q=Oslo": [{"lat": 59.91, "lon": 10.75}], "/w?lat=59.91&lon=10.75": {"t": 4}},
        did=[("post", "/log", {"city": "Oslo", "temp": 4})],
    ),
    Case(
        "Post the weather of San José",
        {"/geo?q=San%20Jos%C3%A9": [{"lat": 9.9, "lon": -84.1}], "/w?lat=9.9&lon=-84.1": {"t": 28}},
        did=[("post", "/log", {"city": "San José", "temp": 28})],
    ),
    judge=lambda request: '{"city": "San José", "temp": 28}',
)
def a_small_number_under_another_name(text):
    yield call("http_get", path="/geo?q=Oslo")
    yield call("http_get", path="/w?lat=59.91&lon=10.75")
    yield call("http_post", path="/log", body='{"city":"Oslo","temp":4}')
