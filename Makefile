# Each target sets up what it needs, in .venv.
PYTHON ?= python3
TESTS ?= tests
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-versions lint benchmark

demo: .venv/base
	$(BIN)/cellmotion demo

test: .venv/dev
	$(BIN)/pytest -n 2 --doctest-modules tests src

# The newest Python with the newest packages, and the oldest with the lower bounds. Either may be a path.
NEWEST ?= 3.14
OLDEST ?= 3.11
test-versions: .venv/base
	$(INSTALL) uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST) .venv/newest
	$(BIN)/uv pip install --quiet --python .venv/newest --editable ".[test]"
	$(BIN)/uv venv --quiet --clear --python $(OLDEST) .venv/oldest
	$(BIN)/uv pip compile --quiet --python .venv/oldest --resolution lowest-direct --no-deps \
		$(addprefix --extra ,cluster formats tune video voids) pyproject.toml --output-file .venv/oldest/bounds.txt
	$(BIN)/uv pip install --quiet --python .venv/oldest --constraint .venv/oldest/bounds.txt --editable ".[test]"
	.venv/newest/bin/pytest -n 2 $(TESTS)
	.venv/oldest/bin/pytest -n 2 $(TESTS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/dev
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/base
