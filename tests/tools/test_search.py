import asyncio
import os
import re

import psutil
import pytest

from amphitui.tools import search
from amphitui.tools.search import glob, grep
from tests.tools.running import alive, until


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return tmp_path

    return make


def rows(text):
    return text.replace(os.getcwd() + os.sep, "").split("\n")


@pytest.mark.parametrize(
    "pattern",
    [
        "*",
        "*.py",
        "**/*.py",
        "**/s/*",
        "s/**/*.py",
        "*/*/?.py",
        "**/**/[ab].*",
        "s/../*.py",
        "s/b.py",
    ],
)
async def test_glob_agrees_with_pathlib(tree, pattern):
    names = ["a.py", ".h.py", "s/b.py", "s/s/c.py", "s/t/s/a.md", ".git/e.py", "d.py/f.txt"]
    root = tree(dict.fromkeys(names, b""))
    expected = {str(path) for path in root.glob(pattern) if path.is_file()}
    assert sorted((await glob(pattern)).split("\n")) == sorted(expected)


async def test_glob_takes_braces_and_absolute_patterns(tree):
    root = tree({"a.js": b"", "b.ts": b"", "c.py": b""})
    assert sorted(rows(await glob("*.{js,ts}"))) == ["a.js", "b.ts"]
    assert rows(await glob(f"{root}/*.py", "/usr")) == ["c.py"]
    with pytest.raises(ValueError, match="braces"):
        await glob("{a,b}" * 40)


async def test_a_large_tree_is_searched_to_the_end(tree):
    root = tree({f"{n // 100:02}/{n:04}": b"hay" for n in range(6000)} | {"zz/last": b"needle"})
    os.utime(root / "zz/last", (2**31, 2**31))
    assert rows(await grep("needle")) == ["zz/last"]
    listed = rows(await glob("**/*"))
    assert (listed[0], len(listed)) == ("zz/last", 101)
    assert "100 of 6,001" in listed[-1]
    assert "200 of 6,000" in rows(await grep("hay"))[-1]


async def test_grep_reads_files_as_people_save_them(tree):
    tree(
        {
            "bom": b"\xef\xbb\xbffox\r\n",
            "latin": b"caf\xe9\nfox",
            "wide": "hen\r\nfox\r\n".encode("utf-16"),
        }
    )
    assert rows(await grep("^fox$", output_mode="content")) == [
        "bom:1:fox",
        "latin:2:fox",
        "wide:2:fox",
    ]


async def test_grep_names_what_it_skips(tree):
    root = tree({"a": b"fox", ".git/b": b"fox", "image": b"\0fox"})
    (root / "loop").symlink_to(root)
    (root / "self").symlink_to(root / "self")
    os.mkfifo(root / "pipe")
    first, *notes = rows(await grep("fox"))
    assert first == "a"
    assert sorted(notes) == [
        "[Skipped 1 binary: image]",
        "[Skipped 1 linked to another folder: loop]",
        "[Skipped 1 with a name that starts with a dot: .git]",
        "[Skipped 2 unreadable: pipe, self]",
    ]
    assert rows(await grep("fox", glob=".git/*")) == [".git/b"]
    assert rows(await grep("fox", str(root / ".git/b"), output_mode="count")) == [".git/b:1"]


async def test_a_long_line_is_cut_around_its_match(tree):
    tree({"min.js": b"x" * 9000 + b"fox" + b"y" * 9000})
    assert re.fullmatch(
        r"min.js:1:\[cut] x+foxy+ \[cut]", *rows(await grep("fox", "", "", "content"))
    )


async def test_no_match_suggests_looking_deeper(tree):
    tree({"src/a.py": b"fox"})
    assert "**/*.py" in await glob("*.py")
    assert "**/*.py" in await grep("fox", glob="*.py")


async def test_bad_input_is_refused(tree):
    root = tree({})
    for tool in glob, grep:
        for arguments, error in [
            ([""], ValueError),
            (["a" * 10_001], ValueError),
            (["a", "src"], ValueError),
            (["a", str(root / "no")], NotADirectoryError),
        ]:
            with pytest.raises(error):
                await tool(*arguments)
    for pattern in "(", "(" * 4000 + ")" * 4000:
        with pytest.raises(re.error, match="not a valid"):
            await grep(pattern)
    with pytest.raises(ValueError, match="output_mode"):
        await grep("a", output_mode="table")


async def test_a_runaway_pattern_leaves_the_loop_free_and_ends_with_a_stop(tree):
    tree({"a": b"a" * 60 + b"b"})
    before = set(psutil.Process().children())
    task = asyncio.create_task(grep("(a+)+$"))
    (child,) = await until(lambda: set(psutil.Process().children()) - before)
    await until(lambda: child.cpu_times().user > 0.2)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert not alive(child.pid)


async def test_a_runaway_pattern_times_out(tree, monkeypatch):
    tree({"a": b"a" * 60 + b"b"})
    monkeypatch.setattr(search, "MAX_SECONDS", 0.3)
    with pytest.raises(TimeoutError, match="Nested repeats"):
        await grep("(a+)+$")
