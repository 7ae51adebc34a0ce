# Finds or installs nvcc, and builds csrc/ into the archive that cgo links.

CUDA_VERSION ?= 13.0
TOOLCHAIN := .toolchain/cuda-$(CUDA_VERSION)
CUDA_PACKAGES := cuda-version=$(CUDA_VERSION) cuda-nvcc-impl cuda-cudart-static cuda-cudart-dev \
	libcurand-dev cuda-cuobjdump cuda-nvdisasm
CONDA ?= $(notdir $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool)))))

# `make NVCC=` passes over the machine's nvcc in favour of the pinned one.
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
ifeq ($(NVCC),)
  ifneq ($(CONDA)$(wildcard $(TOOLCHAIN)/installed),)
    override NVCC := $(TOOLCHAIN)/bin/nvcc
    NVCC_INSTALL := $(TOOLCHAIN)/installed
  endif
endif
ifeq ($(CUDA),0)
  override NVCC :=
endif

ARCHIVE_DIR := internal/launch/lib
NO_NVCC := there is no nvcc, and no micromamba, mamba or conda to install it with
.PHONY: cuda-archive require-cuda

ifeq ($(NVCC),)

CUDA_TAG :=
cuda-archive:
ifneq ($(CUDA),0)
	@echo 'Building for the CPU alone: $(NO_NVCC).' >&2
	@echo 'For the GPU build, install one of them or the CUDA toolkit (12.8 or later), and run make again.' >&2
endif
require-cuda:
	@echo 'This needs the CUDA build, but $(if $(filter 0,$(CUDA)),CUDA=0 turns it off,$(NO_NVCC)).' >&2; exit 1

else

CUDA_TAG := cuda
require-cuda:
# Tests that compile .cu files use the same compiler.
export CUDAKIT_NVCC := $(if $(findstring /,$(NVCC)),$(abspath $(NVCC)),$(NVCC))

# Machine code for each, and PTX for the last so that newer GPUs run it too. The default is this
# machine's GPUs, or Hopper if it has none.
ifndef CUDA_ARCH
  CUDA_ARCH := $(or $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null \
	| grep -E '^[0-9]+\.[0-9]+$$' | sort -nu),90)
endif
comma := ,
ARCHS := $(subst .,,$(subst sm_,,$(subst ;, ,$(subst $(comma), ,$(CUDA_ARCH)))))
PTX_ARCH := $(lastword $(ARCHS))
GENCODE ?= $(foreach arch,$(ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(PTX_ARCH),code=compute_$(PTX_ARCH)
NVCC_FLAGS := -std=c++17 -O3 $(GENCODE) -Xcompiler -Wall,-Wextra,-fPIC $(NVCC_EXTRA_FLAGS) \
	-DCK_ARCHITECTURES='"$(addprefix sm_,$(ARCHS)) compute_$(PTX_ARCH)"'

# Objects live under a hash of what they were compiled with, so a change of flags cannot mix them.
OBJECT_DIR := build/cuda-$(firstword $(shell (echo $(NVCC) $(NVCC_FLAGS); \
	$(if $(NVCC_INSTALL),:,$(NVCC) --version)) | cksum))
CUDA_SOURCES := $(wildcard csrc/table/*.cu) csrc/executor/cuda.cu
CUDA_OBJECTS := $(CUDA_SOURCES:csrc/%.cu=$(OBJECT_DIR)/%.o)

$(TOOLCHAIN)/installed:
	@scripts/install-toolchain '$(CONDA)' $(@D) $(CUDA_PACKAGES)

$(OBJECT_DIR)/%.o: csrc/%.cu | $(NVCC_INSTALL)
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -MMD -MP -c $< -o $@
-include $(CUDA_OBJECTS:.o=.d)

$(OBJECT_DIR)/libcudakit.a: $(CUDA_OBJECTS)
	rm -f $@
	$(AR) rcsD $@ $^

$(OBJECT_DIR)/libcudart_static.a: | $(NVCC_INSTALL)
	@mkdir -p $(@D)
	cp "$$(scripts/find-cuda-library $(NVCC) $(@F))" $@

# The digest is embedded in internal/launch, which is how Go's cache learns of a new archive.
ARCHIVES := $(OBJECT_DIR)/libcudakit.a $(OBJECT_DIR)/libcudart_static.a
cuda-archive: | $(NVCC_INSTALL)
	@$(MAKE) --silent --question $(ARCHIVES) || $(MAKE) $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc)) $(ARCHIVES)
	@mkdir -p $(ARCHIVE_DIR)
	@cp $(ARCHIVES) $(ARCHIVE_DIR)/
	@cat $(ARCHIVES) | sha256sum > $(ARCHIVE_DIR)/digest

endif
