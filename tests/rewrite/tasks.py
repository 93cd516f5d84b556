"""Tasks to freeze, each with an input that the freeze never sees. All agent runs are scripted."""

import json
import re
from pathlib import Path

from amphitui import tool_call as call
from tests.rewrite.world import Case, Task

TASKS = []


def task(*cases, into=TASKS, **options):
    """The last case is the unseen one."""
    return lambda agent: into.append(Task(agent, list(cases[:-1]), cases[-1], **options)) or agent


def unnumbered(text):
    return [row.split("\t", 1)[1] for row in text.split("\n")]


@task(
    Case(
        "Copy each note in {dir}/notes to {dir}/out as Markdown",
        files={"notes/milk.txt": "Buy milk\nand eggs\n", "notes/rent.txt": "Pay the rent\n"},
        out={"milk.md": "# milk\n\nBuy milk\nand eggs\n", "rent.md": "# rent\n\nPay the rent\n"},
    ),
    Case(
        "Copy each note in {dir}/my notes to {dir}/out as Markdown",
        files={"my notes/a.txt": "One\n", "my notes/b c.txt": "Two\n", "my notes/日記.txt": "三\n"},
        out={"a.md": "# a\n\nOne\n", "b c.md": "# b c\n\nTwo\n", "日記.md": "# 日記\n\n三\n"},
    ),
)
def files(text):
    source, target = re.search(r"in (.*) to (.*) as", text).groups()
    for path in (yield call("glob", pattern="*.txt", path=source)).split("\n"):
        lines, stem = unnumbered((yield call("read_file", file_path=path))), Path(path).stem
        content = "\n".join([f"# {stem}", "", *lines, ""])
        yield call("write_file", file_path=f"{target}/{stem}.md", content=content)


@task(
    Case(
        "Back up every log in {dir}/logs into {dir}/out",
        files={"logs/app.log": "a", "logs/db.log": "b"},
        out={"app.log.bak": "a", "db.log.bak": "b"},
    ),
    Case(
        "Back up every log in {dir}/logs into {dir}/out",
        files={"logs/x.log": "1", "logs/it's $HOME.log": "2", "logs/z.log": "3"},
        out={"x.log.bak": "1", "it's $HOME.log.bak": "2", "z.log.bak": "3"},
    ),
)
def shell(text):
    source, target = re.search(r"in (.*) into (.*)", text).groups()
    for name in (yield call("bash", command=f"ls {source}")).splitlines():
        yield call("bash", command=f'cp "{source}/{name}" {target}/{name}.bak')


@task(
    Case(
        "Renew the plan of customer 4711",
        {"/customers/4711": {"name": "Ada", "plan": {"code": "pro-12", "seats": 25}}},
        did=[("post", "/renewals", {"customer": 4711, "plan": "pro-12", "seats": 25})],
    ),
    Case(
        "Renew the plan of customer 8",
        {"/customers/8": {"name": "Bo", "plan": {"code": 'say "hi"', "seats": 2}}},
        did=[("post", "/renewals", {"customer": 8, "plan": 'say "hi"', "seats": 2})],
    ),
)
def json_api(text):
    number = int(text.split()[-1])
    plan = json.loads((yield call("http_get", path=f"/customers/{number}")))["plan"]
    body = {"customer": number, "plan": plan["code"], "seats": plan["seats"]}
    yield call("http_post", path="/renewals", body=json.dumps(body))


def orders(*ids, **fields):
    return [{"id": id, **fields} for id in ids]


@task(
    Case(
        "Ship all orders",
        {
            "start": {"orders": orders(101, 102), "next": "c8f2"},
            "c8f2": {"orders": orders(103), "next": None},
        },
        did=[("ship", 101), ("ship", 102), ("ship", 103)],
    ),
    Case(
        "Ship all orders",
        {
            "start": {"orders": orders(1), "next": "p"},
            "p": {"orders": orders(2, 3), "next": "q"},
            "q": {"orders": orders(4), "next": None},
        },
        did=[("ship", 1), ("ship", 2), ("ship", 3), ("ship", 4)],
    ),
)
def cursor_pages(text):
    page = json.loads((yield call("list_orders")))
    while True:
        for order in page["orders"]:
            yield call("ship", order_id=order["id"])
        if not page["next"]:
            return
        page = json.loads((yield call("list_orders", cursor=page["next"])))


def members(*pages):
    return {f"/members?page={n}": [{"email": e} for e in page] for n, page in enumerate(pages, 1)}


@task(
    Case(
        "Write the address of every member to {dir}/out/members.txt",
        members(["ada@example.com", "bo@example.com"], ["cy@example.com"], []),
        out={"members.txt": "ada@example.com\nbo@example.com\ncy@example.com\n"},
    ),
    Case(
        "Write the address of every member to {dir}/out/all.txt",
        members(["a@b.io"], ["c@d.io"], ["e@f.io", "g@h.io"], []),
        out={"all.txt": "a@b.io\nc@d.io\ne@f.io\ng@h.io\n"},
    ),
)
def numbered_pages(text):
    found, number = [], 1
    while page := json.loads((yield call("http_get", path=f"/members?page={number}"))):
        found, number = found + page, number + 1
    content = "".join(f"{each['email']}\n" for each in found)
    yield call("write_file", file_path=text.split()[-1], content=content)


