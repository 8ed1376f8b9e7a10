# .venv has the newest Python that TensorFlow has a build for, and .venv-tfx the newest that TFX has.
PYTHON ?= python3
VERSION := $(shell cat .python-version)
TFX_VERSION := 3.13
TFX_GLIBC := 2.39

UV := .tools/bin/uv
LIBRARY_PYTHON := .tools/python$(VERSION)/bin/python
TFX_PYTHON := .tools/python$(TFX_VERSION)/bin/python
PYTEST := -m pytest -n 2 --dist loadgroup
TAXI = $$(echo .venv-tfx/lib/*$(TFX_VERSION)/site-packages/tfx/examples/chicago_taxi_pipeline/data/big_tipper_label/data.csv)

.PHONY: setup pythons airflow benchmarks demo test test-slow test-oldest lint lock proto
.DELETE_ON_ERROR:

setup: .venv/.ready .venv-tfx/.ready
pythons: $(LIBRARY_PYTHON) $(TFX_PYTHON)
airflow: .venv-airflow/.ready .venv-tfx/.ready
benchmarks: .venv-benchmarks/.ready

demo: .venv-tfx/.ready
	@.venv-tfx/bin/picket run "$(TAXI)" --label big_tipper --serving "$(TAXI)" --output out/demo

test: setup
	.venv/bin/python $(PYTEST) -m "not slow" --needs library
	.venv-tfx/bin/python $(PYTEST) -m "not slow" --needs tfx

test-slow: setup airflow
	.venv/bin/python $(PYTEST) -m slow --needs library
	.venv-tfx/bin/python $(PYTEST) -m slow --needs tfx

# The tests that need no TFX, on the older libraries that TFX holds.
test-oldest: .venv-tfx/.ready
	.venv-tfx/bin/python $(PYTEST) --needs library

lint: .venv-tfx/.ready
	.venv-tfx/bin/ruff check .
	.venv-tfx/bin/ruff format --check .
	.venv-tfx/bin/mypy
	.venv-tfx/bin/lint-imports

$(UV): requirements/tools.txt
	@$(PYTHON) -m venv .tools || { echo "Set-up needs Python with its venv module. Name one: make PYTHON=..." >&2; exit 1; }
	.tools/bin/python -m pip install --quiet -r $<
	@touch $@

$(LIBRARY_PYTHON): | $(UV)
	.tools/bin/python requirements/fetch_python.py $(VERSION) .tools/python$(VERSION)

$(TFX_PYTHON): | $(UV)
	.tools/bin/python requirements/fetch_python.py $(TFX_VERSION) .tools/python$(TFX_VERSION) --glibc $(TFX_GLIBC)

.venv/.ready: requirements/library.txt | $(LIBRARY_PYTHON)
.venv-airflow/.ready: requirements/airflow.txt | $(LIBRARY_PYTHON)
.venv-tfx/.ready: requirements/tfx.txt | $(TFX_PYTHON)
.venv-benchmarks/.ready: requirements/benchmarks.txt | $(TFX_PYTHON)
.venv/.ready .venv-airflow/.ready .venv-tfx/.ready .venv-benchmarks/.ready: pyproject.toml
	$(UV) venv --quiet --clear --python $| $(@D)
	@echo "Installing $(filter %.txt,$^) in $(@D)"
	@$(UV) pip install --quiet --python $(@D) --compile-bytecode --no-deps -r $(filter %.txt,$^) -e . || { \
		echo "Could not fill $(@D). It needs PyPI, a C++ compiler (Debian: g++) and 4 GB free; then run make again." >&2; \
		exit 1; }
	@touch $@

LOCK := $(UV) pip compile --quiet --upgrade --no-header --no-annotate
lock: pythons
	$(LOCK) --python $(LIBRARY_PYTHON) pyproject.toml --group test -o requirements/library.txt
	$(LOCK) --python $(LIBRARY_PYTHON) --group airflow -o requirements/airflow.txt
	$(LOCK) --python $(TFX_PYTHON) pyproject.toml --extra tfx --group test --group lint -o requirements/tfx.txt
	@# pyDVL asks for NumPy 1, which has no build for these Pythons; what the benchmark calls runs on NumPy 2.
	grep ^numpy== requirements/tfx.txt | $(LOCK) --python $(TFX_PYTHON) pyproject.toml --extra tfx --group benchmarks \
		--override - -o requirements/benchmarks.txt

# Generated code loads only on a protobuf at least as new as its protoc. This one is 6.31, TensorFlow 2.21's oldest.
proto: $(TFX_PYTHON)
	cd proto && ../$(UV) run --quiet --no-project --python ../$(TFX_PYTHON) --with grpcio-tools==1.76.0 \
		python -m grpc_tools.protoc -Ipicket_tfx/proto=. --python_out=../src --pyi_out=../src *.proto
