"""What words and values can tell: which are too common to be evidence, and which belong together.

These lists only ever tip a choice between a literal and a judgement, or permit a link that the
recordings already bear out. They are English; a task in another language gets more judgement.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


GRAMMAR = _set("""
    a about after all also am an and any are as at be been before being below but by can could d
    did do does each every for from get got had has have he her here him his how i if in into is it
    its just let ll m may me more must my now of off on once one only onto or our out over per re s
    see shall she should so some still t than that the their them then there these they this those
    to up us ve was we were what when where which while who whom will with would you your
""")
COURTESY = _set("""
    aboard account add address amount attach auto automatic balance best body book cheers code
    complete confirm confirmation copy count create current customer date day dear deploy detail
    done due email enjoy entry file find finish following found friendly fyi generate greeting
    hello hey hi id info invoice item kind know line list message morning name new note notice
    notification notify number order pay payment please price process ready receive record reference
    regard remind reminder report request result row save send sent ship sincerely soon status
    subject summary team thank ticket title today total track update user value way welcome
    c cm eur f gb gbp kb kg km mb ms usd x
""")
"""Words that fit a message whatever the data in it says."""
VERDICTS = _set("""
    abnormal acceptable approve bad cheap cold critical decline decrease down expensive fail fall
    fell fine good great healthy high hot improve increase invalid low negative normal ok okay pass
    poor positive reject rise risky rose safe slow spam stable unhealthy urgent valid warm worse
""")
COMMON = GRAMMAR | _set("""
    active admin auto closed data default done en error false file high json low main medium new no
    none normal null ok open pending post public success test text true type unknown user utf yes
""")
PLUMBING = _set("""
    branch cmd command cwd dest destination dir directory dst encoding endpoint expression field
    file filename folder format glob header key method mode output path pattern regex route script
    selector sort source sql src table uri url
""")
KNOBS = _set("""
    case depth force head indent insensitive limit max offset overwrite page parent per recursive
    replace retry size skip start timeout top verbose wait
""")
PROSE = _set("""
    body comment content data description html line markdown message msg new note old prompt reason
    string subject summary text title
""")
IDS = _set("code id key name no number ref target")
LISTING = _set("dir find git glob grep list listdir ls rg search")

_READS = _set("""
    cat check count describe fetch find get glob grep inspect list load look lookup ls peek query
    read search show stat status view browse has is parse retrieve scan
""")
_ACTS = _set("""
    add append apply approve archive assign book cancel charge close commit copy create delete
    deploy edit email enable grant insert invite log login mail make mark merge mkdir move notify
    open pay post publish push put record refund register remove rename reply reserve restart save
    schedule send set ship start stop store submit tag transfer update upload write
""")
_RECEIPT = re.compile(r"\W*((status|result)\W+)?(ok|done|success\w*|\w+ successfully)\b", re.I)
_LOOKS = re.compile(
    r"\s*(ls|cat|head|tail|wc|pwd|find|grep|rg|stat|file|du|df|date|sort|uniq|cut|cd|echo|which|"
    r"tr|jq|basename|dirname|git (log|status|diff|show|rev-parse|ls-files|describe))(\s|$)"
)
PLURAL = re.compile(r"\b(each|every\w*|all|any|whatever|whichever|those)\b", re.I)
CONDITION = re.compile(
    r"\b(if|unless|whether|otherwise|except|only|depending|in case|skip|ignor\w+|exclud\w+|"
    r"(that|who|which) (is|are|has|have|was|were|do|does)(n't)?|(top|first|last) \d+)\b",
    re.I,
)
CHECKING = re.compile(r"\b(when(ever)?|provided|as long as|make sure|ensure|check|verify)\b", re.I)
COMPOSING = re.compile(
    r"\b(summar|translat|descri|explain|classif|categor|draft|compos|suggest|recommend|assess|"
    r"decid|judg|triag|rewrit|rephras|proofread|analy[sz]|evaluat|compar|poem|haiku|story|joke|"
    r"organi[sz]|(?<![a-z] )route\b|(right|proper|matching) (folder|place|team|person|queue)|"
    r"sentiment|suitabl|appropriat|personali[sz]|(fix|rate|reply|answer|respond|correct)\b)",
    re.I,
)

_SYNONYMS = {"qty": "quantity", "units": "quantity", "mail": "email", "nr": "number"}
_SYNONYMS |= {"temp": "temperature", "num": "number", "amt": "amount", "prio": "priority"}
_CJK = "\u2e80-\u9fff\uac00-\ud7af"
TOKEN = re.compile(rf"\d+(?:\.\d+)*|[^\W\d_{_CJK}]+|.", re.DOTALL)
DATE = re.compile(r"\d{4}-\d\d-\d\d")
NUMBER = re.compile(r"-?\d{1,18}(?:\.\d{1,18})?")


@functools.lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    """Give the words of a text or an identifier, without their case or endings."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return frozenset(map(stem, re.findall(rf"[^\W\d_{_CJK}]+|[{_CJK}]", parted)))


