PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
EXTRAS := index,rag,synth,cluster,pandas,dev
QUICK := tests/judges tests/userfiles tests/leaderboard/test_entry.py tests/leaderboard/test_tables.py \
	tests/gateway/test_faults.py tests/gateway/test_guards.py tests/gateway/test_metering.py tests/gateway/test_prices.py \
	tests/publish/test_compare.py tests/publish/test_entries.py tests/agents/test_adapters.py \
	tests/runs/test_planning.py tests/runs/test_identity.py tests/runs/test_api.py tests/runs/test_stored_formats.py

.PHONY: demo install check test test-all lint wheel-check pins

demo: .venv/.core
	$(BIN)/atm-harness demo

install: .venv/.extras

check: lint
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal --quiet $(QUICK)

test: .venv/.extras
	$(BIN)/python -m pytest --numprocesses 4 --dist worksteal --quick $(ARGS)

test-all: .venv/.extras
	$(BIN)/python -m pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/.extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: .venv/.extras
	bash scripts/check-install.sh

# Needs uv. Rewrites the pinned list for every platform and Python version.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --quiet \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.extras: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, with the extras"
	$(INSTALL) --editable '.[$(EXTRAS)]'
	@touch $@ .venv/.core
