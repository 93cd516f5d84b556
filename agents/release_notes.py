"""Drafts release notes from the git log of any repository. A pure workflow: it needs no model."""

import subprocess

from amphitui import RETURN, ActionCall, AmphibiousAutoma, Context, OTAContext, Steps

user_input = "."  # the repository's folder

SECTIONS = {
    "Added": ("add", "feat", "introduce", "support"),
    "Fixed": ("fix", "mend", "correct", "bug"),
    "Removed": ("remove", "drop", "delete"),
    "Documentation": ("doc",),
}


class Tools(OTAContext):
    pass


def git(repository: str, *arguments: str) -> list[str]:
    command = ["git", "-C", repository, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout.split("\n")[:-1]


@Tools.tool(access="read")
def latest_tag(repository: str) -> str | None:
    """Give the newest tag that leads to HEAD, if there is one."""
    tags = git(repository, "tag", "--merged", "HEAD", "--sort=-v:refname", "--sort=-creatordate")
    return tags[0] if tags else None


@Tools.tool(access="read")
def commits(repository: str, since: str | None) -> list[dict[str, str]]:
    """List the commits after a tag, or all of them, oldest first."""
    span = f"refs/tags/{since}..HEAD" if since else "HEAD"
    lines = git(repository, "log", "--no-merges", "--reverse", "--format=%h %s", span, "--")
    return [{"id": id, "subject": subject} for id, _, subject in (x.partition(" ") for x in lines)]


def section(subject: str) -> str:
    found = (name for name, starts in SECTIONS.items() if subject.lower().startswith(starts))
    return next(found, "Changed")


class ReleaseNotes(AmphibiousAutoma[Tools, Context]):
    async def on_workflow(self, ota_context: Tools, context: Context) -> Steps:
        repository = ota_context.user_input
        (tag,) = yield ActionCall("latest_tag", repository=repository)
        (log,) = yield ActionCall("commits", repository=repository, since=tag.result)
        notes = [f"# Changes since {tag.result or 'the first commit'}"]
        for name in [*SECTIONS, "Changed"]:
            if chosen := [each for each in log.result if section(each["subject"]) == name]:
                notes += ["", f"## {name}", *(f"- {c['subject']} ({c['id']})" for c in chosen)]
        yield RETURN("\n".join(notes if log.result else [*notes, "", "None."]))
