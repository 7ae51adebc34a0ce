// Package csrc embeds the C++ and CUDA sources. `--dispatch jit` compiles the kernels from here, and
// importing it makes Go's build and test caches notice an edit to any of them.
package csrc

import "embed"

// Files holds this folder's sources, under the same paths.
//
//go:embed cudakit.h executor experiments kernels table
var Files embed.FS
