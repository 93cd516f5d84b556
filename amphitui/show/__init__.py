"""A run in words, for the console and the workbench alike. Nothing here draws anything."""
