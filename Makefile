PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
# Tests spend most of their time tracing graphs, which uses one core.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
COMPILE := uv pip compile --quiet --upgrade --python-version $(PYTHON_VERSION) --no-header --no-annotate

.PHONY: run test test-all benchmark lock

run: .venv/installed
	$(BIN)/python pipeline.py --task exist2 $(ARGS)

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(PYTEST) -m "not slow"

test-all: .venv/installed
	$(PYTEST) -m slow

benchmark: .venv/installed .venv-peers/installed
	$(BIN)/python benchmarks/speed.py $(ARGS)

lock:
	$(COMPILE) --universal pyproject.toml --all-extras --group dev -o requirements.lock
	$(COMPILE) --universal --group peers --no-deps -o benchmarks/peers.lock

.venv/pyvenv.cfg .venv-peers/pyvenv.cfg: .python-version
	@$(PYTHON) -V 2> /dev/null | grep -qF ' $(PYTHON_VERSION).' || \
	{ echo "Evenhand needs Python $(PYTHON_VERSION). Install it, or name it: make PYTHON=path/to/python"; exit 1; }
	$(PYTHON) -m venv --clear $(@D)

.venv/installed: .venv/pyvenv.cfg requirements.lock pyproject.toml
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

.venv-peers/installed: benchmarks/peers.lock .venv-peers/pyvenv.cfg
	.venv-peers/bin/python -m pip install --quiet -r $<
	touch $@
