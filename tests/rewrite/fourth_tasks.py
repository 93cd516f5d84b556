"""A fourth set, with more of a real agent's untidiness. All agent runs are scripted."""

import functools
import json
import re

from amphitui import tool_call as call
from tests.rewrite import tasks
from tests.rewrite.second_tasks import deciding
from tests.rewrite.tasks import orders, unnumbered
from tests.rewrite.world import Case

TASKS = []
task = functools.partial(tasks.task, into=TASKS)


def users(**active):
    return {
        "users": [
            {"login": name, "active": on, "visits": ord(name[0])} for name, on in active.items()
        ]
    }


@task(
    Case(
        "Save the inactive users to the table dormant",
        users(ann=False, ben=True, cat=False),
        did=[("rows", "dormant", [{"name": "ann", "seen": 97}, {"name": "cat", "seen": 99}])],
    ),
    Case(
        "Save the inactive users to the table asleep",
        users(a1=True, b1=True, c1=True, d1=True, e1=False),
        did=[("rows", "asleep", [{"name": "e1", "seen": 101}])],
    ),
)
def pages_into_rows(text):
    found = json.loads((yield call("fetch_users")))["users"]
    found += json.loads((yield call("fetch_users", page=2)))["users"]
    rows = [{"name": u["login"], "seen": u["visits"]} for u in found if not u["active"]]
    yield call("save_rows", table=text.split()[-1], rows=rows)


@task(
    Case(
        "Quote 3 of Widget to ada@x.io",
        {"widget": 4.25},
        did=[("send", "ada@x.io", "3 x Widget = 12.75")],
    ),
    Case(
        "Quote 10 of Gear to bo@x.io", {"gear": 0.5}, did=[("send", "bo@x.io", "10 x Gear = 5.00")]
    ),
)
def an_error_that_is_returned(text):
    yield call("get_price", product="Widget")
    price = float((yield call("get_price", product="widget")))
    yield call("send", to="ada@x.io", text=f"3 x Widget = {3 * price:.2f}")


@task(
    Case(
        "Rename customer 812 to Ada Byron",
        did=[("sql", "UPDATE customers SET name = 'Ada Byron' WHERE id = 812")],
    ),
    Case(
        "Rename customer 9 to Pat O'Brien",
        did=[("sql", "UPDATE customers SET name = 'Pat O''Brien' WHERE id = 9")],
    ),
)
def sql(text):
    yield call("run_sql", sql="UPDATE customers SET name = 'Ada Byron' WHERE id = 812")


@task(
    Case(
        "Count the words of each file in {dir}/docs into {dir}/out/counts.csv",
        files={"docs/a.md": "one two three\n", "docs/b.md": "just one line of five\n"},
        out={"counts.csv": "file,words\na.md,3\nb.md,5\n"},
    ),
    Case(
        "Count the words of each file in {dir}/d into {dir}/out/c.csv",
        files={"d/x.md": "a\n", "d/y.md": "a b\n", "d/z.md": "a b c d\n"},
        out={"c.csv": "file,words\nx.md,1\ny.md,2\nz.md,4\n"},
    ),
)
def shell_numbers(text):
    source, target = re.search(r"in (.*) into (.*)", text).groups()
    yield call("bash", command=f"cat {source}")
    rows = ["file,words\n"]
    for name in (yield call("bash", command=f"ls {source}")).split():
        rows.append(f"{name},{(yield call('bash', command=f'wc -w < {source}/{name}')).strip()}\n")
    yield call("write_file", file_path=target, content="".join(rows))
    yield call("read_file", file_path=target)


def tickets(**kinds):
    return {"open": [{"id": int(n[1:]), "kind": kind, "amount": 15.0} for n, kind in kinds.items()]}


