PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed
NVIM_BIN ?= $(CURDIR)/.tools/nvim/bin/nvim
CODE_SERVER_BIN ?= $(CURDIR)/.tools/code-server/bin/code-server
HARBOR_BIN ?= $(CURDIR)/.tools/harbor/bin/harbor
EXTENSION := editors/vscode
NODE_MODULES := $(EXTENSION)/node_modules/.installed
VSIX := dist/evolve-lsp.vsix

.PHONY: demo test test-editors test-neovim test-vscode test-evidence test-toolchains test-real
.PHONY: test-together test-cluster test-faults test-harbor test-release lint vsix bench
.PHONY: neovim code-server harbor toolchains

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	@# As an install from a wheel does. Otherwise every run compiles the probe anew.
	.venv/bin/python -m compileall -q evolve_lsp
	touch $@

$(NODE_MODULES): $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --loglevel error
	touch $@

# The VS Code extension. Needs Node.js 20.19 or newer.
vsix: $(VSIX)

$(VSIX): $(NODE_MODULES) $(wildcard $(addprefix $(EXTENSION)/,src/* media/* *.json README.md))
	mkdir -p $(@D)
	cd $(EXTENSION) && npm run --silent package -- --out "$(CURDIR)/$@"

# On a scratch copy, so that the example stays slow.
demo: $(INSTALLED)
	@scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	cp -R examples/billing "$$scratch" && cd "$$scratch/billing" && \
	"$(BIN)/python" month_end.py | tee ../before && \
	"$(BIN)/evolve-lsp" run --bench "python month_end.py" \
		--model rules --python "$(BIN)/python" --apply && \
	"$(BIN)/python" month_end.py | tee ../after && cmp ../before ../after

test: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2

test-editors: test-neovim test-vscode

# Real Neovim, from conda-forge unless NVIM_BIN names one (0.11 or newer).
neovim:
	test -x "$(NVIM_BIN)" || micromamba create --yes --quiet -p .tools/nvim -c conda-forge nvim=0.11

test-neovim: $(INSTALLED) neovim
	NVIM_BIN="$(NVIM_BIN)" .venv/bin/python -m pytest -q -n 2 -m editors tests/editors \
		--ignore tests/editors/vscode

# Real VS Code: code-server, from conda-forge unless CODE_SERVER_BIN names one, shown in Chromium.
code-server:
	test -x "$(CODE_SERVER_BIN)" || \
		micromamba create --yes --quiet -p .tools/code-server -c conda-forge code-server=4.114.0
	command -v chromium >/dev/null || { sudo=$$(test "$$(id -u)" = 0 || echo sudo); \
		$$sudo apt-get update -qq && $$sudo apt-get install -qq --yes --no-install-recommends chromium; }

test-vscode: $(INSTALLED) $(VSIX) code-server
	CODE_SERVER_BIN="$(CODE_SERVER_BIN)" .venv/bin/python tests/editors/vscode/offline.py \
		.venv/bin/python -m pytest -q -n 2 --dist worksteal -m editors tests/editors/vscode

# Honest and wrong rewrites for every shape of target, really measured, and the slower whole runs.
test-evidence: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2 -m evidence

# Kills, full disks, damaged stores and races.
test-faults: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2 -m faults

# A wheel and a git URL, installed on each supported Python.
test-release: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2 -m release tests/release

# The other languages, with their real compilers, runners and formatters.
toolchains:
	.ci/toolchains

test-toolchains: $(INSTALLED) $(NODE_MODULES) toolchains
	.venv/bin/python -m pytest -q -n 2 -m toolchains tests/toolchains

# A real Dask scheduler and workers, on loopback.
test-cluster: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2 -m cluster tests/evaluate/cluster

# The real Harbor, in a Python 3.12 of its own unless HARBOR_BIN names one. It starts no container.
harbor:
	test -x "$(HARBOR_BIN)" || { \
		micromamba create --yes --quiet -p .tools/harbor -c conda-forge python=3.12 pip && \
		.tools/harbor/bin/python -m pip install --quiet --no-compile harbor==0.26.0; }

test-harbor: $(INSTALLED) harbor
	HARBOR_BIN="$(HARBOR_BIN)" .venv/bin/python -m pytest -q -n 2 -m harbor tests/evaluate/suites/harbor

# For CI: most suites in one run, since each alone ends with an idle core. It leaves out `slow` tests.
test-together: $(INSTALLED) $(NODE_MODULES) neovim harbor toolchains
	NVIM_BIN="$(NVIM_BIN)" HARBOR_BIN="$(HARBOR_BIN)" .venv/bin/python -m pytest -q -n 2 \
		--dist worksteal --durations 20 --ignore tests/editors/vscode \
		-m '(cluster or editors or evidence or faults or harbor or release or toolchains) and not slow'

# Public packages, downloaded from PyPI.
test-real: $(INSTALLED)
	.venv/bin/python -m pytest -q -n 2 -m real tests/real

# The figures in docs/benchmarks.md. Let nothing else run meanwhile.
bench: $(INSTALLED)
	.venv/bin/python -m benchmarks.editor
	.venv/bin/python -m benchmarks.iterations
	.venv/bin/python -m benchmarks.preflight
	.venv/bin/python -m benchmarks.real_cases
	.venv/bin/python -m benchmarks.first_runs
	.venv/bin/python -m benchmarks.regressions judge held-out
	.venv/bin/python -m benchmarks.loops
	.venv/bin/python -m benchmarks.loops --busy
	.venv/bin/python -m benchmarks.timing
	.venv/bin/python -m benchmarks.timing_js
	.venv/bin/python -m benchmarks.overhead
	.venv/bin/python -m benchmarks.concurrency
	.venv/bin/python -m benchmarks.search
	.venv/bin/python -m benchmarks.suite_verdicts
	.venv/bin/python -m benchmarks.long_suite

lint: $(INSTALLED) $(NODE_MODULES)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	cd $(EXTENSION) && npm run --silent lint
	mkdir -p .tools && .venv/bin/python -m tests.probes.declarations > .tools/protocol.d.ts
	$(EXTENSION)/node_modules/.bin/tsc -p evolve_lsp/probes/node
	$(EXTENSION)/node_modules/.bin/prettier --check --log-level warn --print-width 100 evolve_lsp/probes/node
