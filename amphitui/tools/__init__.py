"""The seven built-in tools."""
