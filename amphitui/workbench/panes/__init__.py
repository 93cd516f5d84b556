"""The widgets. Each draws a moment of a run, and only the lines of it that are in view."""
