# Each target sets up what it needs in .venv.
BIN := .venv/bin
# The release that the tests run on. Where a CPU build is on offer, the pin selects it.
TORCH := torch==2.13.0
DEMO_MODEL := HuggingFaceTB/SmolLM2-360M-Instruct

.PHONY: demo test test-extras lint

demo: .venv/has-generate
	$(BIN)/gtcw generate --lang python --model $(DEMO_MODEL) --batch benchmarks/functions.jsonl \
		--max-tokens 160 --batch-size 16 > .venv/demo.jsonl
	$(BIN)/python -c 'import json, sys; [print(json.loads(line)["text"] + "\n") for line in sys.stdin]' \
		< .venv/demo.jsonl > demo.py
	$(BIN)/gtcw detect demo.py; test $$? -eq 1  # exit 1 means "marked"

test: .venv/has-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest

test-extras: .venv/has-dev
	$(BIN)/pytest -m extras

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/has-%: pyproject.toml
	python3 -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
