SHELL := bash
.PHONY: demo test test-quick wheels lint setup

demo: setup
	@source tools/env.sh && eventclip demo --detect

test: setup
	@source tools/env.sh && python -m pytest -n 2 --dist loadfile $(ARGS)

test-quick: setup
	@source tools/env.sh && python -m pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

wheels: setup
	@source tools/env.sh && python tools/check_wheels.py

lint: setup
	@source tools/env.sh && ruff check . && ruff format --check . && mypy && lint-imports

setup:
	@bash tools/setup.sh
