"""The two themes, and the memory of which one was chosen."""

import contextlib
from pathlib import Path

from platformdirs import user_config_path
from textual.theme import Theme


def _theme(name: str, *, dark: bool, muted: str, faint: str, **colours: str) -> Theme:
    variables = {
        "muted": muted,
        "faint": faint,
        "scrollbar": faint,
        "scrollbar-hover": muted,
        "scrollbar-active": colours["primary"],
        **{f"scrollbar-background{on}": colours["background"] for on in ("", "-hover", "-active")},
    }
    return Theme(name, dark=dark, variables=variables, **colours)  # type: ignore[arg-type]


DARK = _theme(
    "amphitui-dark",
    dark=True,
    primary="#5ccfe6",
    secondary="#c79bff",
    accent="#ffa8cf",
    success="#86dc9c",
    warning="#f5c46b",
    error="#ff7f8a",
    foreground="#dde1ee",
    background="#12141d",
    surface="#1a1d2a",
    panel="#272c40",
    muted="#8c94b0",
    faint="#3d445f",
)
LIGHT = _theme(
    "amphitui-light",
    dark=False,
    primary="#086f94",
    secondary="#7437c9",
    accent="#b02a72",
    success="#1c7539",
    warning="#915c00",
    error="#c22636",
    foreground="#222636",
    background="#fbfaf7",
    surface="#f0eee9",
    panel="#e0e3ee",
    muted="#626980",
    faint="#b9bdcc",
)


def _file() -> Path:
    return user_config_path("amphitui") / "theme"


def remembered() -> Theme:
    try:
        return LIGHT if _file().read_bytes().strip() == b"light" else DARK
    except OSError:
        return DARK


def remember(theme: Theme) -> None:
    with contextlib.suppress(OSError):  # a read-only home costs only the memory
        _file().parent.mkdir(parents=True, exist_ok=True)
        _file().write_text("dark\n" if theme.dark else "light\n", "utf-8")
