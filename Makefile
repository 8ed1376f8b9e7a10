# TFX 1.21 has wheels for glibc 2.39+ and macOS arm64. Every other machine gets TFX 1.16.
PYTHON ?= python3
TFX ?= $(shell $(PYTHON) requirements/pick_line.py)
VENV ?= .venv
BIN := $(VENV)/bin
UV := .tools/bin/uv
TAXI = $$($(BIN)/python -c "import importlib.metadata as m; print(m.distribution('tfx').locate_file('tfx/examples/chicago_taxi_pipeline/data/big_tipper_label/data.csv'))")

.PHONY: setup demo test test-slow test-tfx-1.16 test-tfx-1.21 lint proto

setup: $(VENV)/.ready

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv==0.14.0

$(VENV)/.ready: requirements/tfx-$(TFX).txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(VENV)
	$(UV) pip install --quiet --python $(VENV) --compile-bytecode --no-deps -r $< -e .
	touch $@

demo: setup
	$(BIN)/picket run "$(TAXI)" --label big_tipper --serving "$(TAXI)" --output out/demo

test: setup
	$(BIN)/pytest -m "not slow"

test-slow: setup
	$(BIN)/pytest -m slow

test-tfx-1.16 test-tfx-1.21: test-tfx-%:
	$(MAKE) test TFX=$* VENV=.venv-$*

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Code from this protoc loads on every protobuf that either line of TFX uses.
proto: | $(UV)
	cd proto && $(CURDIR)/$(UV) run --quiet --no-project --python $(PYTHON) --with grpcio-tools==1.49.1 --with 'setuptools<81' \
		python -m grpc_tools.protoc -Ipicket_tfx/proto=. --python_out=../src --pyi_out=../src *.proto

.venv-benchmarks/.peers: requirements/benchmarks.txt | $(UV)
	$(MAKE) setup VENV=.venv-benchmarks
	$(UV) pip install --quiet --python .venv-benchmarks -r $< -c requirements/tfx-$(TFX).txt
	touch $@
