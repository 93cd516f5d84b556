"""Finds an element as a person would name it: by role and name, and the row or section it is in.

Names must match whole, apart from case, spacing and a label's final `:` or `*`. No match, or
several, is an error that lists the near misses. Nothing is ever chosen by its position.
"""

import difflib
from collections.abc import Collection, Iterable, Iterator

from amphitui.browser.tree import CELLS, CONTROLS, FIELDS, TABLES, Node, PageError, one_line
from amphitui.effects.general_errors import NEAR_MISSES

_ITEMS = "row", "listitem", "article"
_SECTIONS = (
    *TABLES, "dialog", "alertdialog", "form", "group", "radiogroup", "region", "navigation",
    "search", "main", "banner", "contentinfo", "complementary", "iframe", "list", "menu",
    "tabpanel", "alert", "status",
)  # fmt: skip
_LANDMARKS = "banner", "complementary", "contentinfo", "main", "dialog", "alertdialog"
_MOST_LISTED = 8


class NoMatch(PageError):
    """Nothing fits. The page may still be loading, so it is worth another look."""


def plain(text: str) -> str:
    return " ".join(text.split()).casefold().rstrip(":* ")


def listed(texts: Iterable[str]) -> str:
    unique = list(dict.fromkeys(texts))
    more = f"; and {len(unique) - _MOST_LISTED} more" if len(unique) > _MOST_LISTED else ""
    return "; ".join(unique[:_MOST_LISTED]) + more


def describe(node: Node) -> str:
    return f"{node.role} {node.name[:80]!r}"


