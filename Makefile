PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/anomaly-finder
SIMULATION := $(or $(ANOMALY_SIMULATION),$(CACHE)/simulation)
CONDA_CREATE := micromamba create --quiet --yes --channel conda-forge

.PHONY: demo test lint wheel simulation test-simulation test-cluster bench bench-cluster

demo: $(VENV)/installed
	$(BIN)/anomaly demo --output anomaly-demo --overwrite

test: lint wheel
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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
	$(BIN)/pip install --quiet --editable '.[dev]'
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

bench: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	benchmarks/peers/build '$(CACHE)/peers'
	$(BIN)/python benchmarks/speed.py '$(CACHE)/peers/bin'
