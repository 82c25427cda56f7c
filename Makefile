PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: lab test install lint unit notebooks course

# make lab ARGS="my-labs --no-browser"
lab: install
	$(BIN)/attnlab start $(ARGS)

test: lint unit notebooks

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "attnlab needs Python 3.11 or newer. Name one: make lab PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[cluster,dev,speech]'
	touch $@

# mypy takes one lab at a time, since each has its own `lesson` and `earlier`.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy course/attnlab autograder/attngrade benchmarks data
	for lab in solutions/[0-9]*; do \
		MYPYPATH=course/$$(basename $$lab) $(BIN)/mypy $$lab/*.py $$lab/exercises || exit 1; \
	done

unit: install
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

notebooks: install
	$(BIN)/python tests/solution_notebooks.py build/solutions
	$(BIN)/pytest --quiet --nbval-lax --nbval-current-env --nbval-cell-timeout=600 build/solutions

# Regenerate course/ after a change under solutions/.
course: install
	$(BIN)/python -m attngrade.build
