package telemetry

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// PCIeReplays returns how many packets the PCIe link has had to send again since the driver was loaded.
func (d *Device) PCIeReplays() (int64, error) {
	replays, err := askWithin(d, counter32, nvml.Device.GetPcieReplayCounter, "nvmlDeviceGetPcieReplayCounter")
	return int64(replays), err
}

// NVLinkErrors are sums over a GPU's links.
type NVLinkErrors struct {
	Links   int64 // those that are active
	Damaged int64 // packets that arrived with an error
	// Replays are packets that were sent again. It is nil from Blackwell on, which does not count them.
	Replays *int64
	// Recoveries count the times that a link had to be trained again, whether or not it came back.
	Recoveries int64
}

// blackwell is the compute capability from which NVLink has other counters.
const blackwell = 10

// NVLinkErrors reads the counters of a GPU of that major compute capability. Read leaves them out, as
// they take many calls.
func (d *Device) NVLinkErrors(major int) (sums NVLinkErrors, err error) {
	add := d.addBlackwellErrors
	if major < blackwell {
		add = d.addOlderErrors
		sums.Replays = new(int64)
	}
	for link := range nvml.NVLINK_MAX_LINKS {
		state, err := ask(d, d.board, func(handle nvml.Device) (nvml.EnableState, nvml.Return) { return handle.GetNvLinkState(link) },
			"nvmlDeviceGetNvLinkState")
		switch {
		case refusedWith(err, nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_INVALID_ARGUMENT):
			continue
		case err != nil:
			return sums, err
		case state != nvml.FEATURE_ENABLED:
			_ = add(&sums, link) // one that failed to recover is down, but so is one that was never wired
			continue
		}
		sums.Links++
		if err := add(&sums, link); err != nil {
			return sums, fmt.Errorf("link %d is active, but its errors are unknown: %w", link, err)
		}
	}
	return sums, nil
}

func (d *Device) addOlderErrors(sums *NVLinkErrors, link int) error {
	for counter, sum := range map[nvml.NvLinkErrorCounter]*int64{
		nvml.NVLINK_ERROR_DL_CRC_FLIT: &sums.Damaged, nvml.NVLINK_ERROR_DL_REPLAY: sums.Replays, nvml.NVLINK_ERROR_DL_RECOVERY: &sums.Recoveries,
	} {
		count, err := askWithin(d, counter64, func(handle nvml.Device) (uint64, nvml.Return) { return handle.GetNvLinkErrorCounter(link, counter) },
			"nvmlDeviceGetNvLinkErrorCounter")
		if err != nil {
			return err
		}
		*sum += int64(count)
	}
	return nil
}

func (d *Device) addBlackwellErrors(sums *NVLinkErrors, link int) error {
	for id, sum := range map[uint32]*int64{
		nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS: &sums.Damaged, nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS: &sums.Recoveries,
	} {
		count, err := d.field(counter64, id, link)
		if err != nil {
			return err
		}
		*sum += int64(count)
	}
	return nil
}
