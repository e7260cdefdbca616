# Each target makes its own virtual environment. For another Python: `make PYTHON=python3.13 VENV=.venv-3.13 ...`.
PYTHON ?= python3
VENV ?= .venv
RUN := $(VENV)/bin/python -m
INSTALL := $(RUN) uv pip install --quiet --compile-bytecode
HERMES_PYTHON ?= $(PYTHON)
PYTEST := $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

.PHONY: demo serve test test-full hermes lint bench oscar

demo serve: $(VENV)/.run
	@$(RUN) rehearsal $@

test: $(VENV)/.dev
	$(PYTEST)

test-full: $(VENV)/.dev
	REHEARSAL_TEST_EFFORT=10 $(PYTEST)

hermes: .venv-hermes/.ready

lint: $(VENV)/.dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy --strict
	$(VENV)/bin/lint-imports

bench: $(VENV)/.run
	$(VENV)/bin/python benchmarks/speed.py
	$(VENV)/bin/python benchmarks/decisions.py
	$(VENV)/bin/python benchmarks/ledger.py
	$(VENV)/bin/python benchmarks/large_shops.py $(DUMPS)

oscar: .venv-oscar/.ready
	.venv-oscar/bin/python benchmarks/living_oscar.py

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(VENV)/bin/python
	$(RUN) pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/bin/uv: | $(VENV)/bin/python
	$(RUN) pip install --quiet --disable-pip-version-check uv

$(VENV)/.dev: pyproject.toml | $(VENV)/bin/uv
	$(INSTALL) --python $(VENV)/bin/python --editable '.[dev]'
	@touch $@ $(VENV)/.run

.venv-hermes/bin/python: | $(VENV)/bin/uv
	$(RUN) uv venv --quiet --seed --python $(HERMES_PYTHON) .venv-hermes

# The real Hermes, with this project's dependencies and without the project: the tests install that themselves.
.venv-hermes/.ready: pyproject.toml | .venv-hermes/bin/python $(VENV)/bin/uv
	$(INSTALL) --python .venv-hermes/bin/python --requirements pyproject.toml 'hermes-agent[web]==0.19.0'
	@touch $@

.venv-oscar/.ready: pyproject.toml | $(VENV)/bin/uv
	$(RUN) uv venv --quiet --clear --python $(PYTHON) .venv-oscar
	$(INSTALL) --python .venv-oscar/bin/python --editable . 'django-oscar[sorl-thumbnail]==4.2.1'
	@touch $@
