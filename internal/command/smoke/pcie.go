package smoke

import (
	"cmp"
	"time"

	"cudakit/internal/engine/workload"
	"cudakit/internal/launch"
)

// linkPatience is how long a narrow link is kept busy before it is taken to stay so.
const linkPatience = 500 * time.Millisecond

// pcie judges the width alone. A link's generation follows the card's power state, even under load.
func (s *session) pcie() verdict {
	n := s.readings
	switch {
	case n.PCIeWidth == nil || n.PCIeMaxWidth == nil:
		return s.unread("pcie_width", "pcie_max_width")
	case *n.PCIeWidth >= *n.PCIeMaxWidth:
		return pass("the link has its full width, x%d", *n.PCIeWidth)
	case s.lostAt != "":
		return skip("the idle link is x%d of x%d, and there is no usable context to load it with", *n.PCIeWidth, *n.PCIeMaxWidth)
	}
	width, err := s.widthUnderLoad(*n.PCIeMaxWidth)
	switch {
	case err != nil:
		return failedWith(err)
	case width < *n.PCIeMaxWidth:
		return warn("the link is x%d of x%d under load", width, *n.PCIeMaxWidth).
			remedy("reseat the card, or give --skip pcie if its slot is that narrow by design, as in some clouds")
	}
	return pass("the link has its full width, x%d, under load", width)
}

// widthUnderLoad returns the most lanes that are seen while copies cross the link, which may narrow
// to save power when it is idle.
func (s *session) widthUnderLoad(full int64) (widest int64, err error) {
	w := workload.NewWorkspace(s.target.Device, 0, nil)
	defer w.Close()
	from, err := w.Alloc(launch.Pinned, s.linkBytes())
	if err != nil {
		return 0, err
	}
	to, err := w.Alloc(launch.DeviceMemory, s.linkBytes())
	if err != nil {
		return 0, err
	}
	sensors := s.machine.Monitor().Device(s.properties.UUID)
	read := make(chan error, 1)
	go func() {
		var width int64
		var err error
		for start := time.Now(); err == nil && widest < full && time.Since(start) < linkPatience; {
			time.Sleep(5 * time.Millisecond)
			width, err = sensors.PCIeWidth()
			widest = max(widest, width)
		}
		read <- err
	}()
	for len(read) == 0 && err == nil {
		err = w.Device.Run(launch.Copy(to, from, s.linkBytes()))
	}
	readErr := <-read // the goroutine has then stopped writing widest
	return widest, cmp.Or(err, readErr)
}
