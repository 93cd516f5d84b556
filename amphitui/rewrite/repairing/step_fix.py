"""Works out the edit that makes one step do what the agent did to recover it.

The rules change only what is fixed in the code: a name, a literal or a part of a text. A value that
the code computes may have been wrong for this one run, so that is left to a model or a person.
"""

import ast
import contextlib
import keyword
import re
from collections.abc import Iterator
from typing import Any

from amphitui.rewrite.drafting.allowed_failures import allowing, error_for_code
from amphitui.rewrite.recording.recorded_calls import RecordedCall
from amphitui.rewrite.recording.recorded_values import same
from amphitui.rewrite.recording.text_facts import contains, difference, positions, replaced
from amphitui.rewrite.repairing.recoveries import BY_HAND, NoChange, Recovery
from amphitui.rewrite.repairing.source_file import SourceFile, Span
from amphitui.rewrite.rules.arguments import call_code


def yield_at(source: SourceFile, line: int) -> ast.Yield:
    yields = (node for node in source.nodes if isinstance(node, ast.Yield))
    found = [node for node in yields if node.lineno <= line <= (node.end_lineno or 0)]
    if len(found) != 1:
        raise NoChange(f"its line does not hold exactly one `yield`, {BY_HAND}")
    return found[0]


class StepFix:
    """The edit for one `yield` and one recovery of it. Raises `NoChange` if there is none."""

    def __init__(self, source: SourceFile, line: int, recovery: Recovery, keep: set[str]) -> None:
        """`keep` has the names that other steps use, which worked as they are."""
        self.changes: dict[Span, str] = {}
        self.descriptions: list[str] = []
        self._source, self._recovery, self._keep = source, recovery, keep
        self._request = yield_at(source, line)
        self._call = self._action_call()
        self._keywords = {each.arg: each for each in self._call.keywords}
        self._uses_result = not isinstance(next(source.around(self._request)), ast.Expr)
        if recovery.is_retry:
            self._retry_after(recovery.missing)
        elif recovery.missing:
            raise NoChange(f"the agent changed the call and made another first, {BY_HAND}")
        elif self._uses_result and recovery.altered_the_result:
            raise NoChange(f"the agent altered the result of {recovery.fix.tool}, {BY_HAND}")
        else:
            self._change_call(recovery.failed, recovery.fix)
        if not self.changes:
            raise NoChange("the same call worked on a second try, so the failure was transient")
        if recovery.is_guarded:
            self._guard_changes()

    def _action_call(self) -> ast.Call:
        call = self._request.value
        while isinstance(call, ast.Call) and not ast.unparse(call.func).endswith("ActionCall"):
            call = getattr(call.func, "value", None)  # past `.expect` or `.allow_failure`
        if not isinstance(call, ast.Call):
            raise NoChange(f"its ActionCall is made somewhere else, {BY_HAND}")
        return call

    def _change_call(self, failed: RecordedCall, fix: RecordedCall) -> None:
        source, old, new = self._source, failed.arguments, fix.arguments
        if fix.tool != failed.tool:
            named = self._call.args[0] if self._call.args else self._keyword("tool_name").value
            if not isinstance(named, ast.Constant):
                raise NoChange(f"the name of its tool is computed, {BY_HAND}")
            self.changes[source.span(named)] = source.literal(fix.tool)
            self.descriptions.append(f"call {fix.tool} instead of {failed.tool}")
        is_default = self._recovery.is_default
        gone = [n for n in old if n not in (*new, "description") and not is_default(n, old[n])]
        added = []
        for name, value in new.items():
            if not name.isidentifier() or keyword.iskeyword(name):
                raise NoChange(f"{name!r} cannot be a keyword, {BY_HAND}")
            if name in old:
                if not same(old[name], value):
                    self._change_value(name, old[name], value)
            elif was := next((each for each in gone if same(old[each], value)), None):
                start = source.span(self._keyword(was))[0]
                self.changes[start, start + len(was)] = name
                self.descriptions.append(f"pass {was} as {name}")
                gone.remove(was)
            elif not is_default(name, value):
                added.append(f"{name}={self._value(name, value)}")
                self.descriptions.append(f"add {name}")
        for name in gone:
            self._drop(self._keyword(name))
        if added:
            self._append(added)

    def _change_value(self, name: str, old: Any, new: Any) -> None:
        source, node = self._source, self._keyword(name).value
        self.descriptions.append(f"change {name}")
        if isinstance(node, ast.Name) and node.id not in self._keep:
            node = source.definition(node.id) or node
        if _is_literal(node):
            self._recovery.refuse_data(name, new, old)
            self.changes[source.span(node)] = source.literal(new)
            return
        texts = list(self._texts(node, set()))
        for was, now in (difference(str(old), str(new), context) for context in (0, 1)):
            holders = [each for each in texts if contains(source.code(each), was)]
            if len(holders) == 1 and len(list(positions(str(old), was))) == 1:
                self._recovery.refuse_data(name, now, was, whole=new)
                if code := _with_text(source.code(holders[0]), was, now):
                    self.changes[source.span(holders[0])] = code
                    return
        raise NoChange(f"the agent changed a part of {name} that the code works out, {BY_HAND}")

    def _texts(self, node: ast.AST, seen: set[str]) -> Iterator[ast.AST]:
        """Yield the string literals that go into an expression, also through variables."""
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        in_f_string = any(isinstance(each, ast.JoinedStr) for each in self._source.around(node))
        if (is_text or isinstance(node, ast.JoinedStr)) and not in_f_string:
            yield node
        elif isinstance(node, ast.Name) and node.id not in self._keep | seen:
            seen.add(node.id)
            if value := self._source.definition(node.id):
                yield from self._texts(value, seen)
        if not isinstance(node, ast.Yield | ast.Subscript):  # those give data, not text
            for child in ast.iter_child_nodes(node):
                yield from self._texts(child, seen)

    def _value(self, name: str, value: Any) -> str:
        """Write a new argument: as the step's own argument of that name, or as a literal."""
        if name in self._keywords and same(self._recovery.failed.arguments.get(name), value):
            return ast.unparse(self._keywords[name].value)
        self._recovery.refuse_data(name, value)
        return self._source.literal(value)

    def _keyword(self, name: str) -> ast.keyword:
        if name not in self._keywords:
            raise NoChange(f"its argument {name} is not written out, {BY_HAND}")
        return self._keywords[name]

    def _drop(self, argument: ast.keyword) -> None:
        source = self._source
        start, end = source.span(argument)
        if source.before(argument).strip():
            self.changes[source.text.rindex(",", 0, start), end] = ""
        elif rest := re.compile(r",?[ \t]*(#.*)?\r?\n").match(source.text, end):
            self.changes[source.lines(argument)[0], rest.end()] = ""
        else:
            self.changes[start, end + source.text.startswith(",", end)] = ""
        self.descriptions.append(f"drop {argument.arg}")

    def _append(self, arguments: list[str]) -> None:
        source, last = self._source, [*self._call.args, *self._call.keywords][-1]
        end, margin, line_end = source.span(last)[1], source.before(last), source.lines(last)[1]
        ends_its_line = source.text.startswith(",", end) and line_end < source.span(self._call)[1]
        if ends_its_line and not margin.strip():
            after = source.text.index("\n", line_end) + 1
            self.changes[after, after] = "".join(f"{margin}{each},\n" for each in arguments)
        else:
            self.changes[end, end] = "".join(f", {each}" for each in arguments)

    def _retry_after(self, missing: list[RecordedCall]) -> None:
        """Make the missing calls only when the step fails as it did, and then try it again."""
        if not missing or self._request.value is None:
            return
        first = []
        for each in missing:
            codes = {key: self._value(key, value) for key, value in each.arguments.items()}
            first.append(call_code(each.tool, codes, self._source.literal))
        self._on_the_same_error(first, self._source.code(self._request.value))
        tools = " and ".join(dict.fromkeys(each.tool for each in missing))
        self.descriptions.append(f"if it fails like this, call {tools} and try again")

    def _guard_changes(self) -> None:
        """Keep the step as it is, and make the changed call only when the step fails as it did."""
        start, end = self._source.span(self._request.value)
        changed = self._source.text[start:end]
        for (first, last), code in sorted(self.changes.items(), reverse=True):
            if first < start or last > end:
                raise NoChange(f"what the agent changed is set outside the step, {BY_HAND}")
            changed = changed[: first - start] + code + changed[last - start :]
        self.changes = {}
        self._on_the_same_error([], changed)
        self.descriptions[0] = f"if it fails like this, {self.descriptions[0]}"

    def _on_the_same_error(self, first_calls: list[str], last_call: str) -> None:
        source, request, name = self._source, self._request, "attempt"
        assert request.value is not None
        statement = next(each for each in source.around(request) if isinstance(each, ast.stmt))
        margin = source.before(statement)
        if margin.strip() or hasattr(statement, "body"):
            raise NoChange(f"it is not a statement of its own, {BY_HAND}")
        if ".allow_failure(" in (step := source.code(request.value)):
            raise NoChange(f"it has a branch for another error already, {BY_HAND}")
        failed = self._recovery.failed
        if not re.search(r"\w{3}", error := error_for_code(failed)):
            raise NoChange(f"its error does not say when the fix is needed, {BY_HAND}")
        while name in source.names:
            name = f"new_{name}"
        lines = [
            f"[{name}] = yield {step}{allowing([error], failed.writes, source.literal)}",
            f"if not {name}.success:",
            *(f"    yield {call}" for call in first_calls),
        ]
        if self._uses_result:
            (start, end), (first, last) = source.span(statement), source.span(request)
            rest = f"{source.text[start:first]}[{name}]{source.text[last:end]}"
            lines += [f"    [{name}] = yield {last_call}", rest]
        else:
            lines.append(f"    yield {last_call}")
        self.changes[source.span(statement)] = f"\n{margin}".join(lines)


def _is_literal(node: ast.expr) -> bool:
    with contextlib.suppress(ValueError, TypeError):
        ast.literal_eval(node)
        return True
    return False


def _with_text(code: str, was: str, now: str) -> str | None:
    """Change a piece of a string's fixed text. Return `None` if anything else would change."""
    wanted = ast.parse(f"({code})")
    for node in ast.walk(wanted):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = replaced(node.value, was, now)
    escaped = "".join(f"\\{each}" if each in "'\"" else repr(each)[1:-1] for each in now)
    for form in now, escaped, escaped.replace("{", "{{").replace("}", "}}"):
        changed = replaced(code, was, form)
        with contextlib.suppress(SyntaxError):
            if changed != code and ast.dump(ast.parse(f"({changed})")) == ast.dump(wanted):
                return changed
    return None
