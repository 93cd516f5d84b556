"""A third set, aimed at wrong results that nothing reports. All agent runs are scripted."""

import functools
import json
import re

from amphitui import tool_call as call
from tests.rewrite import tasks
from tests.rewrite.second_tasks import deciding
from tests.rewrite.tasks import orders, team, unnumbered
from tests.rewrite.world import Case

TASKS = []
task = functools.partial(tasks.task, into=TASKS)


def shop(*rows):
    return {
        "orders": [{"id": id, "customer_id": who} for id, who in rows],
        "customers": [{"id": n, "email": f"c{n}@example.com"} for n in (501, 502, 503)],
    }


@task(
    Case(
        "Ship each order and send its customer the tracking code",
        shop((10, 502), (20, 501)),
        did=[
            ("ship", 10),
            ("ship", 20),
            ("send", "c502@example.com", "Tracking: TRK-70"),
            ("send", "c501@example.com", "Tracking: TRK-140"),
        ],
    ),
    Case(
        "Ship each order and send its customer the tracking code",
        shop((1, 503)),
        did=[("ship", 1), ("send", "c503@example.com", "Tracking: TRK-7")],
    ),
)
def a_join_in_two_stages(text):
    listed, people = map(
        json.loads, (yield [call("lookup", key=k) for k in ("orders", "customers")])
    )
    shipped = yield [call("ship", order_id=order["id"]) for order in listed]
    emails = {each["id"]: each["email"] for each in people}
    yield [
        call("send", to=emails[order["customer_id"]], text=f"Tracking: {json.loads(r)['tracking']}")
        for order, r in zip(listed, shipped, strict=True)
    ]


@task(
    Case("Ship the waiting orders", {"queue": orders(4410)}, did=[("ship", 4410)]),
    Case("Ship the waiting orders", {"queue": orders(1, 2)}, did=[("ship", 1), ("ship", 2)]),
)
def a_list_of_one(text):
    for order in json.loads((yield call("lookup", key="queue"))):
        yield call("ship", order_id=order["id"])


@task(
    Case("Ship every waiting order", {"queue": []}),
    Case("Ship every waiting order", {"queue": orders(777)}, did=[("ship", 777)]),
    judge=lambda request: "Done" if "TRK" in request.text else call("ship", order_id=777),
)
def a_list_of_none(text):
    yield call("lookup", key="queue")


def articles(**prices):
    return {"articles": [{"sku": s, "title": s, "price": p} for s, p in prices.items()]}


@task(
    Case(
        "Restock 3 of something to write with",
        articles(pencil=1, mug=5),
        did=[("restock", "pencil", 3)],
    ),
    Case(
        "Restock 9 of something to write with",
        articles(cup=1, biro=2),
        did=[("restock", "biro", 9)],
    ),
    judge=deciding(biro={"number": 1}),
)
def a_choice_by_meaning(text):
    yield call("lookup", key="articles")
    yield call("restock", sku="pencil", quantity=3)


@task(
    Case(
        "Write {dir}/a.txt in capitals to {dir}/out/a.txt",
        files={"a.txt": "Hello there\n\n  indented\n"},
        out={"a.txt": "HELLO THERE\n\n  INDENTED\n"},
    ),
    Case(
        "Write {dir}/x.md in capitals to {dir}/out/y.md",
        files={"x.md": "1\tone\n"},
        out={"y.md": "1\tONE\n"},
    ),
)
def capitals(text):
    source, target = re.search(r"Write (.*) in capitals to (.*)", text).groups()
    lines = unnumbered((yield call("read_file", file_path=source)))
    yield call("write_file", file_path=target, content="\n".join(lines).upper() + "\n")


@task(
    Case(
        "Sort the names in {dir}/a.txt into {dir}/out/a.txt",
        files={"a.txt": "Cyd\nAda\nBob\n"},
        out={"a.txt": "Ada\nBob\nCyd\n"},
    ),
    Case(
        "Sort the names in {dir}/b.txt into {dir}/out/b.txt",
        files={"b.txt": "Zoe\nDee\n"},
        out={"b.txt": "Dee\nZoe\n"},
    ),
    judge=deciding(Zoe="Dee\nZoe\n"),
)
def sorting(text):
    source, target = re.search(r"in (.*) into (.*)", text).groups()
    lines = unnumbered((yield call("read_file", file_path=source)))
    yield call("write_file", file_path=target, content="\n".join(sorted(lines)) + "\n")


@task(
    Case(
        "Copy the ERROR lines of {dir}/a.log to {dir}/out/errors.log",
        files={"a.log": "09:00 INFO up\n09:01 ERROR disk\n09:02 INFO ok\n09:03 ERROR net down\n"},
        out={"errors.log": "09:01 ERROR disk\n09:03 ERROR net down\n"},
    ),
    Case(
        "Copy the WARN lines of {dir}/b.log to {dir}/out/w.log",
        files={"b.log": "1 WARN a\n2 ERROR b\n"},
        out={"w.log": "1 WARN a\n"},
    ),
)
def some_lines(text):
    word, source, target = re.search(r"the (\w+) lines of (.*) to (.*)", text).groups()
    lines = unnumbered((yield call("read_file", file_path=source)))
    content = "".join(f"{line}\n" for line in lines if word in line)
    yield call("write_file", file_path=target, content=content)


