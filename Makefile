# Needs only Python 3.11+ and make. Everything is installed into .venv.

PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python -c requirements.lock
BENCHMARKS := approvals scale claims bulk peers emails webhooks flood notice_latency growth dry_run \
	reports people_import scim_sync waiting large_tenants versions storage

.PHONY: help dev demo test lint format chaos bench lock clean

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-8s %s\n", $$1, $$2 }'

dev: .venv/.installed ## Run NTF with its servers and a sample tenant
	@exec $(BIN)/ntf dev $(ARGS)

demo: .venv/.installed ## Take one leave request to its end, on a throwaway stack
	@exec $(BIN)/ntf demo

test: .venv/.installed-dev ## Run the tests, or some: make test ARGS=tests/stack
	@# The tests start many processes, and PYTHONDONTWRITEBYTECODE would have each one compile.
	@$(BIN)/python -m compileall -q activities api cli client ntf workflows worker.py
	$(BIN)/pytest $(or $(ARGS),--numprocesses=3 --dist=loadfile --no-loadscope-reorder)

lint: .venv/.installed-dev ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev ## Format the code
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

chaos: .venv/.installed-dev ## Kill every process under load, then check that nothing was lost
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.installed-dev ## Measure NTF beside its baselines; ARGS=approvals runs one
	@$(INSTALL) --group bench
	@set -e; for name in $(or $(ARGS),$(BENCHMARKS)); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name; done

lock: $(UV) ## Pin what pyproject.toml asks for; ARGS=--upgrade also moves existing pins
	$(UV) pip compile --quiet pyproject.toml --all-extras --group dev --group bench --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements.lock $(ARGS)

clean: ## Remove .venv; the data of `make dev` stays
	rm -rf .venv

$(UV):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("NTF needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.lock uv

.venv/.installed: pyproject.toml requirements.lock | $(UV)
	@echo "Installing NTF into .venv"
	@$(INSTALL) -e .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | $(UV)
	@echo "Installing NTF and its development tools into .venv"
	@$(INSTALL) -e . --all-extras -r pyproject.toml --group dev
	@touch $@ .venv/.installed
