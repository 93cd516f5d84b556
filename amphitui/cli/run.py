"""`amphitui run`."""

from typing import TYPE_CHECKING

import click

from amphitui.cli.common import command, headless, running

if TYPE_CHECKING:
    from amphitui.project.options import Options


@command("run")
@click.argument("file", type=click.Path(readable=False))
@running
@headless
def run(file: str, options: "Options", answers: tuple[str, ...], as_json: bool) -> int:
    """Run an agent file with no screen.

    Progress goes to stderr, and only the answer to stdout. Questions are answered by --answer,
    then by lines of stdin; when both run out, the run waits to be resumed (status 3).
    """
    from amphitui.cli.attend import Attendant, user_code
    from amphitui.project.loader import load

    attendant = Attendant(options, answers, as_json)
    with user_code() as stdout:
        loaded = load(file, options)
        agent, arguments = loaded.agent(), loaded.arguments()
        attendant.setup.secrets = loaded.secrets
        return attendant.attend(lambda: attendant.setup.run(agent, **arguments), stdout)
