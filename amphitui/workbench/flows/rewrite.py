"""Turning what the agent did into code: when freeze and repair apply."""

from amphitui.workbench.screen import RunScreen


def repairable(screen: RunScreen) -> bool:
    return False


def freezable(screen: RunScreen) -> bool:
    return False


async def repair(screen: RunScreen) -> None:
    raise NotImplementedError


async def freeze(screen: RunScreen) -> None:
    raise NotImplementedError
