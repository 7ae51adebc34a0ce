# `make python` installs a Python for the tests of Python functions and PyTorch extensions.

PYTHON_PACKAGES := python=3.12 numpy nomkl pytorch=2.10.*=cpu_generic* pyyaml ninja
PYTHON_DIR := .toolchain/python

.PHONY: python
python:
	@grep -qsxF '$(PYTHON_PACKAGES)' $(PYTHON_DIR)/installed || \
		{ set -f; scripts/install-toolchain '$(CONDA)' $(PYTHON_DIR) $(PYTHON_PACKAGES); }
