SHELL := bash
.PHONY: demo test lint setup

demo: setup
	@source tools/env.sh && eventclip demo

test: setup
	@source tools/env.sh && python -m pytest $(ARGS)

lint: setup
	@source tools/env.sh && ruff check . && ruff format --check . && mypy && lint-imports

setup:
	@bash tools/setup.sh
