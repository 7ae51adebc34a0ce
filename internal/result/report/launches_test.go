package report

import "testing"

func TestALongLaunchNameKeepsTheKernelsOwn(t *testing.T) {
	for full, want := range map[string]string{
		"ns::tiled<64, 8>": "ns::tiled<64, 8>",
		"Memset (Device)":  "Memset (Device)",
		"cub::CUB_300001_SM_900::detail::reduce::DeviceReduceKernel<cub::policy_hub<float>, cuda::std::plus<void> >": "DeviceReduceKernel<…>",
		"void (anonymous namespace)::softmax_warp_forward<float, float, float, 9>(float*, float const*, int)":        "softmax_warp_forward<…>",
	} {
		if got := launchName(full); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
