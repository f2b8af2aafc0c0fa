# `make run` and `make test` set up all that they need in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

CORPUS ?=
JOB ?= default
OUT ?= runs/latest
WORKERS ?= $(shell $(PYTHON) -c "import os; print(min(4, max(2, os.cpu_count() or 2)))")
ARGS ?=

# Through the environment, so that the shell never reads a path as a command.
export NLD_CORPUS = $(value CORPUS)
export NLD_JOB = $(value JOB)
export NLD_OUT = $(value OUT)
RUN = $(BIN)/nld run $${NLD_CORPUS:+"$$NLD_CORPUS"} --job "$$NLD_JOB" --out "$$NLD_OUT"

.PHONY: run test lint

run: $(VENV)/installed
	$(RUN) --workers $(WORKERS) $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

$(BIN)/python:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('nld_dask needs Python 3.11 or later: try make PYTHON=python3.11')"
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/installed
