PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := build/demo

.PHONY: demo test lint clean

demo: $(VENV)/.runs
	$(BIN)/fuzzc train examples/data/wine.csv -o $(DEMO)/wine.json
	$(BIN)/fuzzc compile $(DEMO)/wine.json -o $(DEMO)/wine.c
	$(BIN)/fuzzc compile $(DEMO)/wine.json -o $(DEMO)/wine.onnx
	$(CC) -std=c99 -O2 -I$(DEMO) examples/c/*.c $(DEMO)/wine.c -o $(DEMO)/classify
	$(DEMO)/classify

test: $(VENV)/.develops
	$(BIN)/pytest -n auto -q -rs

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf build $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.develops: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@ $(VENV)/.runs
