PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml setup.py constraints.txt $(wildcard ext/*.pyx)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[test,lint,dask,arviz]"
	touch $@

demo: install
	$(BIN)/itree-sample docs/demo/treebank.conllu -o runs/demo --overwrite

test: install
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/pip install --quiet -c constraints.txt -e ".[bench]"
	$(BIN)/python -m benchmarks.tree_speed
	$(BIN)/python -m benchmarks.nfntm_speed
	$(BIN)/python -m benchmarks.engines speed growth
	$(BIN)/python -m benchmarks.chains
