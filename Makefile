# Every target installs what it needs into .venv, so Python 3.10 or later is all it takes.
# ARGS goes to the command: make test ARGS="-k ridge", make bench ARGS="--no-r gasoline".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: example test test-oldest test-designs lint dist vignettes site bench bench-defaults bench-coverage

example: $(VENV)/has-package
	$(BIN)/python vignettes/example.py

# The tests' matrices are small, and on those BLAS threads cost more than they save.
test: $(VENV)/has-extra-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest $(ARGS)

# The same tests, with every requirement pinned to the lowest version that setup.cfg admits.
test-oldest:
	mkdir -p build
	sed -n 's/^ *\([a-z-]*\)>=/\1==/p' setup.cfg > build/oldest.txt
	echo 'pyparsing<3.3  # later ones warn about that matplotlib' >> build/oldest.txt
	PIP_CONSTRAINT=$(CURDIR)/build/oldest.txt $(MAKE) test VENV=build/venv-oldest

test-designs: $(VENV)/has-extra-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/python tests/designs.py 3000

vignettes: $(VENV)/has-extra-docs
	$(BIN)/python vignettes/render.py $(ARGS)

site: $(VENV)/has-extra-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
	@echo Open build/site/docs/index.html

lint: $(VENV)/has-extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dist: $(VENV)/has-extra-dev
	rm -rf dist
	$(BIN)/python -m build

bench: $(VENV)/has-extra-bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-defaults: $(VENV)/has-extra-bench
	$(BIN)/python -m benchmarks.defaults $(ARGS)
	$(BIN)/python -m benchmarks.calibration $(ARGS)

bench-coverage: $(VENV)/has-package
	$(BIN)/python -m benchmarks.coverage $(ARGS)

$(VENV)/has-package: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/has-extra-%: $(VENV)/has-package
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