@task(
    Case(
        "Work through the open requests",
        tickets(n41="return", n42="order"),
        did=[("refund", 41, 15.0), ("ship", 42)],
    ),
    Case(
        "Work through the open requests",
        tickets(n51="order", n52="order", n53="return"),
        did=[("ship", 51), ("ship", 52), ("refund", 53, 15.0)],
    ),
    Case(
        "Work through the open requests",
        tickets(n7="return", n8="return", n9="order"),
        did=[("refund", 7, 15.0), ("refund", 8, 15.0), ("ship", 9)],
    ),
)
def a_branch_in_a_loop(text):
    for each in json.loads((yield call("lookup", key="open"))):
        if each["kind"] == "return":
            yield call("refund", order_id=each["id"], amount=each["amount"])
        else:
            yield call("ship", order_id=each["id"])


@task(
    Case(
        "Ask about each order before shipping it",
        {"orders": orders(311, 312, 313)},
        answers=("yes", "no", "yes"),
        did=[("ship", 311), ("ship", 313)],
    ),
    Case(
        "Ask about each order before shipping it",
        {"orders": orders(1, 2)},
        answers=("No", "y"),
        did=[("ship", 2)],
    ),
)
def a_question_in_a_loop(text):
    for order in json.loads((yield call("lookup", key="orders"))):
        if (yield call("request_human", prompt=f"Ship order {order['id']}?")) == "yes":
            yield call("ship", order_id=order["id"])


def linked(*pages):
    paths = ["/events", *(f"/events?after=e{n}x" for n in range(1, len(pages)))]
    return {
        path: {"results": [{"uid": uid} for uid in page], "links": {"next": after}}
        for path, page, after in zip(paths, pages, [*paths[1:], None], strict=True)
    }


@task(
    Case(
        "Acknowledge all events",
        linked(["ev-a", "ev-b"], ["ev-c"]),
        did=[("post", f"/events/ev-{n}/ack", {}) for n in "abc"],
    ),
    Case(
        "Acknowledge all events",
        linked(["p"], [], ["q", "r"]),
        did=[("post", f"/events/{n}/ack", {}) for n in "pqr"],
    ),
)
def linked_pages(text):
    path = "/events"
    while path:
        page = json.loads((yield call("http_get", path=path)))
        yield [
            call("http_post", path=f"/events/{e['uid']}/ack", body="{}") for e in page["results"]
        ]
        path = page["links"]["next"]


@task(
    Case(
        "Create the folders and files that {dir}/plan.json lists under {dir}/out",
        files={"plan.json": '{\n  "src": ["main.py", "util.py"],\n  "docs": ["index.md"]\n}\n'},
        out={"src/main.py": "", "src/util.py": "", "docs/index.md": ""},
    ),
    Case(
        "Create the folders and files that {dir}/p.json lists under {dir}/out",
        files={"p.json": '{"lib": ["a.c", "b.c", "c.c"]}'},
        out={"lib/a.c": "", "lib/b.c": "", "lib/c.c": ""},
    ),
)
def a_mapping_of_lists(text):
    source, target = re.search(r"that (.*) lists under (.*)", text).groups()
    plan = json.loads("".join(unnumbered((yield call("read_file", file_path=source)))))
    for folder, names in plan.items():
        yield call("bash", command=f"mkdir -p {target}/{folder}")
        for name in names:
            yield call("write_file", file_path=f"{target}/{folder}/{name}", content="")


@task(
    Case(
        "Answer each review",
        {"reviews": [{"by": "a@x.io", "says": "Too loud"}, {"by": "b@x.io", "says": "Love it"}]},
        did=[("send", "a@x.io", "Sorry about the noise."), ("send", "b@x.io", "Glad to hear!")],
    ),
    Case(
        "Answer each review",
        {"reviews": [{"by": "c@x.io", "says": "Late"}]},
        did=[("send", "c@x.io", "Sorry!")],
    ),
    judge=deciding(Late="Sorry!"),
)
def a_judgement_for_each(text):
    yield call("lookup", key="reviews")
    yield call("send", to="a@x.io", text="Sorry about the noise.")
    yield call("send", to="b@x.io", text="Glad to hear!")