class Finder:
    def __init__(self, root: Node, *, to_act: bool = False) -> None:
        """With `to_act`, sections are taken narrowly, since a wrong click cannot be undone."""
        self._root, self._to_act = root, to_act
        self._parents = {child: node for node in root.walk() for child in node.children}

    def element(self, roles: Collection[str], name: str, within: str, kind: str) -> Node:
        """Return the one element with this name. `kind` is the word for it in an error."""
        wanted, what = plain(name), f"{kind} {name!r}" + (f" within {within!r}" if within else "")
        everywhere = [e for e in self._root.walk() if e.role in roles and plain(e.name) == wanted]
        inside = self.inside(within) if within else None
        found = [each for each in everywhere if inside is None or each in inside]
        if not found:
            near = everywhere or self._near(roles, wanted, inside)
            hint = f"{NEAR_MISSES}{listed(map(self._placed, near))}." if near else ""
            raise NoMatch(f"The page has no {what}.{hint}")
        # Links to one address are one choice, such as a pager above a table and one below it.
        is_one_address = found[0].role == "link" and found[0].value.startswith(("http", "file"))
        if len(found) > 1 and not (is_one_address and len({e.value for e in found}) == 1):
            raise PageError(
                f"{len(found)} elements fit {what}. Say which with `within`: "
                f"{listed(map(self._placed, found))}."
            )
        return found[0]

    def inside(self, within: str) -> set[Node]:
        """Return the elements in the rows or sections that `within` names, as in `Ann | Oslo`."""
        parts = [within] if self._anchors(within) else within.split("|")
        if self._to_act and len(parts) == 1:
            self._refuse_several_columns(within)
        scopes = [
            {node for scope in self.scopes(part) for node in scope.walk()}
            for part in parts
            if part.strip()
        ]
        return set.intersection(*scopes) if scopes else set(self._root.walk())

    def scopes(self, text: str) -> list[Node]:
        anchors = self._anchors(text) or self._cells(text)
        anchors = anchors or [
            node for node in self._root.walk() if node.role == plain(text) in _SECTIONS
        ]
        if anchors:
            return [node for anchor in anchors for node in self._scope(anchor)]
        texts = {node.name for node in self._root.walk() if node.role != "option"}
        near = _nearest(plain(text), texts)
        hint = f"{NEAR_MISSES}{listed(repr(each[:80]) for each in near)}." if near else ""
        raise NoMatch(
            f"No row or section has the text {text.strip()!r}. Give the whole text of a cell, a "
            f"link or a heading.{hint}"
        )

    def ancestors(self, node: Node) -> Iterator[Node]:
        while node in self._parents:
            yield (node := self._parents[node])

    def section_name(self, node: Node) -> str:
        """Return a text that `within` could use for the part of the page that holds a node."""
        for child, parent in zip([node, *self.ancestors(node)], self.ancestors(node), strict=False):
            if parent.role in _ITEMS:
                parts = parent.children if parent.role == "row" else list(parent.walk())[1:]
                texts = (one_line(e) for e in parts if e.role in CELLS or not e.children)
                if own := [each for each in texts if each and each != node.name]:
                    return " | ".join(own[:3])
            before = parent.children[: parent.children.index(child)]
            if headings := [each for each in before if each.role == "heading"]:
                return one_line(headings[-1])
            if parent.role in _SECTIONS and (parent.name or parent.role != "list"):
                return parent.name or parent.role
        return ""

    def _anchors(self, text: str) -> list[Node]:
        wanted = plain(text)
        return [
            node
            for node in self._root.walk()
            if node.role != "option"
            and wanted
            and (
                plain(node.name) == wanted
                or (
                    (node.children and node.role in (*CELLS, "paragraph", "heading"))
                    and plain(one_line(node)) == wanted
                )
            )
        ]

    def _cells(self, text: str) -> list[Node]:
        """Find the cells that `Name=Bob` stands for."""
        column, _, value = text.partition("=")
        return [
            each
            for each in self._anchors(value)
            if plain(self._column(each)) == plain(column) != ""
        ]

    def _column(self, node: Node) -> str:
        """Return the heading of the column that a node is in, or "" if there is none."""
        cell = next((e for e in (node, *self.ancestors(node)) if e.role in CELLS), None)
        if cell is None or cell.role == "columnheader":
            return ""
        row = self._parents[cell]
        rows = self._parents[row].children if row in self._parents else []
        headers = (e.children for e in rows if any(c.role == "columnheader" for c in e.children))
        header = next((each for each in headers if len(each) == len(row.children)), None)
        return one_line(header[row.children.index(cell)]) if header else ""

    def _refuse_several_columns(self, text: str) -> None:
        anchors = [each for each in self._anchors(text) if self._column(each)]
        columns = list(dict.fromkeys(map(self._column, anchors)))
        if len(columns) > 1 and len({self._scope(each)[0] for each in anchors}) > 1:
            named = listed(repr(f"{column}={text.strip()}") for column in columns)
            raise PageError(
                f"{text.strip()!r} is in several columns. Say which with `within`: {named}."
            )

    def _scope(self, anchor: Node) -> list[Node]:
        """Return the row or section that a text names. It never reaches into another row."""
        if anchor.role in (*_SECTIONS, *_ITEMS):
            return [anchor]
        heading = None
        for node in (anchor, *self.ancestors(anchor)):
            if node.role in ("columnheader", "caption"):
                return [each for each in self.ancestors(node) if each.role in TABLES][:1]
            if node.role in _ITEMS:
                return [node]
            if node.role in _SECTIONS:
                break
            heading = node if node.role == "heading" else heading
        return self._under(heading) if heading else [self._card(anchor)]

    def _under(self, heading: Node) -> list[Node]:
        """Return a heading and what follows it, up to the next heading of its level."""

        def is_outside(node: Node) -> bool:
            return node.role in _LANDMARKS or any(
                each.role == "heading" and each.value <= heading.value for each in node.walk()
            )

        top = heading
        for parent in self.ancestors(heading):
            others = [each for each in parent.children if each is not top]
            if parent.role != "block" or any(map(is_outside, others)):
                break
            # A wrapper belongs to the heading, unless it is one of several that are alike.
            top = parent
            if self._to_act or self._has_peer(top, heading):
                return [top]
        siblings = self._parents[top].children
        after = siblings[siblings.index(top) + 1 :]
        end = next((at for at, each in enumerate(after) if is_outside(each)), len(after))
        return [top, *after[:end]]

    def _card(self, anchor: Node) -> Node:
        """Return the nearest element around a text that also holds a control."""
        top = anchor
        for parent in self.ancestors(anchor):
            if parent.role in ("page", "main") or self._has_peer(top, anchor):
                break
            top = parent
            own = set(anchor.walk())
            if any(e.role in CONTROLS and e not in own for e in parent.walk()):
                break
        return top

    def _has_peer(self, branch: Node, anchor: Node) -> bool:
        """Tell whether a sibling is a card like `branch`: it has a text in the anchor's place."""
        path = [anchor, *self.ancestors(anchor)]
        roles = [node.role for node in reversed(path[: path.index(branch) + 1])]
        for other in self._parents[branch].children if len(roles) > 1 else ():
            level = [other] if other is not branch and other.role == roles[0] else []
            for role in roles[1:]:
                level = [child for node in level for child in node.children if child.role == role]
            if level and any(each.role in CONTROLS for each in other.walk()):
                return True
        return False

    def _near(self, roles: Collection[str], wanted: str, inside: set[Node] | None) -> list[Node]:
        controls = [
            node
            for node in self._root.walk()
            if (node.role in CONTROLS or node.role in roles)
            and node.role != "option"
            and (inside is None or node in inside)
        ]
        close = _nearest(wanted, {node.name for node in controls})
        near = [next(node for node in controls if node.name == name) for name in close]
        alike = [e for e in controls if e.role in roles and (e.role != "link" or inside)]
        return [*near, *alike]

    def _placed(self, node: Node) -> str:
        section = self.section_name(node)[:80]
        name = f"field {node.name[:80]!r}" if node.role in FIELDS else describe(node)
        return f"{name} within {section!r}" if section else name


def _nearest(wanted: str, texts: Iterable[str]) -> list[str]:
    by_plain = {plain(text): text for text in sorted(texts) if 0 < len(text) <= 200}
    holding = [each for each in by_plain if len(wanted) > 1 and wanted in each]
    held = [each for each in by_plain if len(each) > 2 and each in wanted]
    close = difflib.get_close_matches(wanted, by_plain, 5)
    return [by_plain[each] for each in dict.fromkeys([*holding, *close, *held])][:5]
