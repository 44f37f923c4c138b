PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/anomaly-finder
SIMULATION := $(or $(ANOMALY_SIMULATION),$(CACHE)/simulation)
CONDA_CREATE := micromamba create --quiet --yes --channel conda-forge

.PHONY: demo test test-newest test-oldest lint docs wheel simulation test-simulation test-cluster
.PHONY: notebooks pytest bench bench-cluster bench-scale

demo: $(VENV)/installed
	$(BIN)/anomaly demo --output anomaly-demo --overwrite

test: lint pytest

pytest: wheel
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-newest: $(CACHE)/python-3.13
	$(MAKE) test VENV=.venv-newest PYTHON='$</bin/python'

$(CACHE)/python-3.13:
	$(CONDA_CREATE) --prefix '$@' python=3.13 pip

# Each lower bound of a dependency becomes its version.
test-oldest:
	mkdir -p .venv-oldest
	sed -En 's/^  "([a-z-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml >.venv-oldest/bounds.txt
	$(MAKE) pytest VENV=.venv-oldest PIP_OPTIONS='--constraint .venv-oldest/bounds.txt'

notebooks: $(VENV)/installed
	$(BIN)/python notebooks/refresh.py notebooks/*.ipynb

docs: $(VENV)/installed
	$(BIN)/python -m anomaly.variables.manual >docs/variables.md
	$(BIN)/python docs/api.py >docs/api.md

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Subpackages and data are listed by hand, so the tests check the built wheel too.
wheel: $(VENV)/installed
	rm -rf build dist
	$(BIN)/python -m build --wheel >/dev/null
	rm -rf build

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --editable '.[dev]'
	touch $@

simulation: $(SIMULATION)/bin/DelphesPythia8
$(SIMULATION)/bin/DelphesPythia8:
	$(CONDA_CREATE) --prefix '$(SIMULATION)' --file processors/simulation/cards/environment.yml

test-simulation: $(VENV)/installed simulation
	$(BIN)/pytest tests/delphes

# Needs root, for namespaces and a chroot.
test-cluster: wheel
	PYTHON=$(BIN)/python condor/local-pool dist/*.whl -m pytest tests/cluster

bench-cluster: wheel
	PYTHON=$(BIN)/python condor/local-pool dist/*.whl benchmarks/waiting.py

bench-scale: $(VENV)/installed
	for part in shared unshared files datasets; do $(BIN)/python benchmarks/scaling.py $$part || exit; done
	$(BIN)/python benchmarks/thousand_workers.py

bench: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	benchmarks/peers/build '$(CACHE)/peers'
	$(BIN)/python benchmarks/speed.py '$(CACHE)/peers/bin'
