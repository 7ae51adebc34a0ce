# `make lint` and `make format`, with pinned tools that they install themselves.

LINTERS := golangci-lint=2.12.2 clang-format=22.1.6 ruff=0.16.9 mypy=2.3.0 actionlint=1.7.12 shellcheck=0.11.0
# Named after the pins, so that changing one installs it.
LINT_DIR := .toolchain/lint-$(firstword $(shell echo $(LINTERS) | cksum))
LINT_BIN := $(LINT_DIR)/bin

$(LINT_DIR)/installed:
	@scripts/install-toolchain '$(CONDA)' $(@D) $(LINTERS)

# The files that match some patterns, new ones included and ignored ones left out.
project-files = $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(1)))
C_FILES = $(call project-files,'*.c' '*.cc' '*.cpp' '*.h' '*.cu' '*.cuh')
PYTHON_FILES = $(call project-files,'*.py')
WORKFLOWS = $(shell grep -ls '^jobs:' /dev/null $(call project-files,'examples/ci/*.yml'))
SHELL_FILES = $(shell git grep --untracked -lE '^.!/(usr/)?bin/(env )?(ba)?sh' -- ':!*.go' ':!*.md' ':!*.txtar' ':!*.yml')

LINT_CHECKS := lint-go lint-modules lint-c lint-python lint-shell lint-workflows
.PHONY: lint format $(LINT_CHECKS)
$(LINT_CHECKS) format: $(LINT_DIR)/installed

lint:
	@$(MAKE) --keep-going $(LINT_CHECKS)

# Each build tag hides some files and shows others, so it takes two passes to see them all.
lint-go: cuda-archive
	$(LINT_BIN)/golangci-lint run
	$(LINT_BIN)/golangci-lint run --build-tags gpu$(CUDA_TAG:%=,%)

lint-modules:
	$(GO) mod tidy -diff

lint-c:
	@$(LINT_BIN)/clang-format --dry-run --Werror $(C_FILES)

lint-python:
	$(LINT_BIN)/ruff check $(PYTHON_FILES)
	$(LINT_BIN)/ruff format --diff $(PYTHON_FILES)
	$(LINT_BIN)/mypy --strict $(PYTHON_FILES)

lint-shell:
	$(LINT_BIN)/shellcheck $(SHELL_FILES)

lint-workflows:
	$(if $(WORKFLOWS),$(LINT_BIN)/actionlint -config-file .ci/actionlint.yml -shellcheck $(LINT_BIN)/shellcheck $(WORKFLOWS))

format:
	$(LINT_BIN)/golangci-lint fmt
	@$(LINT_BIN)/clang-format -i $(C_FILES)
	$(LINT_BIN)/ruff check --quiet --select I --fix $(PYTHON_FILES)
	$(LINT_BIN)/ruff format $(PYTHON_FILES)
