PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench stubs

demo: .venv/.runtime
	$(BIN)/recidia demo --out recidia-demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

stubs: .venv/.dev
	$(BIN)/python -m tests.stubs

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

# DATA names a folder of public data sets, and ONLY some of the benchmarks: see docs/benchmarks.md.
bench: .venv/.dev .venv-peers/.installed
	PYTHONPATH=.venv-peers/beside $(BIN)/python -m tests.benchmarks $(ONLY) $(if $(DATA),--data "$(DATA)")

.venv/.runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/pip install -q -c constraints.txt -e ".[deep,dask,dev]"
	touch $@

# scikit-survival and pycox pin older libraries, so they live apart.
.venv-peers/.installed: tests/benchmarks/peers/requirements.txt tests/benchmarks/peers/beside.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install -q -r $<
	.venv-peers/bin/pip install -q --no-deps --upgrade --target .venv-peers/beside -r $(word 2,$^)
	touch $@
