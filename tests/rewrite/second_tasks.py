"""Tasks written after the algorithm, to catch it out. All agent runs are scripted."""

import functools
import json
import re

from amphitui import tool_call as call
from tests.rewrite import tasks
from tests.rewrite.tasks import orders, unnumbered
from tests.rewrite.world import Case

TASKS = []
task = functools.partial(tasks.task, into=TASKS)


def deciding(**answers):
    """A judge that gives each answer when the word that it is named by is in the prompt."""
    return lambda request: next(v for word, v in answers.items() if word in request.text)


@task(
    Case(
        "Open a ticket for each TODO in {dir}/src",
        files={
            "src/a.py": "x = 1\n# TODO: cache this\n",
            "src/b.py": "# TODO: split: it is long\n",
        },
        did=[("ticket", "cache this", "a.py:2"), ("ticket", "split: it is long", "b.py:1")],
    ),
    Case(
        "Open a ticket for each TODO in {dir}/lib",
        files={"lib/m.py": "# TODO: one\n\n# TODO: two\n", "lib/n.py": "# TODO: three\n"},
        did=[
            ("ticket", "one", "m.py:1"),
            ("ticket", "two", "m.py:3"),
            ("ticket", "three", "n.py:1"),
        ],
    ),
)
def grep_rows(text):
    found = yield call("grep", pattern="TODO", path=text.split()[-1], output_mode="content")
    for row in found.split("\n"):
        path, number, line = row.split(":", 2)
        where = f"{path.rpartition('/')[2]}:{number}"
        yield call("open_ticket", title=line.removeprefix("# TODO: "), description=where)


@task(
    Case(
        "Set the version in {dir}/out/app.toml to 2.4.0",
        files={"out/app.toml": 'name = "app"\nversion = "2.3.9"\n'},
        out={"app.toml": 'name = "app"\nversion = "2.4.0"\n'},
    ),
    Case(
        "Set the version in {dir}/out/lib.toml to 10.0.1",
        files={"out/lib.toml": 'version = "9.8.7"\n\n[tool]\nx = 1\n'},
        out={"lib.toml": 'version = "10.0.1"\n\n[tool]\nx = 1\n'},
    ),
)
def an_edit(text):
    path, version = re.search(r"in (.*) to (.*)", text).groups()
    old = re.search(r'version = ".*"', (yield call("read_file", file_path=path)))[0]
    yield call("edit_file", file_path=path, old_string=old, new_string=f'version = "{version}"')


@task(
    Case(
        "Tell ops@example.com if the disk of web-1 is over 90 percent full",
        {"web-1": {"disk": 97}},
        did=[("send", "ops@example.com", "web-1: disk at 97%")],
    ),
    Case(
        "Tell ops@example.com if the disk of db-2 is over 90 percent full", {"db-2": {"disk": 40}}
    ),
    judge=deciding(disk="Nothing to report."),
)
def one_side_of_a_condition(text):
    host = re.search(r"of (\S+)", text)[1]
    disk = json.loads((yield call("lookup", key=host)))["disk"]
    yield call("send", to="ops@example.com", text=f"{host}: disk at {disk}%")


@task(
    Case(
        "Tag review 31 as positive or negative",
        {"review/31": "Lovely kettle, boils fast."},
        did=[("tag", "31", ["positive"])],
    ),
    Case(
        "Tag review 32 as positive or negative",
        {"review/32": "Leaks everywhere."},
        did=[("tag", "32", ["negative"])],
    ),
    judge=deciding(Leaks={"labels": ["negative"]}),
)
def a_label(text):
    number = text.split()[2]
    yield call("lookup", key=f"review/{number}")
    yield call("tag", target=number, labels=["positive"])


def offers(**prices):
    listed = {f"offer/{sku}": {"price": price, "days": 3} for sku, price in prices.items()}
    return {"offers": list(prices), **listed}


