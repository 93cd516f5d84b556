"""A task, and a server that plays the model for each stage of its build."""

import json
import re
from pathlib import Path

from tests.kit import write
from tests.model.server import MockServer, Reply, call

TASK = """
# Count a shop's orders

Count the lines of orders/SHOP.txt, and write that number to counts/SHOP.txt.

## Examples

- shop=oslo
- shop=lima

## Expected outcome

The file in counts/ holds the number of orders.
"""
DRAFT = """```python
async def on_workflow(self, ota_context, context=None):
    shop = ota_context.user_input["shop"]
    [read] = yield ActionCall("read_file", file_path=f"{os.getcwd()}/orders/{shop}.txt")
    total = len(lines_of(file_text(read.result)))
    path = f"{os.getcwd()}/counts/{shop}.txt"
    yield ActionCall("read_file", file_path=path).allow_failure()
    yield ActionCall("write_file", file_path=path, content=str(total))
    yield RETURN(f"{total} orders")
```"""


def write_task(text=TASK):
    for shop, count in {"oslo": 12, "lima": 31, "pune": 17}.items():
        write(f"orders/{shop}.txt", "an order\n" * count)
    Path("counts").mkdir(exist_ok=True)
    return write("count.md", text)


class Model(MockServer):
    """Change `questions`, `verdict` or `draft`, or set one of the flags."""

    def __init__(self):
        super().__init__(always=self._reply)
        self.questions, self.verdict, self.draft = "NONE", "MET: the file has it.", DRAFT
        self.gives_up = self.never_ends = self.only_talks = False

    @property
    def settings(self):
        return {"AMPHITUI_MODEL": "mock", "OPENAI_BASE_URL": self.url}

    def _reply(self, request):
        messages = request["messages"]
        if not request.get("tools"):
            return self.draft if "on_workflow" in messages[0]["content"] else self.questions
        if "NOT MET" in messages[0]["content"]:
            return self.verdict
        if self.gives_up:
            return "CANNOT_MEND: there are no orders."
        if self.only_talks:
            return "All done."
        if self.never_ends:
            return Reply(calls=[call("bash", command="echo x >> ledger")])
        given = messages[1]["content"]
        shop = json.loads(given)["shop"] if given.startswith("{") else "oslo"
        results = [each["content"] for each in messages if each["role"] == "tool"]
        if not results:
            return Reply(calls=[call("read_file", file_path=f"{Path.cwd()}/orders/{shop}.txt")])
        total, path = len(re.findall("an order", results[0])), f"{Path.cwd()}/counts/{shop}.txt"
        if len(results) == 1 and not Path("counts").exists():
            make = call("bash", command=f"mkdir -p {Path.cwd()}/counts")
            return Reply(calls=[make, call("write_file", file_path=path, content=str(total))])
        if len(results) == 1:
            return Reply(calls=[call("write_file", file_path=path, content=str(total))])
        return f"{total} orders"
