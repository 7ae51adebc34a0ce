package cli

import (
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"cudakit/internal/command/suite"
)

func TestEveryFlagOfAJobIsASuiteKey(t *testing.T) {
	notAJob := []string{"add", "from", "save", "profile"}
	for _, name := range []string{"bench", "check"} {
		subcommand(Commands(), name).LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !slices.Contains(suite.Keys(), flag.Name) && !slices.Contains(notAJob, flag.Name) {
				t.Errorf("%s has --%s, and a suite file has no such key", name, flag.Name)
			}
		})
	}
}
