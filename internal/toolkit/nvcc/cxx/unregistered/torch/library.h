// This file stands in front of PyTorch's, and keeps an extension from registering its operators.
// cudakit calls the functions themselves, and may load several versions of a file in one process,
// which a second definition of the same operators would abort.
#pragma once
#include_next <torch/library.h>

#undef TORCH_LIBRARY
#undef TORCH_LIBRARY_FRAGMENT
#undef TORCH_LIBRARY_IMPL
#define TORCH_LIBRARY(ns, m) \
  __attribute__((unused)) static void C10_ANONYMOUS_VARIABLE(cudakit_library_)(torch::Library & m)
#define TORCH_LIBRARY_FRAGMENT(ns, m) TORCH_LIBRARY(ns, m)
#define TORCH_LIBRARY_IMPL(ns, key, m) TORCH_LIBRARY(ns, m)
