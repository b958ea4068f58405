PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
EXTRAS := index,rag,synth,cluster,dev

.PHONY: demo install test lint wheel-check pins

demo: .venv/.core
	$(BIN)/atm-harness demo

install: .venv/.extras

test: .venv/.extras
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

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
