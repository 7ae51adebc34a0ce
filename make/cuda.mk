# Finds or installs nvcc, and builds csrc/ into the archive that cgo links.

CUDA_VERSION ?= 13.0
TOOLCHAIN := .toolchain/cuda-$(CUDA_VERSION)
CUDA_PACKAGES := cuda-version=$(CUDA_VERSION) cuda-nvcc-impl cuda-cudart-static cuda-cudart-dev \
	libcurand-dev cuda-cuobjdump cuda-nvdisasm
# For users' files, and for timing their host functions. None of these is linked into cudakit.
CUDA_PACKAGES += cuda-cccl cuda-driver-dev cuda-profiler-api libcublas-dev
# CUPTI's headers are not to be had for 13.0. Its record layouts change between versions, so the library
# comes from 13.1 with them. Their dependencies would bring all of 13.1, so they are left out.
# Against 13.0's headers cupti_activity.h compiles, but cupti.h does not.
CUPTI_PACKAGES.13.0 := --no-deps cuda-cupti=13.1 cuda-cupti-dev=13.1
CUDA_PACKAGES += $(or $(CUPTI_PACKAGES.$(CUDA_VERSION)),cuda-cupti-dev)
CONDA ?= $(notdir $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool)))))
CAN_PIN := $(CONDA)$(wildcard $(TOOLCHAIN)/installed)

# The machine's nvcc comes first, unless it is too old and the pinned one can be had. `make NVCC=`
# passes over it.
MACHINE_NVCC := $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
ifeq ($(origin NVCC),undefined)
  NVCC := $(MACHINE_NVCC)
  ifneq ($(and $(NVCC),$(CAN_PIN)),)
    NVCC := $(shell scripts/check-nvcc $(NVCC) 2>/dev/null && echo $(NVCC))
  endif
endif
ifeq ($(NVCC),)
  ifneq ($(CAN_PIN),)
    override NVCC := $(TOOLCHAIN)/bin/nvcc
  endif
endif
# Judged by the path, since a sub-make may inherit the choice above through the environment.
NVCC_INSTALL := $(if $(filter $(TOOLCHAIN)/bin/nvcc,$(NVCC)),$(TOOLCHAIN)/installed)
ifeq ($(CUDA),0)
  override NVCC :=
endif

# The file lists what was installed. If that is not what is wanted now, install again.
ifneq ($(CONDA),)
  ifneq ($(shell cat $(TOOLCHAIN)/installed 2>/dev/null),$(strip $(CUDA_PACKAGES)))
    .PHONY: $(TOOLCHAIN)/installed
  endif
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

# Machine code for each, and PTX for the newest so that later GPUs run it too. The default is this
# machine's GPUs, or Hopper if it has none.
LOCAL_ARCH = $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -E '^[0-9]+\.[0-9]+$$')
ARCHS := $(or $(shell echo '$(or $(strip $(CUDA_ARCH)),$(LOCAL_ARCH))' | tr ',; ' '\n' | sed 's/^sm_//; s/\.//' | sort -uV | xargs),90)
PTX_ARCH := $(lastword $(ARCHS))
ifndef GENCODE
  GENCODE := $(foreach arch,$(ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
	-gencode arch=compute_$(PTX_ARCH),code=compute_$(PTX_ARCH)
  CHECKED_ARCHS := $(ARCHS:%='%')
endif
# What `cudakit version` reports. It is read from GENCODE, which may have been given directly.
TARGETS := $(shell echo '$(GENCODE)' | sed 's/arch=compute_[0-9a-z]*,//g' | grep -oE '(sm|compute)_[0-9]+[af]?')
NVCC_FLAGS := -std=c++17 -O3 $(GENCODE) -Xcompiler -Wall,-Wextra,-fPIC $(NVCC_EXTRA_FLAGS) \
	-DCK_ARCHITECTURES='"$(TARGETS)"'

# Objects live under a hash of what they were compiled with, so a change of flags cannot mix them.
OBJECT_DIR := build/cuda-$(firstword $(shell (echo $(NVCC) $(NVCC_FLAGS); \
	$(if $(NVCC_INSTALL),:,$(NVCC) --version)) 2>&1 | cksum))
CUDA_SOURCES := $(wildcard csrc/table/*.cu) $(wildcard csrc/executor/*.cu)
CUDA_OBJECTS := $(CUDA_SOURCES:csrc/%.cu=$(OBJECT_DIR)/%.o)

$(TOOLCHAIN)/installed:
	@scripts/install-toolchain '$(CONDA)' $(@D) $(CUDA_PACKAGES)

# These fit nvcc to a distribution that is newer than it is: its glibc, and its g++.
HOST_FLAGS = -isystem internal/toolkit/nvcc/cxx/glibc $(CCBIN)

$(OBJECT_DIR)/%.o: csrc/%.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(HOST_FLAGS) -MMD -MP -c $< -o $@
-include $(CUDA_OBJECTS:.o=.d)
# wgmma needs this target, which a Hopper card prefers to sm_90 and no other card loads.
$(OBJECT_DIR)/table/ceilings.o: NVCC_FLAGS += -gencode arch=compute_90a,code=sm_90a

# The folder's time changes when a source is removed, whose object must then leave the archive.
$(OBJECT_DIR)/libcudakit.a: $(CUDA_OBJECTS) csrc/table
	rm -f $@
	$(AR) rcsD $@ $(CUDA_OBJECTS)

$(OBJECT_DIR)/libcudart_static.a:
	@mkdir -p $(@D)
	cp "$$(scripts/find-cuda-library $(NVCC) $(@F))" $@

# The digest is embedded in internal/launch, which is how Go's cache learns of a new archive.
ARCHIVES := $(OBJECT_DIR)/libcudakit.a $(OBJECT_DIR)/libcudart_static.a
cuda-archive: | $(NVCC_INSTALL)
	@scripts/check-nvcc $(NVCC) $(CHECKED_ARCHS)
	@$(MAKE) --silent --question $(ARCHIVES) || { ccbin=$$(scripts/choose-host-compiler $(NVCC) $(NVCC_EXTRA_FLAGS)) && \
		$(MAKE) $(if $(findstring -j,$(MAKEFLAGS)),,-j$$(nproc)) $(ARCHIVES) CCBIN="$$ccbin"; }
	@mkdir -p $(ARCHIVE_DIR)
	@cat $(ARCHIVES) | sha256sum > $(OBJECT_DIR)/digest
	@for file in $(ARCHIVES) $(OBJECT_DIR)/digest; do \
		cmp -s $$file $(ARCHIVE_DIR)/$${file##*/} || cp $$file $(ARCHIVE_DIR)/ || exit; \
	done

endif
