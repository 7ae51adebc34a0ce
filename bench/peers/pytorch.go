package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"

	"cudakit/internal/base/failure"
	"cudakit/internal/launch"
)

//go:embed time_pytorch.py
var pyTorchScript string

// errNoPyTorch is for a machine without it. The script has an exit code for that.
var errNoPyTorch = errors.New("no python3 with PyTorch for CUDA")

const exitNoPyTorch = 3

// timePyTorch has another process time the contests, each laid out as the engine laid out ours.
func timePyTorch(ctx context.Context, device launch.Properties, all []*contest) error {
	all = slices.DeleteFunc(slices.Clone(all), func(c *contest) bool {
		return c.Odd || c.Op == "transpose" || c.Op == "tensor" || c.Sampling == nil
	})
	if len(all) == 0 {
		return nil
	}
	request, err := json.Marshal(all)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "python3", "-c", pyTorchScript)
	cmd.Env = append(os.Environ(), "CUDA_VISIBLE_DEVICES="+device.UUID)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) || cmd.ProcessState.ExitCode() == exitNoPyTorch {
		return errNoPyTorch
	}
	var times []float64
	if err == nil {
		err = json.Unmarshal(reply, &times)
	}
	if err != nil || len(times) != len(all) {
		return failure.Machine.Errorf("PyTorch gave %d of %d times (%v); see its message above", len(times), len(all), cmd.ProcessState)
	}
	for i, c := range all {
		c.enterTime(pyTorch, times[i])
	}
	return nil
}
