PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
AGENT_CLIS := .cache/agent-clis
HARBOR := $(shell realpath -m .cache/harbor)
DOCKER_WHEELS := .cache/docker/wheels

# Tests and benchmarks start `sla` hundreds of times, and each start would compile it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install torch agent-clis harbor docker-wheels demo test test-fast test-sqlite test-docker test-model lint reference bench lock clean

install: $(INSTALLED)

$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sla needs Python 3.11 or newer: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --requirement requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@

# PyTorch, for the tests that need it. It is not in the lock, since some of its builds take gigabytes.
torch: $(INSTALLED)
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile --constraint requirements.lock torch==2.13.0

# Codex and Claude Code, for the tests that run them.
agent-clis: $(AGENT_CLIS)/.installed

$(AGENT_CLIS)/.installed: tests/agent-clis/package.json
	mkdir -p $(AGENT_CLIS)
	cp $< $(AGENT_CLIS)
	npm install --prefix $(AGENT_CLIS) --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@

# Harbor, for the tests that run it, with the Python and the Docker plug-in that it needs.
harbor: $(HARBOR)/.installed

$(HARBOR)/.installed: requirements.lock pyproject.toml | $(INSTALLED)
	test -x $(HARBOR)/bin/python || micromamba create --yes --quiet \
		--prefix $(HARBOR) --channel conda-forge python=3.12 docker-compose=5.5.1
	$(BIN)/uv pip install --quiet --python $(HARBOR)/bin/python \
		--constraint requirements.lock '.[harbor]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/sla demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -m "not model"

test-fast: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -m "not model and not slow"

# The tests that between them use most of the SQL, for trying another version of SQLite.
test-sqlite: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 -k "not postgres" \
		$(addprefix tests/store/test_,dumps.py history.py browsing.py sql.py) \
		tests/engine/test_merges.py

# Downloads small models on first use.
test-model: $(INSTALLED)
	$(BIN)/pytest -m model

# Starts an engine of its own, as root or through sudo. Needs Debian's docker.io and debootstrap.
test-docker: docker-wheels agent-clis harbor
	.ci/docker-base
	.ci/with-docker $(BIN)/pytest --numprocesses auto --maxprocesses 8 -k docker

# For building the Dockerfile without a network, on a base that has the system's Python.
docker-wheels: $(DOCKER_WHEELS)/.downloaded

$(DOCKER_WHEELS)/.downloaded: $(INSTALLED)
	rm -rf $(DOCKER_WHEELS)
	$(BIN)/pip --python /usr/bin/python3 download --quiet --quiet --disable-pip-version-check \
		--dest $(DOCKER_WHEELS) --constraint requirements.lock '.[postgres]' hatchling
	touch $@

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for task in evaluators/tasks/*/; do $(BIN)/mypy --no-namespace-packages $$task/p*/*.py || exit; done
	$(BIN)/lint-imports

# Writes the generated parts of docs/reference, and docs/schemas.
reference: $(INSTALLED)
	$(BIN)/python -m tools.reference

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.endurance
	$(BIN)/python -m benchmarks.first_byte
	$(BIN)/python -m benchmarks.search_quality
	$(BIN)/python -m benchmarks.budget_use
	$(BIN)/python -m benchmarks.long_run
	$(BIN)/python -m benchmarks.noise
	$(BIN)/python -m benchmarks.busy_machine
	$(BIN)/python -m benchmarks.database_size
	$(BIN)/python -m benchmarks.measures
	$(BIN)/python -m benchmarks.rolling
	$(BIN)/python -m benchmarks.statebench
	$(BIN)/python -m benchmarks.cluster
	$(BIN)/python -m benchmarks.dashboard
	$(BIN)/python -m benchmarks.evaluation
	$(BIN)/python -m benchmarks.large_tree
	$(BIN)/python -m benchmarks.checkpoints
	$(BIN)/python -m benchmarks.trim
	$(BIN)/python -m benchmarks.tuning
	$(BIN)/python -m benchmarks.storm
	$(BIN)/python -m benchmarks.crashes --kills 200

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --group dev \
		$(addprefix --extra ,cluster local postgres vertex) \
		--no-header --no-annotate pyproject.toml --output-file requirements.lock

clean:
	rm -rf $(VENV) .cache dist
