PREFIX ?= /usr/local

# Some shells leave the ~ of PREFIX=~/.local as it is, and quoting would keep it so.
INSTALL_DIR = $(DESTDIR)$(if $(filter ~%,$(firstword $(PREFIX))),$(subst ~,$(HOME),$(PREFIX)),$(PREFIX))

.PHONY: install
install: build
	scripts/install-files bin/cudakit "$(INSTALL_DIR)"