@task(
    Case(
        "Buy 40 of the cheapest offer",
        offers(ax1=9.5, bx2=7.0, cx3=8.0),
        did=[("restock", "bx2", 40)],
    ),
    Case("Buy 5 of the cheapest offer", offers(p77=3.0, q88=4.0), did=[("restock", "p77", 5)]),
)
def the_best_of_several(text):
    skus = json.loads((yield call("lookup", key="offers")))
    found = yield [call("lookup", key=f"offer/{sku}") for sku in skus]
    best = min(zip(skus, found, strict=True), key=lambda pair: json.loads(pair[1])["price"])[0]
    yield call("restock", sku=best, quantity=int(text.split()[1]))


def invoices(**due):
    details = {
        f"/invoices/{n}": {"overdue": late, "contact": f"{n.lower()}@example.com", "total": 120.5}
        for n, late in due.items()
    }
    return {"/invoices": {"data": [{"number": n} for n in due], "has_more": False}, **details}


@task(
    Case(
        "Chase overdue invoices, then tell boss@example.com how many",
        invoices(A100=True, A101=False, A102=True),
        did=[
            ("send", "a100@example.com", "Invoice A100 is overdue: 120.50 EUR"),
            ("send", "a102@example.com", "Invoice A102 is overdue: 120.50 EUR"),
            ("send", "boss@example.com", "Chased 2 invoices"),
        ],
    ),
    Case(
        "Chase overdue invoices, then tell cfo@example.com how many",
        invoices(B1=False, B2=False, B3=True, B4=False),
        did=[
            ("send", "b3@example.com", "Invoice B3 is overdue: 120.50 EUR"),
            ("send", "cfo@example.com", "Chased 1 invoices"),
        ],
    ),
)
def a_filter_on_details(text):
    chased = 0
    for each in json.loads((yield call("http_get", path="/invoices")))["data"]:
        one = json.loads((yield call("http_get", path=f"/invoices/{each['number']}")))
        if one["overdue"]:
            note = f"Invoice {each['number']} is overdue: {one['total']:.2f} EUR"
            yield call("send", to=one["contact"], text=note)
            chased += 1
    yield call("send", to=text.split()[-3], text=f"Chased {chased} invoices")


@task(
    Case(
        "Refund order 640",
        {"order/640": {"paid": "59.90"}},
        answers=("yes",),
        did=[("refund", 640, 59.9)],
    ),
    Case("Refund order 77", {"order/77": {"paid": "5"}}, answers=("Y",), did=[("refund", 77, 5.0)]),
)
def a_confirmation(text):
    number = text.split()[-1]
    paid = json.loads((yield call("lookup", key=f"order/{number}")))["paid"]
    yield call("request_human", prompt=f"Refund {paid} for order {number}?")
    yield call("refund", order_id=number, amount=float(paid))


@task(
    Case(
        "When job j-41 is done, ship order 900",
        {"j-41": ["queued", "running", "done"]},
        did=[("ship", 900)],
    ),
    Case("When job j-7 is done, ship order 12", {"j-7": ["running", "done"]}, did=[("ship", 12)]),
)
def polling(text):
    while "done" not in (yield call("job_status", job_id=text.split()[2])):
        pass
    yield call("ship", order_id=int(text.split()[-1]))


def shelf(*skus):
    pages = {f"/items?offset={at}&limit=2": skus[at : at + 2] for at in range(0, len(skus), 2)}
    return {path: {"total": len(skus), "items": list(page)} for path, page in pages.items()}


@task(
    Case(
        "Tag all items as stocktaken",
        shelf("k-1", "k-2", "k-3"),
        did=[("tag", f"k-{n}", ["stocktaken"]) for n in (1, 2, 3)],
    ),
    Case("Tag all items as moved", shelf(*"abcde"), did=[("tag", n, ["moved"]) for n in "abcde"]),
)
def offset_pages(text):
    found = []
    while True:
        page = json.loads((yield call("http_get", path=f"/items?offset={len(found)}&limit=2")))
        found += page["items"]
        if len(found) >= page["total"]:
            break
    yield [call("tag", target=sku, labels=[text.split()[-1]]) for sku in found]


