"""Agent files: finding the agent in one, the settings that it runs with, and writing a new one."""
