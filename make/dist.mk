# `make dist`: the release files, in dist/. They are always built with the pinned toolchains.

# glibc's symbols are versioned, so a binary needs the glibc that it was linked against. This one is
# older than any distribution's that CUDA supports.
HOST_PACKAGES := gxx_linux-64=13.4 sysroot_linux-64=2.17
HOST_TOOLCHAIN := .toolchain/gcc-$(firstword $(shell echo $(HOST_PACKAGES) | cksum))
HOST_TOOL := x86_64-conda-linux-gnu-

DIST_ARCH ?= $(shell $(TOOLCHAIN)/bin/nvcc --list-gpu-code | sed 's/^sm_//' | awk '$$1 >= 75')
DIST_NAME := cudakit-$(VERSION)-cuda$(CUDA_VERSION)-linux-amd64
DIST_WORK := build/release
DIST_SOURCE := $(DIST_WORK)/source
DIST_BINARY := $(DIST_SOURCE)/bin/cudakit
DIST_TREE := $(DIST_WORK)/$(DIST_NAME)
DIST_DOCS := $(DIST_TREE)/share/doc/cudakit

# 525 holds while cudakit calls nothing newer than CUDA 12.0. cudaFuncGetParamInfo, for one, needs 550.
LEAST_DRIVER.12 := 525
LEAST_DRIVER.13 := 580
LEAST_DRIVER = $(or $(LEAST_DRIVER.$(basename $(CUDA_VERSION))),$(error add CUDA $(CUDA_VERSION)'s least driver to make/dist.mk))
LEAST_GLIBC = $(shell objdump -p $(DIST_BINARY) | sed -n 's/.* GLIBC_\([0-9.]*\)$$/\1/p' | sort -V | tail -n 1)

.PHONY: dist dist-binary dist-tree

$(HOST_TOOLCHAIN)/installed:
	@scripts/install-toolchain '$(CONDA)' $(@D) $(HOST_PACKAGES)

# cgo finds the CUDA archive at a fixed place in the source tree. Building in a copy of the tree keeps
# the release's archive out of every other build. The copy keeps file times, so objects are reused.
# Left to itself, conda's g++ would put its own folder on the binary's library path, and add the shared
# libstdc++ after the static one.
DIST_INPUTS := Makefile VERSION go.mod go.sum bench cmd csrc internal make scripts
dist-binary: $(TOOLCHAIN)/installed $(HOST_TOOLCHAIN)/installed
	sed -i 's/%{!static:-rpath [^}]*}//' $(HOST_TOOLCHAIN)/lib/gcc/*/*/specs
	mkdir -p $(DIST_SOURCE)
	cd $(DIST_SOURCE) && rm -rf $(DIST_INPUTS)
	tar -c --format=posix --exclude $(ARCHIVE_DIR) $(DIST_INPUTS) | tar -x -C $(DIST_SOURCE)
	ln -sfn "$$PWD/.toolchain" $(DIST_SOURCE)/.toolchain
	PATH="$$PWD/$(HOST_TOOLCHAIN)/bin:$$PATH" CC=$(HOST_TOOL)gcc CXX=$(HOST_TOOL)g++ \
		GOAMD64=v1 CGO_LDFLAGS=-Wl,--as-needed \
		$(MAKE) -C $(DIST_SOURCE) require-cuda build NVCC= CUDA_ARCH='$(DIST_ARCH)' STRIP='-s -w' \
		GO_EXTRA_FLAGS='-trimpath -buildmode=pie' \
		NVCC_EXTRA_FLAGS='$(NVCC_EXTRA_FLAGS) -ccbin $(HOST_TOOL)g++ --threads 0 -Xfatbin -compress-all'
	scripts/check-release $(DIST_BINARY) $(TOOLCHAIN)/bin/cuobjdump $(DIST_ARCH)

dist-tree: dist-binary
	$(GO) run ./tools/manual man > $(DIST_WORK)/cudakit.1
	rm -rf $(DIST_TREE)
	scripts/install-files $(DIST_BINARY) $(DIST_WORK)/cudakit.1 $(DIST_TREE)
	mkdir -p $(DIST_DOCS)
	cp -R $(wildcard README.md docs examples) $(DIST_DOCS)/
	GO='$(GO)' scripts/write-notices $(DIST_BINARY) $(TOOLCHAIN) $(HOST_TOOLCHAIN) > $(DIST_DOCS)/THIRD-PARTY-NOTICES
	$(DIST_BINARY) version > $(DIST_DOCS)/REQUIREMENTS
	echo 'It needs x86-64 Linux with glibc $(LEAST_GLIBC) or later and, to use a GPU, NVIDIA driver $(LEAST_DRIVER) or later.' \
		>> $(DIST_DOCS)/REQUIREMENTS
	chmod -R u=rwX,go=rX $(DIST_TREE)

dist: dist-tree
	rm -rf dist
	mkdir dist
	tar -C $(DIST_WORK) --sort=name --owner=0 --group=0 --numeric-owner -czf dist/$(DIST_NAME).tar.gz $(DIST_NAME)
	scripts/build-deb $(DIST_TREE) $(VERSION)+cuda$(CUDA_VERSION) $(LEAST_GLIBC) $(LEAST_DRIVER) dist
	$(GO) run ./tools/wheel $(DIST_TREE) $(VERSION)+cuda$(CUDA_VERSION) $(LEAST_GLIBC) $(LEAST_DRIVER) dist
	cd dist && sha256sum *.tar.gz *.deb *.whl > SHA256SUMS
	@cat $(DIST_DOCS)/REQUIREMENTS
