"""Works out the smallest change that makes one step do what its recoveries did.

Nothing is noted in the source until the whole change has passed, so a step is mended or left alone.
"""

import ast
import keyword
import re
from dataclasses import replace
from typing import Any, NamedTuple

import libcst as cst

from amphitui.rewrite import words
from amphitui.rewrite.bearings import is_literal
from amphitui.rewrite.calls import action
from amphitui.rewrite.deeds import Deed, leaves, same
from amphitui.rewrite.derive import Deriver
from amphitui.rewrite.recoveries import BY_HAND, ONE_OFF, NoChange, Recovery
from amphitui.rewrite.revision import Revision
from amphitui.rewrite.scope import names_in
from amphitui.rewrite.sites import Site
from amphitui.rewrite.told import Want
from amphitui.trace.fold import Fold, Node

_TRANSIENT = "the same call worked when it was tried again, so the failure was transient"


class Earlier(NamedTuple):
    """A call that the agent made before the one that worked, as a step."""

    deed: Deed
    name: str
    code: str


class Mending:
    def __init__(
        self, site: Site, found: list[Recovery], fold: Fold, worked: dict[Site, list[Node]]
    ) -> None:
        """`worked` has the steps of this file that did not fail, by where they are."""
        self._site, self._source, self._found, self._first = site, site.source, found, found[0]
        self._others = [step for step in worked.get(site, []) if step.call]
        self._sent = [fold.plain(fold.request(step.call)) for step in self._others if step.call]
        elsewhere = (each.request for each, steps in worked.items() if steps and each != site)
        names = {name.value for each in elsewhere for name in site.source.all(each, cst.Name)}
        self._revision = Revision(site, found, fold, names)
        self._said: list[str] = []
        self._keywords: dict[str, str | None] = {}

    def make(self) -> list[str]:
        """Note the change in the source, and describe it. Raises `NoChange`."""
        source, replaced = self._source, self._revision.replaced
        ways = {
            (r.fix.tool, *sorted(r.fix.arguments), *(d.tool for d in r.missing))
            for r in self._found
        }
        if len(ways) > 1:
            raise NoChange("the agent mended it in a different way each time")
        earlier = self._earlier_steps()
        written = self._change_call()
        before = self._needed(earlier, written)
        if not self._said:
            raise NoChange(_TRANSIENT)
        after = self._adapt_result()
        anchor = self._anchor(before) if before else None
        self._check_others(written)
        if any(
            not new.deep_equals(source.changes.replaced.get(old, new))
            for old, new in replaced.items()
        ):
            raise NoChange("it needs another value in a constant than some other step does")
        if after:
            source.changes.after[self._site.statement] = [source.styled(after)]
        if anchor:
            source.changes.before.setdefault(anchor, []).extend(map(source.styled, before))
        if self._keywords and self._site.call:
            source.changes.calls[self._site.call] = self._keywords
        source.changes.replaced |= replaced
        return self._said

    def _earlier_steps(self) -> list[Earlier]:
        """Write the calls before the fix that it may need, and offer their results to it."""
        chosen = [each.leading for each in self._found]
        if len({tuple(deed.tool for deed in own) for own in chosen}) > 1:
            chosen = [each.missing for each in self._found]
        steps, revision = list[Earlier](), self._revision
        for deeds in zip(*chosen, strict=True):
            deed = deeds[0]
            try:
                codes = {
                    name: revision.write([d.arguments.get(name) for d in deeds], deed.tool, name)
                    for name in deed.arguments
                }
            except NoChange:
                if deed in self._first.missing:
                    raise
                continue
            name = re.sub(r"^(get|fetch|find)_|\W", "", deed.tool).lower()
            taken = self._source.names | {step.name for step in steps}
            while name in taken or not name.isidentifier() or keyword.iskeyword(name):
                name = f"new_{name}"
            revision.bearings.add(f"{name}.result", [each.result for each in deeds], "result")
            steps.append(Earlier(deed, name, action(deed.tool, codes)))
        return steps

    def _needed(self, earlier: list[Earlier], written: list[str]) -> list[str]:
        used, lines = {name for code in written for name in names_in(code)}, list[str]()
        for deed, name, code in reversed(earlier):
            if name in used or deed in self._first.missing:
                lines.insert(0, f"[{name}] = " * (name in used) + f"yield {code}")
                self._said.insert(0, f"call {deed.tool} first, on every run")
                used |= names_in(code)
        return lines

    def _change_call(self) -> list[str]:
        """Change the tool and the arguments. Give the code of each new expression."""
        first, call, revision = self._first, self._site.call, self._revision
        if all(each.is_retry for each in self._found):
            return []
        if call is None:
            raise NoChange(f"its ActionCall is made somewhere else, {BY_HAND}")
        if first.fix.tool != first.failed.tool:
            node = self._spelled("tool_name").value if call.args[0].keyword else call.args[0].value
            if not is_literal(self._source, node):
                raise NoChange(f"the name of its tool is computed, {BY_HAND}")
            revision.replaced[node] = self._source.expression(repr(first.fix.tool))
            self._said.append(f"call {first.fix.tool} instead of {first.failed.tool}")
        old = {n: [r.failed.arguments.get(n) for r in self._found] for n in first.failed.arguments}
        new = {n: [r.fix.arguments[n] for r in self._found] for n in first.fix.arguments}
        gone, written = [name for name in old if name not in new], list[str]()
        for name, values in new.items():
            if name not in old:
                written += self._add(name, values, old, gone)
            elif not same(old[name], values):
                written += revision.change(self._spelled(name).value, old[name], values, name)
                self._said.append(f"change {name}")
        for name in (e for e in gone if e != "description" and not self._is_default(e, old[e])):
            self._spelled(name)
            self._keywords[name] = None
            self._said.append(f"drop {name}")
        return written

    def _add(self, name: str, values: list[Any], old: dict[str, Any], gone: list[str]) -> list[str]:
        tool, revision = self._first.fix.tool, self._revision
        if not name.isidentifier() or keyword.iskeyword(name):
            raise NoChange(f"{name!r} cannot be a keyword, {BY_HAND}")
        if was := next((each for each in gone if same(old[each], values)), ""):
            revision.replaced[cst.ensure_type(self._spelled(was).keyword, cst.Name)] = cst.Name(
                name
            )
            self._said.append(f"pass {was} as {name}")
            gone.remove(was)
            return []
        if self._is_default(name, values):
            return []
        code = revision.write(values, tool, name)
        self._keywords[name] = self._source.styled(code)
        self._said.append(f"add {name}")
        return [code]

    def _is_default(self, name: str, values: list[Any]) -> bool:
        """Tell whether it makes no difference to the call that worked if this is left out."""
        schema = self._revision.told.want(self._first.fix.tool, name).schema
        return "default" in schema and all(same(schema["default"], value) for value in values)

    def _spelled(self, name: str) -> cst.Arg:
        if name not in self._site.keywords:
            raise NoChange(f"its argument {name} is not written out, {BY_HAND}")
        return self._site.keywords[name]

    def _adapt_result(self) -> str:
        """Have the workflow receive what it did in the run, if the new call gives more."""
        first, bearings = self._first, self._revision.bearings
        wanted, given = (
            [getattr(r, side) for r in self._found] for side in ("conclusion", "result")
        )
        if not self._site.uses_result or first.is_retry or same(wanted, given):
            return ""
        holder, known = self._site.result, len(bearings.scope.variables)
        bearings.add(holder or "result", given, "result")
        scope = replace(bearings.scope, variables=bearings.scope.variables[known:])
        derived = Deriver(scope, self._revision.told).derive(wanted, Want("", "result"))
        is_part = derived is not None and not derived.rest
        if derived and is_part and holder:
            self._said.append("take the same part of its result as the agent did")
            return f"{holder} = {bearings.spelled(derived.code)}"
        acknowledges = first.fix.changes and isinstance(first.result, str)
        if is_part or not (first.fix.tool == first.failed.tool or acknowledges):
            raise NoChange(f"the agent reworked what {first.fix.tool} gave, {BY_HAND}")
        return ""

    def _anchor(self, lines: list[str]) -> cst.CSTNode:
        """A step that was missing only in a loop's first turn goes before the loop, if it can."""
        anchor, others = self._site.statement, self._others
        names = {name for line in lines for name in names_in(line)}
        moving = [any(self._source.bindings(n, loop) for n in names) for loop in self._site.loops]
        only_first = others and self._found[-1].step.start.seq < others[0].start.seq
        for loop, moves in zip(self._site.loops, moving, strict=True):
            if moves or not only_first:
                break
            anchor = loop
        if others and any(moving[:1]) and not (only_first and self._serves_all()):
            tool = self._first.before[-1].tool
            raise NoChange(f"{tool} was needed for only some of the items, {ONE_OFF}")
        return anchor

    def _serves_all(self) -> bool:
        """Tell whether the missing steps named only what the other turns use too, like a folder."""
        sent = (value for deed in self._first.missing for _, value in leaves(deed.arguments))
        own = str(self._first.failed.arguments)
        named = [word for value in sent for word in str(value).split() if words.holds(own, word)]
        return all(words.holds(str(other), word) for word in named for other in self._sent)

    def _check_others(self, written: list[str]) -> None:
        """A line that also worked as it is may be changed only if that leaves those calls alone."""
        if not self._others or not (self._revision.replaced or self._keywords):
            return
        since = all(step.start.seq < self._first.step.start.seq for step in self._others)
        repeated = any(same(each, self._first.failed.arguments) for each in self._sent)
        if since and (len(self._found) > 1 or repeated):
            return  # the world changed in the middle of the run
        if not self._only_tidies(written):
            calls = f"{len(self._others)} other call{'s' * (len(self._others) > 1)}"
            raise NoChange(f"the same line worked for {calls}, so the fix was for one item's data")

    def _only_tidies(self, written: list[str]) -> bool:
        """Tell whether the change is a method like `.strip()` that those calls do not feel."""
        replaced = self._revision.replaced
        if len(written) != 1 or len(replaced) != 1 or self._keywords:
            return False
        for name, arg in self._site.keywords.items():
            old = ast.unparse(ast.parse(f"({self._source.code(arg.value)})"))
            found = re.fullmatch(rf"{re.escape(old)}\.(strip|upper|lower)\(\)", written[0])
            if arg.value in replaced and found:
                values = [str(each.get(name)) for each in self._sent]
                return all(getattr(value, found[1])() == value for value in values)
        return False
