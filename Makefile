# Every target makes the environment that it needs. PYTHON must be 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
CONDA ?= $(firstword $(shell command -v micromamba || command -v mamba || echo conda))
BIN := $(VENV)/bin
READY := $(VENV)/.ready
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-newest lint test-real bench bench-kills bench-workbench
.PHONY: demo-learn bench-browser bench-learning bench-fleet
.PHONY: bench-freeze bench-many_runs screenshots recordings clean

demo: $(READY)
	$(BIN)/amphitui agents/invoices.py

# It starts afresh each time, in a folder of its own.
demo-learn: $(READY)
	rm -rf out/learn && mkdir -p out/learn && seq 1001 2000 > out/learn/orders.txt
	cd out/learn && $(abspath $(BIN))/amphitui batch ../../agents/returns.py --inputs orders.txt \
		--template 'Handle return R-{line}' --learn $$(test -t 0 && test -t 2 && echo --watch); \
		ended=$$?; echo "That was in out/learn, so run those commands there."; exit $$ended

test: $(READY)
	$(BIN)/pytest -q -n auto

# From 3.12, Textual starts tasks eagerly, and some faults show only then.
test-newest: .real/python/bin/python
	$(MAKE) test VENV=.venv-newest PYTHON=$<

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-real: $(READY)
	$(BIN)/pytest -q -rs -m real

bench: .venv-bench/.ready
	.venv-bench/bin/python benchmarks/compare.py

bench-kills bench-many_runs bench-workbench: bench-%: $(READY)
	$(BIN)/python benchmarks/$*.py

bench-browser: $(READY)
	$(BIN)/python -m benchmarks.browser all

bench-learning: $(READY)
	$(BIN)/python -m benchmarks.learning.scripted

bench-fleet: $(READY)
	$(BIN)/python -m benchmarks.fleet
	$(BIN)/python benchmarks/fleet_screen.py

bench-freeze: $(READY)
	$(BIN)/python benchmarks/freeze/run.py

screenshots: $(READY)
	$(BIN)/python scripts/screenshots.py

recordings: $(READY)
	$(BIN)/python scripts/record.py

clean:
	rm -rf $(VENV) .venv-bench .venv-newest .real

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "amphitui needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	@touch $@

.real/python/bin/python:
	$(CONDA) create --quiet --yes --prefix $(CURDIR)/.real/python --override-channels --channel conda-forge python=3.15

.venv-bench/.ready: pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python $(INSTALL) --editable . --requirement benchmarks/peers.txt
	@touch $@
