package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"cudakit/internal/base/lfs"
	"cudakit/internal/base/lossless"
)

const damageRemedy = "restore the file, or run the command again with --save"

var (
	errList = errors.New("not a cudakit record but a list, which only `report` reads; give each record in a file of its own")
	errCut  = errors.New("the file is cut short; " + damageRemedy)
)

func decode(data []byte) (*Record, error) {
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return nil, errors.New("the file is empty; " + damageRemedy)
	case text[0] == '[':
		return nil, errList
	case lfs.IsPointer(text):
		return nil, lfs.ErrPointer
	case text[0] != '{':
		return nil, errors.New("not a cudakit record, which is a JSON object; " + saveRemedy)
	}
	var r Record
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&r)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errCut
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w; %s", lineAt(data, syntax.Offset), err, damageRemedy)
	}
	// Decoding goes on past a value of the wrong type, so a newer or foreign file is named as such.
	switch rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"); {
	case r.Schema > Schema:
		return nil, fmt.Errorf("the record has schema %d, newer than this build's %d; upgrade cudakit", r.Schema, Schema)
	case err != nil && r.hasKnownBackend():
		return nil, fmt.Errorf("%s; %s", describeWrongType(data, err), damageRemedy)
	case err != nil || r.Schema < 1 || r.Backend == "" || (r.Results == nil && r.Checks == nil && r.Devices == nil):
		return nil, errors.New(`not a cudakit record, which has a "schema" number, a "backend" and "results"; ` + saveRemedy)
	case len(rest) > 0:
		return nil, fmt.Errorf("other text follows the record on line %d; keep one record in a file, and nothing else",
			lineAt(data, int64(len(data)-len(rest))))
	}
	if err := r.validate(); err != nil {
		return nil, fmt.Errorf("%w; %s", err, damageRemedy)
	}
	r.restoreFacts(data)
	lossless.Restore(data, &r)
	r.upgrade()
	return &r, nil
}

func describeWrongType(data []byte, err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	key := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
	return fmt.Sprintf("%q on line %d cannot hold the %.40s there", key, lineAt(data, wrong.Offset), wrong.Value)
}

func (r *Record) hasKnownBackend() bool { return r.Backend == BackendCUDA || r.Backend == BackendCPU }

// validate refuses what would make a view or a verdict wrong.
func (r *Record) validate() error {
	if !r.hasKnownBackend() {
		return fmt.Errorf("the backend %.40q is neither cuda nor cpu", r.Backend)
	}
	if len(r.Devices) > maxDevices {
		return fmt.Errorf("%d devices are past the limit of %d", len(r.Devices), maxDevices)
	}
	if s := r.Shard; s != nil && (s.Index < 1 || s.Index > s.Count || s.Count > MaxShards) {
		return fmt.Errorf("there can be no shard %v", s)
	}
	if i := slices.IndexFunc(r.Experiments, func(e Experiment) bool { return e.Name == "" }); i >= 0 {
		return fmt.Errorf("experiment %d has no name", i+1)
	}
	for i := range r.Results {
		if err := r.Results[i].validate(); err != nil {
			return fmt.Errorf("result %d %w", i+1, err)
		}
	}
	if err := r.Tuning.validate(r.Results); err != nil {
		return err
	}
	for i, check := range r.Checks {
		if !slices.Contains([]CheckStatus{Pass, Warn, Fail, Skip}, check.Status) {
			return fmt.Errorf("check %d has the unknown status %.40q", i+1, check.Status)
		}
	}
	return nil
}

func (r *Result) validate() error {
	// A case that never ran may have no verdict.
	verdicts := []Verdict{"", VerifiedFull, VerifiedPartial, VerifiedSample, VerifiedStatistical, VerifiedNone, VerifiedFailed}
	switch {
	case r.Kernel == "":
		return errors.New("names no kernel")
	case !slices.Contains([]Status{OK, Failed, Skipped, NotRun, ExpectedIncomplete}, r.Status):
		return fmt.Errorf("has the unknown status %.40q", r.Status)
	case !slices.Contains(verdicts, r.Verified):
		return fmt.Errorf("has the unknown verdict %.40q", r.Verified)
	case r.Status != OK:
		return nil
	case len(r.RoundsUS) > 0 && slices.Min(r.RoundsUS) <= 0:
		return errors.New("has a round that is null, zero or negative")
	case r.TimeUS != nil && *r.TimeUS <= 0:
		return errors.New("has a time that is zero or negative")
	}
	return nil
}
