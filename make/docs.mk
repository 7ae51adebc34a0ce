# Rewrites the command reference. A test fails while it is stale.
.PHONY: docs
docs: build
	bin/cudakit manual markdown > docs/commands.md
