PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install docs reference

demo: .venv/.installed
	@$(BIN)/trueplumb demo

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist loadgroup

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

docs: .venv/.installed-docs
	$(BIN)/zensical build --clean --strict
	@echo "To read it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory build/site"

reference: .venv/.installed
	$(BIN)/python -m tests.test_reference

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("trueplumb needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv, which takes a minute or two."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-docs: Makefile | $(BIN)/pip
	@$(BIN)/pip install --quiet --disable-pip-version-check 'zensical>=0.1.6,<0.2'
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv with the test tools, which takes a few minutes."
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@# transformers holds tokenizers below 1, which is what an install without it gets.
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --upgrade \
		--target .venv/test-parts/tokenizers 'tokenizers>=1'
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --upgrade \
		--target .venv/test-parts/pyarrow pyarrow
	@touch $@ .venv/.installed
