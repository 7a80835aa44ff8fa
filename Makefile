PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed
NVIM_BIN ?= $(CURDIR)/.tools/nvim/bin/nvim

.PHONY: demo test test-editors test-evidence test-real lint bench

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	touch $@

# On a scratch copy, so that the example stays slow.
demo: $(INSTALLED)
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	cp -R examples/billing "$$scratch" && cd "$$scratch/billing" && \
	"$(BIN)/evolve-lsp" run billing/reminders.py::due_reminders \
		--model rules --python "$(BIN)/python" --apply

test: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2

# Real editors. Neovim comes from conda-forge unless NVIM_BIN names one (0.11 or newer).
test-editors: $(INSTALLED)
	test -x "$(NVIM_BIN)" || micromamba create --yes --quiet -p .tools/nvim -c conda-forge nvim=0.11
	NVIM_BIN="$(NVIM_BIN)" .venv/bin/python -m pytest -q -m editors tests/editors

# An honest and a wrong rewrite for every shape of target, each really measured.
test-evidence: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2 -m evidence tests/evidence

# Public packages, downloaded from PyPI.
test-real: $(INSTALLED)
	.venv/bin/python -m pytest -q -m real tests/real

# The figures in docs/benchmarks.md. Let nothing else run meanwhile.
bench: $(INSTALLED)
	.venv/bin/python -m benchmarks.real_cases
	.venv/bin/python -m benchmarks.timing
	.venv/bin/python -m benchmarks.overhead

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
