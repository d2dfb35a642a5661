PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Anything that the compiled modules or the dependencies come from.
INPUTS := pyproject.toml setup.py $(shell find dlcov -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test test-lowest lint install wheel clean

demo: $(VENV)/.installed
	CC='$(CC)' $(BIN)/python examples/demo.py

test: $(VENV)/.developing
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pytest -n auto --dist loadfile $(TESTS)

test-lowest:
	PYTHON='$(PYTHON)' ci/lowest.sh -n auto --dist loadfile $(TESTS)

wheel:
	PYTHON='$(PYTHON)' ci/wheel.sh

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dlcov needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(INPUTS) | $(BIN)/pip
	@echo "Installing dlcov into $(VENV). This compiles its reader, and takes a minute or two."
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.developing: $(INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,clang,cluster,postgres,server]'
	@touch $(VENV)/.installed $@

clean:
	rm -rf $(VENV) build dist *.egg-info
	find dlcov -name '_*.so' -delete