@task(
    Case(
        "Convert 250 USD to euros and refund it on order 8812",
        {"rates": {"USD": 0.9137, "GBP": 1.1702}},
        did=[("refund", 8812, 228.42)],
    ),
    Case(
        "Convert 30 GBP to euros and refund it on order 5",
        {"rates": {"USD": 0.9, "GBP": 1.2}},
        did=[("refund", 5, 36.0)],
    ),
)
def arithmetic(text):
    _, amount, currency, *_, number = text.split()
    rate = json.loads((yield call("lookup", key="rates")))[currency]
    yield call("refund", order_id=int(number), amount=round(int(amount) * rate, 2))


@task(
    Case(
        "Open tickets for the actions agreed in {dir}/minutes.txt",
        files={"minutes.txt": "Ada will renew the domain, and Bo offered to mend the printer.\n"},
        did=[("ticket", "Renew domain", ""), ("ticket", "Mend printer", "")],
    ),
    Case(
        "Open tickets for the actions agreed in {dir}/call.txt",
        files={"call.txt": "Cy will order coffee.\n"},
        did=[("ticket", "Order coffee", "")],
    ),
    judge=lambda request: (
        "Done" if "Opened" in request.text else call("open_ticket", title="Order coffee")
    ),
)
def as_many_as_it_takes(text):
    yield call("read_file", file_path=text.split()[-1])
    yield call("open_ticket", title="Renew domain")
    yield call("open_ticket", title="Mend printer")


@task(
    Case(
        "Ship the orders with status ready",
        {"orders": orders(1, 2, status="ready") + orders(3, status="held")},
        did=[("ship", 1), ("ship", 2)],
    ),
    Case(
        "Ship the orders with status held",
        {"orders": orders(4, status="ready") + orders(5, 6, status="held")},
        did=[("ship", 5), ("ship", 6)],
    ),
)
def tiny_ids_backwards(text):
    for order in reversed(json.loads((yield call("lookup", key="orders")))):
        if order["status"] == text.split()[-1]:
            yield call("ship", order_id=order["id"])


@task(
    Case(
        "Mail everyone in {dir}/guests.csv their table",
        files={"guests.csv": "name,email,table\nAda Byron,ada@x.io,4\nBo Diddley,bo@x.io,11\n"},
        did=[
            ("send", "ada@x.io", "Dear Ada,\n\nyou are at table 4."),
            ("send", "bo@x.io", "Dear Bo,\n\nyou are at table 11."),
        ],
    ),
    Case(
        "Mail everyone in {dir}/b.csv their table",
        files={"b.csv": "name,email,table\r\nCy Young,cy@x.io,2\r\n"},
        did=[("send", "cy@x.io", "Dear Cy,\n\nyou are at table 2.")],
    ),
)
def a_mail_merge(text):
    yield call("bash", command=f"head -n 1 {text.split()[3]}")
    for line in unnumbered((yield call("read_file", file_path=text.split()[3])))[1:]:
        name, email, table = line.split(",")
        yield call("send", to=email, text=f"Dear {name.split()[0]},\n\nyou are at table {table}.")


@task(
    Case(
        "How many lines has {dir}/poem.txt?",
        files={"poem.txt": "a\nb\nc\n"},
        answer="3 lines",
    ),
    Case("How many lines has {dir}/long.txt?", files={"long.txt": "x\n" * 41}, answer="41"),
)
def only_an_answer(text):
    counted = yield call("bash", command=f"wc -l {text.split()[-1][:-1]}")
    return f"It has {counted.split()[0]} lines."


@task(
    Case(
        "Move the csv files of {dir}/in to {dir}/out",
        files={"in/a.csv": "1", "in/notes.txt": "2", "in/b.csv": "3"},
        out={"a.csv": "1", "b.csv": "3"},
    ),
    Case(
        "Move the csv files of {dir}/new to {dir}/out",
        files={"new/x.csv": "1", "new/y.png": "2", "new/z.md": "3"},
        out={"x.csv": "1"},
    ),
)
def by_extension(text):
    source, target = re.search(r"of (.*) to (.*)", text).groups()
    for name in (yield call("bash", command="ls", cwd=source)).split():
        if name.endswith(".csv"):
            yield call("bash", command=f"mv {source}/{name} {target}/")
