PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench notebook refresh-notebooks clean

demo: $(VENV)/has-core
	$(BIN)/python -m bench.demo

test: $(VENV)/has-dev
	$(BIN)/pytest -q -ra -n auto $(ARGS)

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/has-core
	$(BIN)/python -m bench.kernels

notebook: $(VENV)/has-notebook
	$(BIN)/jupyter lab notebooks

refresh-notebooks: $(VENV)/has-notebook
	$(BIN)/python notebooks/refresh.py

clean:
	rm -rf $(VENV) build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
