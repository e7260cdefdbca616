# Each target makes its own virtual environment. For another Python: `make PYTHON=python3.13 VENV=.venv-3.13 ...`.
PYTHON ?= python3
VENV ?= .venv
RUN := $(VENV)/bin/python -m
PYTEST := $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

.PHONY: demo serve test test-full lint bench

demo serve: $(VENV)/.run
	@$(RUN) rehearsal $@

test: $(VENV)/.dev
	$(PYTEST)

test-full: $(VENV)/.dev
	REHEARSAL_TEST_EFFORT=10 $(PYTEST)

lint: $(VENV)/.dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy --strict
	$(VENV)/bin/lint-imports

bench: $(VENV)/.run
	$(VENV)/bin/python benchmarks/speed.py
	$(VENV)/bin/python benchmarks/ledger.py

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(VENV)/bin/python
	$(RUN) pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/bin/python
	$(RUN) pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.run
