PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := build/demo

.PHONY: demo test test-long lint data figures onnx-runtimes clean

# The three ways in: a table, recordings and a controller.
demo: $(VENV)/.runs
	$(BIN)/fuzzc train examples/data/penguins.csv --target species --ignore year -o $(DEMO)/penguins.json
	$(BIN)/fuzzc compile $(DEMO)/penguins.json -o $(DEMO)/penguins.c
	$(BIN)/fuzzc compile $(DEMO)/penguins.json -o $(DEMO)/penguins.onnx
	$(CC) -std=c99 -O2 -I$(DEMO) examples/c/penguins.c $(DEMO)/penguins.c -o $(DEMO)/penguins
	$(DEMO)/penguins
	$(BIN)/fuzzc train examples/data/blower --window 128 --hop 64 -o $(DEMO)/blower.json
	$(BIN)/fuzzc compile $(DEMO)/blower.json -o $(DEMO)/blower.c
	$(CC) -std=c99 -O2 -I$(DEMO) examples/c/blower.c $(DEMO)/blower.c -o $(DEMO)/blower
	$(DEMO)/blower < examples/data/blower-later.csv
	$(BIN)/fuzzc import examples/controller/fan.fis -o $(DEMO)/fan.json
	$(BIN)/fuzzc compile $(DEMO)/fan.json -o $(DEMO)/fan.c
	$(CC) -std=c99 -O2 -I$(DEMO) examples/controller/main.c $(DEMO)/fan.c -o $(DEMO)/fan
	$(DEMO)/fan

test: $(VENV)/.develops
	$(BIN)/pytest -n auto -q -rs

# The property tests again, with fresh random examples and many more of them.
test-long: $(VENV)/.develops
	$(BIN)/pytest -n auto -q -m "hypothesis or randomised" --hypothesis-profile=long

lint: $(VENV)/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The public tables and recordings that the benchmarks read, in build/data.
data: build/data/.written

# The README's table. docs/figures.md has the command for every other figure.
figures: build/data/.written $(VENV)/.measures
	$(BIN)/python -m benchmarks.headline

build/data/.written: benchmarks/data.py | $(VENV)/.measures
	$(BIN)/python -m benchmarks.data
	touch $@

# The oldest ONNX Runtime for Python 3.11, and the one for the web. Tests skip them if absent.
onnx-runtimes:
	$(PYTHON) -m venv .venv-onnx
	.venv-onnx/bin/pip install --quiet onnxruntime==1.15.0 'numpy<2'
	npm install --prefix .venv-onnx --silent --no-save --no-package-lock --ignore-scripts onnxruntime-web

clean:
	rm -rf build .venv-onnx $(VENV)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.develops: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@ $(VENV)/.runs

$(VENV)/.measures: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@ $(VENV)/.runs
