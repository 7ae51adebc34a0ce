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
		"a link is down":   {gpu(nvmltest.GPU{NVLinks: 4, DownLinks: 1}), 0, `warn nvlink: active links: 3, .* 1 recoveries`},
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

func TestSmokeReadsBlackwellsNVLinkCounters(t *testing.T) {
	skipInGPUSuite(t)
	for want, gpu := range map[string]nvmltest.GPU{
		`pass nvlink: active links: 18, with 36 damaged packets and 0 rec`: {NVLinkErrors: [3]int{0, 0, 2}},
		`warn nvlink: active links: 18, .* 18 recoveries`:                  {NVLinkErrors: [3]int{0, 1, 0}},
		`warn nvlink: active links: 16, .* 2 recoveries`:                   {DownLinks: 2},
	} {
		gpu.NVLinks, gpu.NVLink5 = 18, true
		library := nvmltest.Build(t, nvmltest.Config{GPUs: []nvmltest.GPU{gpu}})
		lines := checkLines(startPretending(t, library, "card=B200 l2=65536", "smoke").finish(t, 0))
		if !regexp.MustCompile(want).MatchString(lines) {
			t.Errorf("no match for %s in\n%s", want, lines)
		}
	}
}
