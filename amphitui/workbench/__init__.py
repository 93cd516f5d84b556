"""The terminal workbench. `bench` owns the run, `panes` draw it, and `commands` is every verb."""