def team(*handles):
    return [{"handle": each, "email": f"{each}@example.com"} for each in handles]


@task(
    Case(
        "Welcome everyone in every team",
        {"teams": ["design", "sales"], "design": team("ada", "bob"), "sales": team("cyd")},
        did=[
            ("send", "ada@example.com", "Welcome to design, ada!"),
            ("send", "bob@example.com", "Welcome to design, bob!"),
            ("send", "cyd@example.com", "Welcome to sales, cyd!"),
        ],
    ),
    Case(
        "Welcome everyone in every team",
        {"teams": ["ops", "law", "art"], "ops": team("di"), "law": [], "art": team("ed")},
        did=[
            ("send", "di@example.com", "Welcome to ops, di!"),
            ("send", "ed@example.com", "Welcome to art, ed!"),
        ],
    ),
)
def nested_loops(text):
    for name in json.loads((yield call("lookup", key="teams"))):
        for one in json.loads((yield call("people", team=name))):
            yield call("send", to=one["email"], text=f"Welcome to {name}, {one['handle']}!")


@task(
    Case(
        "Ship the paid orders",
        {
            "orders": orders(11, status="paid")
            + orders(12, status="new")
            + orders(13, status="paid")
        },
        did=[("ship", 11), ("ship", 13)],
    ),
    Case(
        "Ship the paid orders",
        {"orders": orders(5, status="void") + orders(6, 7, 8, status="paid")},
        did=[("ship", 6), ("ship", 7), ("ship", 8)],
    ),
)
def a_filter(text):
    for order in json.loads((yield call("lookup", key="orders"))):
        if order["status"] == "paid":
            yield call("ship", order_id=order["id"])


def stock(**levels):
    return {
        "stock": [{"sku": sku, "left": left, "batch": 40 + left} for sku, left in levels.items()]
    }


@task(
    Case(
        "Restock whatever has fewer than 10 left",
        stock(bolt=3, nut=50, washer=9),
        did=[("restock", "bolt", 43), ("restock", "washer", 49)],
    ),
    Case(
        "Restock whatever has fewer than 25 left",
        stock(pin=25, cog=24, rod=80, cap=0),
        did=[("restock", "cog", 64), ("restock", "cap", 40)],
    ),
)
def a_threshold(text):
    for item in json.loads((yield call("lookup", key="stock"))):
        if item["left"] < int(text.split()[-2]):
            yield call("restock", sku=item["sku"], quantity=item["batch"])


@task(
    Case(
        "Send the weekly report",
        {"report": "Sales rose by 4%."},
        answers=("ada@example.com",),
        did=[("send", "ada@example.com", "Sales rose by 4%.")],
    ),
    Case(
        "Send the weekly report",
        {"report": "A quiet week."},
        answers=("bo@example.org",),
        did=[("send", "bo@example.org", "A quiet week.")],
    ),
)
def a_question(text):
    report = yield call("lookup", key="report")
    to = yield call("request_human", prompt="Who should get the report?")
    yield call("send", to=to, text=report)


@task(
    Case(
        "Tell the owner of the service in {dir} that it is deployed",
        files={"conf/service.ini": "name = billing\nowner = ada@example.com\n", "README": "Hi\n"},
        did=[("send", "ada@example.com", "billing is deployed.")],
    ),
    Case(
        "Tell the owner of the service in {dir} that it is deployed",
        files={"conf/service.ini": "# new\nowner = ops@example.org\nport = 1\nname = web shop\n"},
        did=[("send", "ops@example.org", "web shop is deployed.")],
    ),
)
def dead_ends(text):
    folder = re.search(r"in (.*) that", text)[1]
    yield call("read_file", file_path=f"{folder}/service.ini")
    yield call("read_file", file_path=f"{folder}/README")
    yield call("list_folder", path=folder)
    yield call("grep", pattern="owner", path=folder)
    lines = unnumbered((yield call("read_file", file_path=f"{folder}/conf/service.ini")))
    found = dict(line.split(" = ") for line in lines)
    yield call("send", recipient=found["owner"])
    yield call("send", to=found["owner"], text=f"{found['name']} is deployed.")


