package snapshot

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// scratch runs a script in a new folder, which it returns.
func scratch(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	folder, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(folder))
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `
		git() { command git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false "$@"; }
		save() { git add -A; git commit -qm saved; }
	`+script)
	cmd.Dir = folder
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return folder
}

func TestSnapshotHasTheOldText(t *testing.T) {
	repo := scratch(t, `
		git init -q; mkdir src build lib
		(cd lib; git init -q; echo old > lib.h; save)
		echo old > 'src/a b.h'; echo old > hidden.h; seq 50 > src/moved.cu; printf 'a\0b' > data.bin
		echo 'hidden.h export-ignore' > .gitattributes; echo build > .gitignore
		ln -s 'a b.h' src/near.h; ln -s "$PWD/hidden.h" src/far.h
		save
		(cd lib; echo new > lib.h; save)
		echo new | tee 'src/a b.h' hidden.h build/made.h untracked.h
		git mv src/moved.cu moved.cu`)
	cache := t.TempDir()
	s, err := Take(t.Context(), filepath.Join(repo, "src"), "HEAD", cache)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"src/a b.h": "old\n", "hidden.h": "old\n", "src/near.h": "old\n", "src/far.h": "old\n", "lib/lib.h": "old\n",
		"build/made.h": "new\n", "untracked.h": "", "data.bin": "",
	} {
		if got, _ := os.ReadFile(filepath.Join(s.Folder, path)); string(got) != want || s.Has(filepath.Join(repo, path)) != (want == "old\n") {
			t.Errorf("%s holds %q, want %q; Has says %v", path, got, want, s.Has(filepath.Join(repo, path)))
		}
	}
	if old := s.Renames(t.Context())[filepath.Join(repo, "moved.cu")]; old != filepath.Join(repo, "src/moved.cu") {
		t.Errorf("moved.cu was %q", old)
	}
	if again, err := Take(t.Context(), repo, s.Commit, cache); err != nil || again.Folder != s.Folder || len(again.Warnings) > 0 {
		t.Errorf("the second time gave %+v and %v, and the first %s", again, err, s.Folder)
	}
}

func TestRefsThatCannotServe(t *testing.T) {
	top := scratch(t, `
		mkdir plain full; cd full; git init -q
		echo 1 > a; save; git checkout -qb ahead; echo 2 > a; save; git checkout -q -; echo 3 > a; save
		git clone -q --depth 1 "file://$PWD" ../shallow`)
	for _, test := range [][3]string{
		{"plain", "HEAD", "not in a git repository"},
		{"shallow", "HEAD^1", "not in this shallow clone"},
		{"full", "nope", "neither a commit nor a file"},
		{"full", "--all", "neither a commit nor a file"},
		{"full", "HEAD:a", "neither a commit nor a file"},
	} {
		if _, err := Take(t.Context(), filepath.Join(top, test[0]), test[1], t.TempDir()); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%v: %v", test, err)
		}
	}
	s, err := Take(t.Context(), filepath.Join(top, "full"), "ahead", t.TempDir())
	if err != nil || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "has commits that HEAD lacks") {
		t.Errorf("a ref that is ahead gave %+v and %v", s, err)
	}
}
