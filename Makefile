PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# One process a core does better than threads on problems this small.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile
LOWEST ?= test,baselines,boosting,dask,databases,delta,onnx,statistics,xgboost

.PHONY: demo test test-slow test-postgres test-lowest lint docs benchmarks

demo: $(VENV)/.core
	$(BIN)/fairbound demo

test: $(VENV)/.dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev
	$(PYTEST) -m slow

test-postgres: $(VENV)/.dev
	.ci/with-postgres $(MAKE) test test-slow

test-lowest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)-lowest
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable ".[$(LOWEST)]"
	$(PYTEST:$(VENV)/%=$(VENV)-lowest/%)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

benchmarks: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