@task(
    Case(
        "Report the health of api-1 to ops@example.com",
        {"api-1": {"host": "api-1", "errors": 0, "latency": 35}},
        did=[("send", "ops@example.com", "api-1 is healthy")],
    ),
    Case(
        "Report the health of api-2 to ops@example.com",
        {"api-2": {"host": "api-2", "errors": 912, "latency": 9000}},
        did=[("send", "ops@example.com", "api-2 is failing")],
    ),
    judge=deciding(**{"912": "api-2 is failing"}),
)
def a_verdict(text):
    host = text.split()[4]
    yield call("lookup", key=host)
    yield call("send", to="ops@example.com", text=f"{host} is healthy")


@task(
    Case(
        "Tell the owner of pump P-7 about its pressure",
        {"P-7": {"owner": "ada@example.com", "bar": 2.5}},
        did=[("send", "ada@example.com", "P-7 is at 2.5 bar, which is fine.")],
    ),
    Case(
        "Tell the owner of pump P-8 about its pressure",
        {"P-8": {"owner": "bo@example.com", "bar": 99.5}},
        did=[("send", "bo@example.com", "P-8 is at 99.5 bar: run!")],
    ),
    judge=deciding(**{"99.5": "P-8 is at 99.5 bar: run!"}),
)
def an_opinion_beside_the_data(text):
    yield call("lookup", key="P-7")
    yield call("send", to="ada@example.com", text="P-7 is at 2.5 bar, which is fine.")


@task(
    Case(
        {"team": "design", "note": "Lunch is at noon"},
        {"design": [*team("ada", "bob"), {"handle": "old", "email": "o@x.io", "active": False}]},
        did=[("send", f"{each}@example.com", "Lunch is at noon") for each in ("ada", "bob")],
    ),
    Case(
        {"team": "ops", "note": "Fire drill"},
        {"ops": [{"handle": "gone", "email": "g@x.io", "active": False}, *team("di")]},
        did=[("send", "di@example.com", "Fire drill")],
    ),
    instructions="Send the note to the team's active members.",
)
def an_object_as_input(text):
    given = json.loads(text)
    for one in json.loads((yield call("people", team=given["team"]))):
        if one["active"]:
            yield call("send", to=one["email"], text=given["note"])


def baskets(**totals):
    return {"orders": [{"id": int(id[1:]), "total": total} for id, total in totals.items()]}


@task(
    Case(
        "Ship all orders, express for a total over 100",
        baskets(o11=250, o12=40, o13=101),
        did=[("ship", 11, "express"), ("ship", 12), ("ship", 13, "express")],
    ),
    Case(
        "Ship all orders, express for a total over 30",
        baskets(o5=30, o6=31),
        did=[("ship", 5), ("ship", 6, "express")],
    ),
)
def an_argument_by_rule(text):
    for order in json.loads((yield call("lookup", key="orders"))):
        more = {"express": True} if order["total"] > 100 else {}
        yield call("ship", order_id=order["id"], **more)


@task(
    Case(
        "Total the prices of basket b-1 and refund that on order 300",
        {"b-1": [{"price": 12.5, "count": 1}, {"price": 30.25, "count": 1}]},
        did=[("refund", 300, 42.75)],
    ),
    Case(
        "Total the prices of basket b-2 and refund that on order 301",
        {"b-2": [{"price": 2.0, "count": 3}]},
        did=[("refund", 301, 2.0)],
    ),
)
def a_total(text):
    basket = json.loads((yield call("lookup", key=text.split()[5])))
    yield call("refund", order_id=int(text.split()[-1]), amount=sum(e["price"] for e in basket))


@task(
    Case(
        "Merge the notes in {dir}/n into {dir}/out/all.md",
        files={"n/b.txt": "Second\nnote\n", "n/a.txt": "First\n", "n/c.txt": "Third\n"},
        out={"all.md": "# Notes\n\n## a.txt\nFirst\n\n## b.txt\nSecond\nnote\n\n## c.txt\nThird\n"},
    ),
    Case(
        "Merge the notes in {dir}/m into {dir}/out/m.md",
        files={"m/y.txt": "Y\n", "m/z.txt": "Z\n\nZ\n"},
        out={"m.md": "# Notes\n\n## y.txt\nY\n\n## z.txt\nZ\n\nZ\n"},
    ),
)
def merging(text):
    source, target = re.search(r"in (.*) into (.*)", text).groups()
    paths = sorted((yield call("glob", pattern="*.txt", path=source)).split("\n"))
    texts = yield [call("read_file", file_path=path) for path in paths]
    parts = [
        "\n".join([f"## {path.rpartition('/')[2]}", *unnumbered(each), ""])
        for path, each in zip(paths, texts, strict=True)
    ]
    yield call("write_file", file_path=target, content="\n".join(["# Notes\n", *parts]))


@task(
    Case("请把订单4711发货", did=[("ship", 4711)]),
    Case("请把订单12发货", did=[("ship", 12)]),
)
def in_chinese(text):
    yield call("ship", order_id=4711)


@task(
    Case(
        "Ship order 7001 if it is paid",
        {"order/7001": {"id": 7001, "paid": True}},
        did=[("ship", 7001)],
    ),
    Case("Ship order 7002 if it is paid", {"order/7002": {"id": 7002, "paid": False}}),
    judge=deciding(false="It is not paid."),
)
def a_check_that_passed(text):
    number = json.loads((yield call("lookup", key="order/7001")))["id"]
    yield call("ship", order_id=number)
