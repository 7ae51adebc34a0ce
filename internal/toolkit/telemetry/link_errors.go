package telemetry

import "github.com/NVIDIA/go-nvml/pkg/nvml"

// PCIeReplays returns how many packets the PCIe link has had to send again since the driver was loaded.
func (d *Device) PCIeReplays() (int64, error) {
	replays, err := ask(d, d.board, nvml.Device.GetPcieReplayCounter, "nvmlDeviceGetPcieReplayCounter")
	return int64(replays), err
}

// NVLinkErrors are sums over a GPU's active links. A recovery is a link that had to be trained again.
type NVLinkErrors struct{ Links, CRC, Replays, Recoveries int64 }

// NVLinkErrors reads the counters of every active link. Read leaves them out, as they take many calls.
func (d *Device) NVLinkErrors() (sums NVLinkErrors, err error) {
	for link := range nvml.NVLINK_MAX_LINKS {
		state, err := ask(d, d.board, func(handle nvml.Device) (nvml.EnableState, nvml.Return) { return handle.GetNvLinkState(link) },
			"nvmlDeviceGetNvLinkState")
		if refusedWith(err, nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_INVALID_ARGUMENT) || err == nil && state != nvml.FEATURE_ENABLED {
			continue
		}
		if err != nil {
			return sums, err
		}
		sums.Links++
		for counter, sum := range map[nvml.NvLinkErrorCounter]*int64{
			nvml.NVLINK_ERROR_DL_CRC_FLIT: &sums.CRC, nvml.NVLINK_ERROR_DL_REPLAY: &sums.Replays, nvml.NVLINK_ERROR_DL_RECOVERY: &sums.Recoveries,
		} {
			errors, err := ask(d, d.board, func(handle nvml.Device) (uint64, nvml.Return) { return handle.GetNvLinkErrorCounter(link, counter) },
				"nvmlDeviceGetNvLinkErrorCounter")
			if err != nil {
				return sums, err
			}
			*sum += int64(errors)
		}
	}
	return sums, nil
}
