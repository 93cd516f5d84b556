"""The workbench may be closed at any moment."""

import asyncio

import pytest

from amphitui.workbench.dialogs.dialog import Form
from tests.workbench.kit import NARROW, workbench


@pytest.mark.parametrize("turns", range(0, 12, 2))
async def test_a_dialog_that_is_still_opening_does_not_crash_the_exit(turns):
    async with workbench(size=NARROW) as you:
        await you.sees("quit")
        you.app.push_screen(Form("Name", "Whose is it?", text=""))
        for _ in range(turns):
            await asyncio.sleep(0)
    assert not you.app.return_code
