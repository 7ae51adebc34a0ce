package smoke

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"cudakit/internal/base/dtype"
	"cudakit/internal/base/failure"
	"cudakit/internal/base/quantity"
	"cudakit/internal/engine/workload"
	"cudakit/internal/kernels"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/run/worker"
)

const peerCheck = "peer-copies"

// checkPeers has one more worker copy between each pair of GPUs, or returns nil if there is no pair.
// It comes last because its contexts would disturb the other workers' timings and process lists.
// A GPU that is broken is left out, so that its peers are not blamed.
func checkPeers(ctx context.Context, followers []*follower) *follower {
	f := &follower{command: followers[0].command, journal: followers[0].journal, Request: Request{Options: followers[0].Options}}
	for _, other := range followers {
		broken := slices.ContainsFunc(other.verdicts, func(v verdict) bool {
			return v.Device != nil && v.Status == record.Fail && v.Kind != failure.Threshold
		})
		if other.Device != nil && other.Device.GPU && !broken {
			f.Peers = append(f.Peers, *other.Device)
		}
	}
	if len(f.Peers) < 2 || ctx.Err() != nil {
		return nil
	}
	f.follow(ctx)
	for i := range f.verdicts {
		f.verdicts[i].Device = &f.Peers[i].Index
	}
	return f
}

// peerSteps has a check for each GPU, of its copies to all the others.
func peerSteps(peers []launch.Properties) []step {
	steps := make([]step, len(peers))
	for i, source := range peers {
		steps[i] = step{name: peerCheck, needs: needsContext, run: func(s *session) verdict {
			s.properties = source
			return s.peerCopies(slices.Delete(slices.Clone(peers), i, i+1))
		}}
	}
	return steps
}

func (s *session) servePeers(peers []launch.Properties, parent *worker.Parent[message]) error {
	err := s.start()
	if err == nil {
		s.perform(peerSteps(peers), parent)
	}
	return err
}

func (s *session) peerCopies(others []launch.Properties) verdict {
	source, err := s.machine.Backend.Open(s.properties)
	if err != nil {
		return failedWith(err)
	}
	metrics := map[string]float64{}
	slowest := math.Inf(1)
	directs := 0
	for _, other := range others {
		gbPerS, direct, err := s.copyTo(source, other)
		if err != nil {
			v := failedWith(err)
			v.Detail = fmt.Sprintf("to GPU %d: %s", other.Index, v.Detail)
			if v.Kind == failure.Wrong && direct {
				v.Remedy = "the IOMMU or PCIe ACS may misroute direct copies, so check those settings, and then the link"
			}
			return v
		}
		if direct {
			directs++
		}
		metrics[fmt.Sprintf("to_gpu_%d_gb_per_s", other.Index)] = gbPerS
		slowest = min(slowest, gbPerS)
	}
	v := pass("%s reached each other GPU intact, %d of %d directly, at %.3g GB/s or more",
		quantity.FormatBytes(s.linkBytes()), directs, len(others), slowest)
	v.Metrics = metrics
	return v
}

// copyTo checks one copy to another GPU and then times some more.
func (s *session) copyTo(source launch.Device, other launch.Properties) (gbPerS float64, direct bool, err error) {
	target, err := s.machine.Backend.Open(other)
	if err != nil {
		return 0, false, err
	}
	direct, err = source.EnablePeer(other)
	if err != nil {
		return 0, false, err
	}
	// Each source has its own values, so that what an earlier copy left cannot pass for this one's.
	sent, received := make([]byte, s.linkBytes()), make([]byte, s.linkBytes())
	if err := kernels.RandomInput(kernels.DefaultSeed, s.properties.Index).ReadAs(dtype.F64, 0, sent); err != nil {
		return 0, direct, err
	}
	here, there := workload.NewWorkspace(source, 0, nil), workload.NewWorkspace(target, 0, nil)
	defer here.Close()
	defer there.Close()
	from, err := place(here, sent)
	if err != nil {
		return 0, direct, err
	}
	to, err := place(there, received)
	if err != nil {
		return 0, direct, err
	}
	step := launch.Copy(to, from, s.linkBytes())
	if err := source.Run(step); err != nil {
		return 0, direct, err
	}
	if err := target.Download(received, to); err != nil {
		return 0, direct, err
	}
	if !bytes.Equal(sent, received) {
		return 0, direct, failure.Wrong.Errorf("wrong result: the copy differs from what was sent")
	}
	microseconds, err := medianTime(source, step)
	return float64(s.linkBytes()) / microseconds / 1e3, direct, err
}

func place(w *workload.Workspace, content []byte) (launch.Address, error) {
	address, err := w.Alloc(launch.DeviceMemory, int64(len(content)))
	if err == nil {
		err = w.Device.Upload(address, content)
	}
	return address, err
}

func medianTime(device launch.Device, step launch.Step) (microseconds float64, err error) {
	sampler, err := device.NewSampler(nil, []launch.Step{step}, launch.Events)
	if err != nil {
		return 0, err
	}
	defer sampler.Close()
	times := make([]float64, 5)
	for i := range times {
		timing, err := sampler.Sample()
		if err != nil {
			return 0, err
		}
		times[i] = timing.Microseconds
	}
	microseconds, _ = record.Median(times)
	return microseconds, nil
}
