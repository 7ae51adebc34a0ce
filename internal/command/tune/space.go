package tune

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cudakit/internal/base/expr"
	"cudakit/internal/frontend"
	"cudakit/internal/frontend/bind"
	"cudakit/internal/frontend/sweep"
	"cudakit/internal/kernels"
	"cudakit/internal/result/record"
	"cudakit/internal/run/job"
	"cudakit/internal/run/runner"
)

// space is what a search chooses among. A *bind.SearchSpace says what the fields and methods mean.
type space struct {
	Parameters, Sizes sweep.Space
	settings
}

type settings interface {
	Setting(parameters, size []string) frontend.Setting
	Allows() func(point []int) bool
	Seed() (uint64, error)
}

func spaceOf(j job.Job, o Options) (space, error) {
	if j.Source == nil {
		return builtinSpace(j)
	}
	s, err := bind.NewSearchSpace(*j.Source, o.SizeArgs, o.TunedArgs)
	if err != nil {
		return space{}, err
	}
	var firstValues []string
	for _, axis := range slices.Concat(s.Parameters, s.Sizes) {
		firstValues = append(firstValues, axis.Values[0])
	}
	first := s.Setting(firstValues, nil)
	first.Where = nil // which may well rule this one out
	return space{s.Parameters, s.Sizes, s}, runner.Request{Job: job.Job{Source: &first.Source}}.Validate()
}

// builtinSettings are a built-in's flags, of which swept have several values.
type builtinSettings struct {
	given map[string]string
	swept sweep.Space
	seed  uint64
}

// builtinSpace chooses how a built-in is launched. If no such flag has several values, it chooses the variant.
func builtinSpace(j job.Job) (s space, err error) {
	spec, err := kernels.Lookup(j.Builtin)
	if err != nil {
		return s, err
	}
	axes, err := spec.Space(j.Params)
	if err != nil {
		return s, err
	}
	seed := uint64(kernels.DefaultSeed)
	for _, axis := range axes {
		if slices.ContainsFunc(axis.Values, func(value string) bool { return strings.EqualFold(value, "all") }) { // a setting would be a sweep
			return s, fmt.Errorf("%s takes all or a list, and not both; give one of them", axis.Flag)
		}
		if axis.Flag == "--seed" {
			seed, _ = expr.Seed(axis.Values[0]) // planning refuses a bad one
		}
		axis.Values = record.AppendNew(nil, axis.Values...)
		if len(axis.Values) > 1 && kernels.IsLaunchChoice(axis.Name()) {
			s.Parameters = append(s.Parameters, axis)
		} else if len(axis.Values) > 1 {
			s.Sizes = append(s.Sizes, axis)
		}
	}
	if len(s.Parameters) == 0 {
		if j.Params["variant"] != "" || len(spec.Variants) == 1 {
			return s, errors.New("there is nothing to choose; give several values to --variant, --block or --grid, as in --block 64..1024")
		}
		s.Parameters = sweep.Space{{Flag: "--variant", Values: spec.VariantNames()}}
	}
	s.settings = builtinSettings{j.Params, slices.Concat(s.Parameters, s.Sizes), seed}
	return s, nil
}

func (b builtinSettings) Setting(parameters, size []string) frontend.Setting {
	params := map[string]string{}
	maps.Copy(params, b.given)
	for i, value := range slices.Concat(parameters, size) {
		params[b.swept[i].Name()] = value
	}
	return frontend.Setting{Params: params}
}

func (builtinSettings) Allows() func([]int) bool { return nil }

func (b builtinSettings) Seed() (uint64, error) { return b.seed, nil }
