"""All that exists only for the users of bridgic-amphibious 0.2."""

from amphitui.project.aliases import install

__all__ = ["install"]
