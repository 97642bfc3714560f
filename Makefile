PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint setup

demo: setup
	$(BIN)/malaria demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	python=$$($(PYTHON) choose_python.py) && "$$python" -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	if nvidia-smi -L >/dev/null 2>&1; then $(BIN)/pip install --quiet -c requirements.txt -e '.[gpu]'; fi
	touch $@
