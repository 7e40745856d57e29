# `make train`, `make play` and `make test` each make .venv first if it is missing.
# `make play` installs only what playing needs, and the other targets add the rest.
# To use an environment of your own, name its Python: `make test PY=python3`.

PYTHON ?= python3
PY ?= .venv/bin/python
EXTRAS ?= test$(if $(shell command -v mpiexec),,$(comma)mpi)
ARGS ?=

comma := ,
READY := $(if $(filter .venv/bin/python,$(PY)),.venv/installed)
PLAYABLE := $(if $(READY),.venv/playable)
PROGRAM := $(if $(READY),.venv/bin/gomoku-zero,$(PY) -m alphazero)

.PHONY: install train play test lint docs gpu-check

install: $(READY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) install.py --extras '$(EXTRAS)'
	.venv/bin/gomoku-zero warmup
	touch $@ $(PLAYABLE)

# Nothing is compiled ahead: the window opens at once, and compiles what its players need.
.venv/playable: pyproject.toml constraints.txt
	$(PYTHON) install.py --play
	touch $@

train: $(READY)
	$(PROGRAM) train $(or $(ARGS),quick)
	$(if $(READY),@echo 'To use the gomoku-zero command in this shell: . .venv/bin/activate')

play: $(PLAYABLE)
	$(PROGRAM) play $(ARGS)

test: $(READY)
	$(PY) -m pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(READY)
	$(if $(READY),$(PY) -m pip install --quiet --constraint constraints.txt --editable '.[lint]')
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(PY) -c 'from importlinter.cli import lint_imports_command; lint_imports_command()'

docs: $(READY)
	$(PY) docs/make_configuration.py > docs/configuration.md
	$(PY) docs/make_api.py > docs/api.md

# Trains each kind of network on a GPU, in under ten minutes, and prints its rate beside the cores'. Fails unless they
# agree with a CPU, and hold the GPU's memory flat over 20 ratings.
gpu-check: $(READY)
	$(PY) -m alphazero.benchmarks.gpu_check
