package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"cudakit/internal/base/tool"
)

// repository says where git runs.
type repository struct {
	folder string
	// env has the variables that point git at another repository or index than the folder's own.
	env []string
}

// run gives git the input, and returns what it prints, or else its complaint.
func (r repository) run(ctx context.Context, input string, args ...string) (string, error) {
	out, err := tool.Command{
		Path: "git", Args: args, Dir: r.folder, Stdin: strings.NewReader(input),
		Env: append([]string{"GIT_OPTIONAL_LOCKS=0"}, r.env...),
		// A hook's variables would point every command at one repository, and by a relative path.
		// With the last, a header in LFS would be checked out as its pointer.
		Unset:     []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LFS_SKIP_SMUDGE"},
		MayPrompt: true, // git may have to fetch
	}.Run(ctx)
	if err == nil && out.Failed {
		_, fatal, _ := strings.Cut(out.Stderr, "fatal: ")
		line, _, _ := strings.Cut(cmp.Or(fatal, out.Stderr), "\n")
		err = fmt.Errorf("git %s: %s", args[0], line)
	}
	return strings.TrimSuffix(out.Stdout, "\n"), err
}

func (r repository) output(ctx context.Context, args ...string) (string, error) {
	return r.run(ctx, "", args...)
}

// fields splits the output of a command that was given -z.
func (r repository) fields(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.output(ctx, args...)
	return splitAtNULs(out), err
}

func splitAtNULs(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == 0 })
}

func (r repository) hasCommit(ctx context.Context, commit string) bool {
	_, err := r.output(ctx, "cat-file", "-e", commit+"^{commit}")
	return err == nil
}
