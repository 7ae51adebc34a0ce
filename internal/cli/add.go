package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cudakit/internal/command/suite"
	"cudakit/internal/run/runner"
)

func (a *app) addAddFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Var(textFlag(&a.addAs, "name"), "add", "if it passes, append it to "+suite.FileName+" as a case of this name")
}

func partOf(r runner.Request) suite.Part {
	return suite.Part{Job: r.Job, CheckOnly: r.CheckOnly, Sanitize: r.Sanitize}
}

// tryAdding finds what would keep --add from working, before any time is spent.
func (a *app) tryAdding(r runner.Request) error {
	if a.addAs == "" {
		return nil
	}
	if _, err := suite.PlanAddition(a.addAs, partOf(r)); err != nil {
		return fmt.Errorf("--add: %w", err)
	}
	return nil
}

// addIfPassed does --add, and returns the command's outcome.
func (a *app) addIfPassed(r runner.Request, failed error) error {
	if a.addAs == "" {
		return failed
	}
	if failed != nil {
		a.notice(a.addAs + " was not added, as it did not pass")
		return failed
	}
	added, err := suite.Add(a.addAs, partOf(r))
	if err != nil {
		return fmt.Errorf("--add: %w", err)
	}
	a.notice(fmt.Sprintf("added the case %s to %s", a.addAs, added.Path))
	if len(added.Inherited) > 0 {
		a.notice(fmt.Sprintf("there it also gets %s from [defaults]", strings.Join(added.Inherited, ", ")))
	}
	return nil
}