def levels(**pairs):
    return {"stock": [{"sku": s, "count": c, "minimum": m} for s, (c, m) in pairs.items()]}


@task(
    Case(
        "Top up everything that is below its minimum",
        levels(bolt=(12, 150), nut=(90, 40), cog=(3, 25)),
        did=[("restock", "bolt", 138), ("restock", "cog", 22)],
    ),
    Case(
        "Top up everything that is below its minimum",
        levels(pin=(5, 5), rod=(1, 4)),
        did=[("restock", "rod", 3)],
    ),
)
def one_field_against_another(text):
    for item in json.loads((yield call("lookup", key="stock"))):
        if item["count"] < item["minimum"]:
            yield call("restock", sku=item["sku"], quantity=item["minimum"] - item["count"])


@task(
    Case(
        "Ship the paid orders over 50",
        {"orders": orders(11, status="paid", total=80) + orders(12, status="new", total=90)},
        did=[("ship", 11)],
    ),
    Case(
        "Ship the paid orders over 50",
        {"orders": orders(1, status="paid", total=20) + orders(2, 3, status="paid", total=51)},
        did=[("ship", 2), ("ship", 3)],
    ),
)
def a_limit_that_never_bit(text):
    yield call("lookup", key="orders")
    yield call("ship", order_id=11)


@task(
    Case(
        "Ship the unpaid orders",
        {"orders": orders(61, 62, paid=False)},
        did=[("ship", 61), ("ship", 62)],
    ),
    Case(
        "Ship the unpaid orders",
        {"orders": orders(1, paid=False) + orders(2, paid=True)},
        did=[("ship", 1)],
    ),
)
def a_filter_that_never_bit(text):
    for order in json.loads((yield call("lookup", key="orders"))):
        yield call("ship", order_id=order["id"])


@task(
    Case(
        "Send the log of build 88 to whoever broke it",
        {
            "build/88": {
                "steps": [{"ok": True, "by": "a@x.io"}, {"ok": False, "by": "b@x.io"}],
                "log": "E1 failed",
            }
        },
        did=[("send", "b@x.io", "E1 failed")],
    ),
    Case(
        "Send the log of build 89 to whoever broke it",
        {
            "build/89": {
                "steps": [{"ok": False, "by": "c@x.io"}, {"ok": True, "by": "d@x.io"}],
                "log": "E2",
            }
        },
        did=[("send", "c@x.io", "E2")],
    ),
    judge=deciding(E2={"number": 0}),
)
def one_of_a_list(text):
    build = json.loads((yield call("lookup", key="build/88")))
    yield call("send", to=build["steps"][1]["by"], text=build["log"])


@task(
    Case(
        "Tell each address in {dir}/list.txt that the shop is closed on Monday",
        files={"list.txt": "# regulars\nada@x.io\n\nbo@x.io\n"},
        did=[("send", to, "The shop is closed on Monday.") for to in ("ada@x.io", "bo@x.io")],
    ),
    Case(
        "Tell each address in {dir}/l.txt that the shop is closed on Friday",
        files={"l.txt": "cy@x.io\n# new\ndi@x.io\ned@x.io"},
        did=[("send", f"{to}@x.io", "The shop is closed on Friday.") for to in ("cy", "di", "ed")],
    ),
)
def lines_with_comments(text):
    for line in unnumbered((yield call("read_file", file_path=text.split()[4]))):
        if "@" in line:
            yield call("send", to=line, text="The shop is closed on Monday.")


@task(
    Case("Which costs more, tea or coffee?", {"tea": 2.5, "coffee": 3.75}, answer="coffee"),
    Case("Which costs more, tea or coffee?", {"tea": 9.0, "coffee": 3.75}, answer="tea"),
    judge=deciding(**{"9.0": "tea"}),
)
def a_comparison(text):
    yield [call("get_price", product=each) for each in ("tea", "coffee")]
    return "coffee"
