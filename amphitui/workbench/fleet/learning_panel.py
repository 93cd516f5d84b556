"""The panel of a batch that learns: tokens a row, who handled the rows, and the latest news."""

import math
from statistics import fmean

from amphitui.fleet.learning.history import Listed, News
from amphitui.show import text
from amphitui.workbench.fleet import chart
from amphitui.workbench.fleet.state import Learned
from amphitui.workbench.words import Words, cells, fit, joined, wrap

_HEIGHT, _LEGEND = 6, 29
_HANDLERS = (
    ("code", "by code", "workflow"),
    ("agent", "by the agent", "agent"),
    ("check", "spot-checked", "accent"),
)


def title(learned: Learned) -> Words:
    several_files = len({each.version.file for each in learned.versions}) > 1
    parts: list[Words] = [[("Learning", "name")]]
    for status, tone in ("serving", "workflow"), ("on trial", "warning"):
        names = [_name(each, several_files) for each in learned.versions if each.status == status]
        if names:
            listed = text.line(", ".join(names), 40)
            parts.append([(listed, f"{tone} bold @versions"), (f" {status}", "muted @versions")])
        elif status == "serving":
            parts.append([("no code is serving", "muted")])
    return joined(parts)


def handled(learned: Learned) -> list[Words]:
    """Say how many rows each kind of handler took."""
    return [
        [(f"{learned.handlers[handler]:,}", f"{tone} bold"), (f" {label}", "muted")]
        for handler, label, tone in _HANDLERS
    ]


def body(learned: Learned, news: list[News], width: int, *, is_tall: bool) -> list[Words]:
    lines: list[Words]
    if not learned.curve:
        lines = [[("The chart of tokens a row begins when a row has ended.", "label")]]
    elif is_tall:
        bars = chart.bars(learned.curve, learned.handlers.total(), width - _LEGEND, _HEIGHT)
        lines = [
            [*fit(left, width - _LEGEND + 3), *right]
            for left, right in zip(bars, _legend(learned), strict=True)
        ]
    else:
        first, latest = _ends(learned.curve)
        left: Words = [("Tokens a row  ", "muted"), (f"{first} ", "agent bold")]
        right: Words = [(f" {latest}", "workflow bold"), (" lately", "muted")]
        lines = [[*left, *chart.one_line(learned.curve, width - cells(left + right)), *right]]
    return [*lines, *_latest(news, width)]


def news_line(news: News, length: int = 600) -> Words:
    said = text.line(news.text, length)
    if news.is_warning:
        return [(" ! ", "warning badge margin"), (f" {said}", "warning bold")]
    return [("› ", "muted margin"), (said, "plain")]


def _latest(news: list[News], width: int) -> list[Words]:
    """Later news does not push a warning off the screen."""
    lines: list[Words] = []
    if warnings := [each for each in news if each.is_warning]:
        lines += [*wrap(news_line(warnings[-1], max(2 * width - 24, 20)), width)][:2]
    if news and not news[-1].is_warning:
        lines.append(fit(news_line(news[-1]), width))
    return lines


def _legend(learned: Learned) -> list[Words]:
    first, latest = _ends(learned.curve)
    counts = handled(learned)
    in_first_part = math.ceil(learned.handlers.total() / len(learned.curve))
    span = f"in the first {in_first_part:,}" if 1 < in_first_part < 100_000 else "at first"
    column = max(len(first), len(latest), *(len(each[0][0]) for each in counts))
    return [
        [("Tokens a row", "name")],
        [(first.rjust(column), "agent bold"), (f" {span}", "muted")],
        [(latest.rjust(column), "workflow bold"), (" lately", "muted")],
        [(" " * column, "shaded"), (" average so far", "muted")],
        [("Rows", "name")],
        *([(number.rjust(column), tone), label] for (number, tone), label in counts),
    ]


def _ends(curve: list[float]) -> tuple[str, str]:
    """Give the first part's tokens a row, and the last quarter's, which has its spot checks."""
    latest = fmean(curve[-max(len(curve) // 4, 1) :])
    return f"{curve[0]:,.0f}", "<1" if 0 < latest < 1 else f"{latest:,.0f}"


def _name(listed: Listed, with_file: bool) -> str:
    version = listed.version
    return f"{version.file.rpartition('/')[2]} {version.name}" if with_file else version.name
