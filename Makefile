PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A strict editable install links each file, which mypy needs, so a new file means a new install.
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --config-settings editable_mode=strict
FILES := $(shell find app core plugins studies targets tuners -type f -not -path '*/__pycache__/*' | sort | cksum | cut -d' ' -f1)

.PHONY: demo test test-slow lint docs hooks clean

demo: $(VENV)/.has-base $(VENV)/.linked-$(FILES)
	$(BIN)/tunery compare acs-tsp-mini --tuner auto --tuner iterated-race --tuner paramils --tuner evoca \
		--tuner random --runs 500 --repeats 10 --out tunery-results/demo

test: $(VENV)/.has-test $(VENV)/.linked-$(FILES)
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

test-slow: $(VENV)/.has-test $(VENV)/.has-browser $(VENV)/.has-dask $(VENV)/.has-optuna $(VENV)/.has-smac $(VENV)/.linked-$(FILES)
	$(BIN)/python -m pytest -q -n 2 --dist worksteal -m slow

lint: $(VENV)/.has-lint $(VENV)/.linked-$(FILES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p tunery
	$(BIN)/lint-imports

docs: $(VENV)/.has-docs $(VENV)/.linked-$(FILES)
	$(BIN)/mkdocs build --strict

hooks: $(VENV)/.has-lint $(VENV)/.linked-$(FILES)
	$(BIN)/pre-commit install

clean:
	rm -rf $(VENV) build site *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-base: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) -e .
	@touch $@ $(VENV)/.linked-$(FILES)

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) -e '.[$*]'
	@touch $@ $(VENV)/.linked-$(FILES)

$(VENV)/.linked-$(FILES): | $(BIN)/python
	@test -e $@ || $(PIP_INSTALL) --no-deps -e .
	@rm -f $(VENV)/.linked-* && touch $@
