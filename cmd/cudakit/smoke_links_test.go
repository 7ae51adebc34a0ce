package main

import (
	"regexp"
	"testing"

	"cudakit/internal/testkit/nvmltest"
)

func TestSmokeReportsLinkErrors(t *testing.T) {
	skipInGPUSuite(t)
	gpu := func(g nvmltest.GPU) nvmltest.Config { return nvmltest.Config{GPUs: []nvmltest.GPU{g}} }
	const replays = "nvmlDeviceGetPcieReplayCounter"
	for name, test := range map[string]struct {
		nvml nvmltest.Config
		exit int
		want string
	}{
		"old replays":      {gpu(nvmltest.GPU{PCIeReplays: 7}), 0, `pass pcie-replays: 7 since.*\nskip nvlink: no NVLink`},
		"new replays":      {gpu(nvmltest.GPU{PCIeReplays: 7, NewReplays: 5}), 0, `warn pcie-replays: 17 since .* 5 of them .*; reseat`},
		"corrected errors": {gpu(nvmltest.GPU{NVLinks: 4, NVLinkErrors: [3]int{1, 0, 2}}), 0, `pass nvlink: .* 4, with 8 CRC errors, 4 replays and 0 rec`},
		"a recovery":       {gpu(nvmltest.GPU{NVLinks: 2, NVLinkErrors: [3]int{0, 1, 0}}), 0, `warn nvlink: .* 2 recoveries; find the link`},
		"an old driver":    {nvmltest.Config{Missing: []string{replays, "*NvLink*"}}, 0, `skip pcie-replays: .*lacks.*\nskip nvlink: .*lacks`},
		"lost":             {nvmltest.Config{Refuse: map[string]int{replays: nvmltest.GPULost}}, 3, `fail pcie-replays: the GPU is lost`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines := checkLines(startPretending(t, nvmltest.Build(t, test.nvml), "", "smoke", "--min-bandwidth", "0%").finish(t, test.exit))
			if !regexp.MustCompile(test.want).MatchString(lines) {
				t.Errorf("no match for %s in\n%s", test.want, lines)
			}
		})
	}
}
