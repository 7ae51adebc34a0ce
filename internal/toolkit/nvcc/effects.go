package nvcc

// Effects are what a kernel, or anything it calls, may do that outlasts it.
type Effects struct {
	UsesHeap   bool // it calls malloc or new
	PinsL2     bool // it asks L2 to evict some lines last
	StartsWork bool // it launches a kernel or a graph, or sets a graph's condition
}

func (m ptxModule) effects(kernel string) Effects {
	// CUTLASS passes its policy as this number, and cuda::annotated_ptr leaves its own to a call.
	const evictLastPolicy = "1508705875169116160"
	functions := m.reachableFrom(kernel)
	return Effects{
		UsesHeap: m.mentions(functions, "malloc", "__nv_aligned_device_malloc_impl"),
		PinsL2:   m.mentions(functions, "evict_last", evictLastPolicy, "__nv_associate_access_property_impl"),
		StartsWork: m.mentions(functions, "cudaGraphSetConditional", "cudaGraphLaunch",
			"__cudaCDP2LaunchDevice", "__cudaCDP2LaunchDeviceV2", "__cudaCDP2LaunchDevice_ptsz", "__cudaCDP2LaunchDeviceV2_ptsz"),
	}
}
