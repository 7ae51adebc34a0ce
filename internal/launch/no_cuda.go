//go:build !cuda

package launch

// CUDA returns the executor for GPUs, or nil in a build without it.
func CUDA() Backend { return nil }
