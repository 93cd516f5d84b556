"""Showing the versions of learned code, and adopting or dropping one."""

from functools import partial

from amphitui.fleet.database import Database
from amphitui.fleet.learning import history, versions
from amphitui.fleet.learning.versions import Version
from amphitui.fleet.location import FleetError
from amphitui.project.agent_module import short_path
from amphitui.show import text
from amphitui.user_files import LoadError
from amphitui.workbench.fleet.flows import confirm
from amphitui.workbench.fleet.screen import FleetScreen
from amphitui.workbench.fleet.state import versions_for
from amphitui.workbench.fleet.versions_dialog import Versions
from amphitui.workbench.words import Words


async def show_versions(screen: FleetScreen) -> None:
    """After each action the dialog opens again, on the same version, and says what was done."""
    fleet, chosen, note = screen.fleet, None, Words()
    while True:
        with screen.feedback.working("Loading"):
            listed = await fleet.call(partial(versions_for, batch=fleet.batch))
        dialog = Versions(listed, fleet.news, chosen, note)
        if (action := await dialog.ask(screen.app)) is None:
            return
        version = dialog.chosen.version
        chosen = version.id
        try:
            note = await (_adopt if action == "adopt" else _drop)(screen, version)
        except (FleetError, LoadError, OSError) as error:
            note = [("✗ ", "error margin"), (text.line(str(error), 600), "error")]


async def _adopt(screen: FleetScreen, version: Version) -> Words:
    with screen.feedback.working("Writing"):
        path = await screen.fleet.call(partial(history.adopt, version=version))
    name = text.line(short_path(path), 600)
    return [("✓ ", "ok margin"), (f"Wrote {version.name} to ", "ok"), (name, "name")]


async def _drop(screen: FleetScreen, version: Version) -> Words:
    def drop(db: Database) -> str:
        # The learner may have replaced it while the dialog was open.
        return history.drop(db, versions.get(db, version.id))

    note = (
        "It leaves service, with any change to it that is on trial, and its kind of row is "
        "learned afresh. A run that has begun with it goes on with it."
    )
    title = f"Drop {version.name} of {text.line(version.file, 40)}?"
    if not await confirm(screen, title, note, "drop it"):
        return []
    with screen.feedback.working("Dropping"):
        dropped = await screen.fleet.call(drop)
    screen.fleet.read_learned_again()
    return [("✓ ", "ok margin"), (f"Dropped {dropped}.", "ok")]
