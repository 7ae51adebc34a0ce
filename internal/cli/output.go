package cli

import (
	"bufio"
	"os"
	"time"

	"github.com/spf13/cobra"

	"cudakit/internal/base/atomicfile"
	"cudakit/internal/launch"
	"cudakit/internal/result/record"
	"cudakit/internal/result/report"
)

func (a *app) addSaveFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&a.save, "save", "", "also write the JSON record to this `file`")
}

func (a *app) addJUnitFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.junit, "junit", "", "also write JUnit XML to this `file`")
}

func newRecord(command []string) *record.Record {
	host, _ := os.Hostname() // a record is still good without it
	return &record.Record{
		Schema: record.Schema, Tool: describeTool(launch.CUDA()),
		Created: time.Now().UTC().Format(time.RFC3339), Host: host, Command: command,
	}
}

func (a *app) reportOptions() report.Options {
	return report.Options{Format: a.format, Color: takesColor(a.stdout), Verbose: a.verbose}
}

// show writes the command's own record to standard output, in the format asked for.
func (a *app) show(r *record.Record) error {
	out, options := bufio.NewWriter(a.stdout), a.reportOptions()
	options.JustRan = true
	if err := report.Write(out, []*record.Record{r}, options); err != nil {
		return err
	}
	return a.wasShown(out.Flush())
}

// wasShown takes the error of writing the command's results, and returns it.
func (a *app) wasShown(err error) error {
	a.shownAsTable.Store(err == nil && a.format == report.Table)
	return err
}

// showSheets writes what is not a record: value as JSON, and sheets in the other formats.
func (a *app) showSheets(value any, sheets ...report.Sheet) error {
	if a.format == report.JSON {
		return record.WriteJSON(a.stdout, value)
	}
	return report.WriteSheets(a.stdout, sheets, a.reportOptions())
}

// saveAs completes a file from files.create with a view of the record. A nil file is not asked for.
func saveAs(file *atomicfile.File, format report.Format, r *record.Record) error {
	if file == nil {
		return nil
	}
	out := bufio.NewWriter(file)
	if err := report.Write(out, []*record.Record{r}, report.Options{Format: format}); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return file.Commit()
}
