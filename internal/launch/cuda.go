//go:build cuda

package launch

// -static-libstdc++ has no effect under cgo, so the link names libstdc++.a.

/*
#cgo LDFLAGS: -L${SRCDIR}/lib -lcudakit -lcudart_static -ldl -lrt -lpthread -l:libstdc++.a -static-libgcc
#include "cudakit.h"
*/
import "C"

import _ "embed"

// ArchiveDigest is the hash of the CUDA archive that the Makefile puts in lib. Go's cache does not
// look into archives, so without this a rebuilt kernel would not be linked.
//
//go:embed lib/digest
var ArchiveDigest string

// CUDA returns the executor for GPUs, or nil in a build without it.
func CUDA() Backend { return newNativeBackend(CUDAName, C.ck_cuda_executor()) }
