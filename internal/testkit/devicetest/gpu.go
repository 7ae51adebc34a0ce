//go:build gpu

package devicetest

// OnGPU reports whether this is the GPU suite.
const OnGPU = true
