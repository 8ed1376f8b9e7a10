# TFX 1.21 has wheels for glibc 2.39+ and macOS arm64. Every other machine gets TFX 1.16.
PYTHON ?= python3
TFX ?= $(shell $(PYTHON) requirements/pick_line.py)
VENV ?= .venv
BIN := $(VENV)/bin
UV := .tools/bin/uv
TAXI = $$($(BIN)/python -c "import importlib.metadata as m; print(m.distribution('tfx').locate_file('tfx/examples/chicago_taxi_pipeline/data/big_tipper_label/data.csv'))")

.PHONY: setup airflow benchmarks demo test test-slow test-tfx-1.16 test-tfx-1.21 lint proto

setup: $(VENV)/.ready

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv==0.14.0

airflow: $(VENV)-airflow/.ready

$(VENV)/.ready: requirements/tfx-$(TFX).txt
$(VENV)-airflow/.ready: requirements/airflow-$(TFX).txt
$(VENV)/.ready $(VENV)-airflow/.ready: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PYTHON) $(@D)
	$(UV) pip install --quiet --python $(@D) --compile-bytecode --no-deps -r $(filter %.txt,$^) -e .
	touch $@

demo: setup
	@$(BIN)/picket run "$(TAXI)" --label big_tipper --serving "$(TAXI)" --output out/demo

test: setup
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow"

test-slow: setup airflow
	$(BIN)/pytest -n 2 --dist loadgroup -m slow

test-tfx-1.16 test-tfx-1.21: test-tfx-%:
	$(MAKE) test test-slow TFX=$* VENV=.venv-$*

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Code from this protoc loads on every protobuf that either line of TFX uses.
proto: | $(UV)
	cd proto && $(CURDIR)/$(UV) run --quiet --no-project --python $(PYTHON) --with grpcio-tools==1.49.1 --with 'setuptools<81' \
		python -m grpc_tools.protoc -Ipicket_tfx/proto=. --python_out=../src --pyi_out=../src *.proto

benchmarks: .venv-benchmarks/.peers

.venv-benchmarks/.peers: requirements/benchmarks.txt | $(UV)
	$(MAKE) setup VENV=.venv-benchmarks
	$(UV) pip install --quiet --python .venv-benchmarks -r $< -c requirements/tfx-$(TFX).txt
	touch $@