def stem(word: str) -> str:
    word = _SYNONYMS.get(word, word)
    if word in GRAMMAR or word.endswith(("ss", "us")) or len(word) < 4:
        return word
    return re.sub(r"ies$", "y", word).removesuffix("s")


def roots(text: str) -> frozenset[str]:
    """Like `stems`, but rough enough that "shipped" and "ship" are one word."""
    return frozenset(map(root, stems(text)))


def root(word: str) -> str:
    return re.sub(r"(?<=...)(.)\1?(ed|ing|ment|e)$", r"\1", re.sub(r"ied$", "y", word))


def akin(one: str, other: str) -> int:
    """Count the words that two names share."""
    return len((stems(one) & stems(other)) - GRAMMAR)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_weak(value: Any) -> bool:
    """Tell whether a value could well equal another by chance."""
    if value is None or isinstance(value, bool):
        return True
    if isinstance(value, list | dict):
        return not value
    text = str(value).strip()
    if NUMBER.fullmatch(text):
        return len(text.lstrip("-").removesuffix(".0")) < 3 or float(text) in (100, 200, 1000)
    return len(text.encode("utf-8", "replace")) < 3 or text.lower() in COMMON


def is_plain(text: str) -> bool:
    """Tell whether a text is ordinary lower-case words, as opposed to a name, number or path."""
    return bool(re.fullmatch(r"[a-z]+( [a-z]+)*", text))


def places(part: str, text: str) -> Iterator[int]:
    """Find `part` in `text`, wherever that splits no word and no number."""
    at = text.find(part) if part else -1
    while at >= 0:
        if is_edge(text, at) and is_edge(text, at + len(part)):
            yield at
        at = text.find(part, at + 1)


def holds(text: str, part: str) -> bool:
    return next(places(part, text), None) is not None


def is_edge(text: str, at: int) -> bool:
    if at == 0 or at >= len(text):
        return True
    in_number = re.fullmatch(r"\d\.\d", text[max(at - 2, 0) : at + 1]) or re.fullmatch(
        r"\d\.\d", text[at - 1 : at + 2]
    )
    return not in_number and not TOKEN.fullmatch(text[at - 1 : at + 1])


def is_option(value: str, text: str) -> bool:
    """Tell whether a text offers a value as one of several: "spam, ham or eggs"."""
    word, it = r"""["'`]?[\w-]+["'`]?""", rf"""["'`]?\b{re.escape(value)}\b["'`]?"""
    listed = rf"{it}(, {word})*,? or |\bor (as |to |an? )?{it}|(one of|either)[^.\n]*{it}"
    slashed = rf"(?<![\w/.])({it}(/\w+)+|(\w+/)+{it}(/\w+)*)(?![\w/]|\.\w)"
    return len(value) < 40 and bool(re.search(f"{listed}|{slashed}", text, re.I))


def only_looks(tool: str, arguments: dict[str, Any]) -> bool:
    """Guess whether a tool that is not declared `read` reads anyway. Such a call is still kept."""
    if isinstance(command := arguments.get("command"), str):
        quiet = re.sub(r"2>(&1|/dev/null)", "", command)
        changes = re.search(r">|`|\$\(|-delete|-exec| -o ", quiet)
        return not changes and all(_LOOKS.match(each) for each in re.split(r"[|;&\n]+", quiet))
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool).lower().split("_")
    return words[0] in _READS or words[-1] in ("get", "status") or arguments.get("method") == "GET"


def acknowledges(tool: str, result: Any) -> bool:
    """Guess whether a result only says that the tool has done its job, as "Sent" does.

    A tool that is named after a thing, such as `weather`, tells about that thing.
    """
    verb, text = re.split(r"_|(?<=[a-z])(?=[A-Z])", tool)[0].lower(), str(result)[:100]
    done = isinstance(result, str) and re.match(r"(\w+ )?\w{3,}ed\b", text)
    echoes = done and any(root(done[0].split()[-1].lower()) in each for each in roots(tool))
    return verb in _ACTS or bool(echoes or _RECEIPT.match(text))