@task(
    Case(
        "Send the temperature in Oslo, Lima and Cairo to ada@example.com",
        {"Oslo": {"celsius": -3.5}, "Lima": {"celsius": 19}, "Cairo": {"celsius": 31}},
        did=[("send", "ada@example.com", "Oslo: -3.5 C\nLima: 19 C\nCairo: 31 C")],
    ),
    Case(
        "Send the temperature in New York and Rome to bo@example.org",
        {"New York": {"celsius": 8}, "Rome": {"celsius": 15.25}},
        did=[("send", "bo@example.org", "New York: 8 C\nRome: 15.25 C")],
    ),
)
def parallel_calls(text):
    listed, to = re.search(r"in (.*) to (.*)", text).groups()
    cities = re.split(", | and ", listed)
    found = yield [call("lookup", key=city) for city in cities]
    lines = [f"{c}: {json.loads(r)['celsius']} C" for c, r in zip(cities, found, strict=True)]
    yield call("send", to=to, text="\n".join(lines))


@task(
    Case(
        "Settle order 501",
        {"order/501": {"in_stock": True, "price": 19.5}},
        did=[("ship", 501)],
    ),
    Case(
        "Settle order 502",
        {"order/502": {"in_stock": False, "price": 7.25}},
        did=[("refund", 502, 7.25)],
    ),
    Case("Settle order 503", {"order/503": {"in_stock": True, "price": 3.0}}, did=[("ship", 503)]),
    Case(
        "Settle order 9",
        {"order/9": {"in_stock": False, "price": 120.0}},
        did=[("refund", 9, 120.0)],
    ),
)
def a_branch(text):
    number = int(text.split()[-1])
    order = json.loads((yield call("lookup", key=f"order/{number}")))
    if order["in_stock"]:
        yield call("ship", order_id=number)
    else:
        yield call("refund", order_id=number, amount=order["price"])


@task(
    Case(
        "Summarise {dir}/minutes.txt for ada@example.com",
        files={"minutes.txt": "The launch slips to May.\nThe budget stays as it is.\n"},
        did=[("send", "ada@example.com", "Launch delayed until May; budget unchanged.")],
    ),
    Case(
        "Summarise {dir}/call.txt for bo@example.org",
        files={"call.txt": "We hire two testers.\n"},
        did=[("send", "bo@example.org", "Two hires.")],
    ),
    judge=lambda request: "Two hires." if "We hire two testers." in request.text else "?",
)
def a_summary(text):
    path, to = re.search(r"Summarise (.*) for (.*)", text).groups()
    yield call("read_file", file_path=path)
    yield call("send", to=to, text="Launch delayed until May; budget unchanged.")


@task(
    Case(
        "Total the amounts in {dir}/sales.csv and write it to {dir}/out/total.txt",
        files={"sales.csv": "item,amount\npen,12.50\nink,30.25\npad,4.00\n"},
        out={"total.txt": "Total: 46.75\n"},
    ),
    Case(
        "Total the amounts in {dir}/q2.csv and write it to {dir}/out/q2.txt",
        files={"q2.csv": 'item,amount\n"desk, oak",200.10\nlamp,0.20\n'},
        out={"q2.txt": "Total: 200.30\n"},
    ),
)
def a_sum(text):
    source, target = re.search(r"in (.*) and write it to (.*)", text).groups()
    lines = unnumbered((yield call("read_file", file_path=source)))
    total = sum(float(line.split(",")[1]) for line in lines[1:])
    yield call("write_file", file_path=target, content=f"Total: {total:.2f}\n")


@task(
    Case(
        'Open a ticket called "Printer jams" and tell Ada its number',
        {
            "staff": [{"name": "Bo", "mail": "b@example.com"}, {"name": "Ada", "mail": "a@x.io"}],
            "next ticket": "T-481",
        },
        did=[("ticket", "Printer jams", ""), ("send", "a@x.io", "Your ticket is T-481.")],
    ),
    Case(
        'Open a ticket called "No coffee, and no tea" and tell Cy its number',
        {
            "staff": [{"name": "Cy", "mail": "c@x.io"}, {"name": "Di", "mail": "d@x.io"}],
            "next ticket": "T-9",
        },
        did=[("ticket", "No coffee, and no tea", ""), ("send", "c@x.io", "Your ticket is T-9.")],
    ),
)
def a_lookup(text):
    title, name = re.search(r'"(.*)" and tell (\w+)', text).groups()
    number = (yield call("open_ticket", title=title)).split()[2]
    staff = json.loads((yield call("lookup", key="staff")))
    to = next(each["mail"] for each in staff if each["name"] == name)
    yield call("send", to=to, text=f"Your ticket is {number}.")


@task(
    Case(
        "Order 1 box of the article on ticket 77",
        {"ticket/77": {"version": 1, "urgent": False, "article": "toner"}},
        did=[("restock", "toner", 1), ("ship", 77)],
    ),
    Case(
        "Order 6 box of the article on ticket 3",
        {"ticket/3": {"version": 4, "urgent": True, "article": "paper"}},
        did=[("restock", "paper", 6), ("ship", 3)],
    ),
)
def coincidences(text):
    quantity, number = map(int, re.findall(r"\d+", text))
    ticket = json.loads((yield call("lookup", key=f"ticket/{number}")))
    yield call("restock", sku=ticket["article"], quantity=quantity)
    yield call("ship", order_id=number, express=False)
