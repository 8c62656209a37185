PYTHON ?= python$(shell cat .python-version)
EXTRAS ?= dev
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
INSTALLED := .venv/installed-$(EXTRAS)

.PHONY: install demo test lint constraints

install: $(INSTALLED)

demo: install
	$(BIN)/barnowl demo

test: install
	$(BIN)/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports

constraints:
	uv pip compile --quiet --upgrade --universal --all-extras --no-header --no-annotate \
		pyproject.toml .ci/peers.txt --output-file constraints.txt

$(INSTALLED): pyproject.toml constraints.txt .python-version
	test -x $(BIN)/python$(shell cat .python-version) || $(PYTHON) -m venv --clear .venv
	$(PIP) install --quiet --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
