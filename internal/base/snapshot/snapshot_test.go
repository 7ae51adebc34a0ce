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
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "config"))
	shell(t, folder, `git config --global user.name a; git config --global user.email a@example.com
		git config --global protocol.file.allow always; git config --global uploadpack.allowFilter true
		`+script)
	return folder
}

func shell(t *testing.T, folder, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", "save() { git add -A; git commit -qm saved; }\n"+script)
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func take(t *testing.T, folder, ref, cache string, mentions ...string) (*Snapshot, error) {
	t.Helper()
	s, err := Open(t.Context(), folder, ref, cache)
	if err != nil {
		t.Fatal(err)
	}
	return s, s.CheckOut(t.Context(), mentions)
}

// wantFiles takes each file's only line, or "" if it must be absent.
func wantFiles(t *testing.T, s *Snapshot, err error, files map[string]string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, _ := os.ReadFile(filepath.Join(s.Folder, path)); strings.TrimSpace(string(got)) != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
}

func TestSnapshotHasTheOldFilesAndIsMended(t *testing.T) {
	repo := scratch(t, `
		git init -q; mkdir src build lib
		(cd lib; git init -q; echo old > lib.h; save)
		echo old | tee 'src/a b.h' hidden.h build/kept.h; seq 50 > src/moved.cu; printf 'a\0b' > lib.a
		echo 'hidden.h export-ignore' > .gitattributes; echo build > .gitignore
		ln -s 'a b.h' src/near.h; ln -s "$PWD/hidden.h" src/far.h
		git add -f build; save
		(cd lib; echo new > lib.h; save)
		echo new | tee 'src/a b.h' hidden.h build/made.h build/kept.h untracked.h
		git mv src/moved.cu renamed.cu; git rm -q --cached build/kept.h`)
	cache, status := t.TempDir(), shell(t, repo, "git status --short; cksum .git/index")
	files := map[string]string{
		"src/a b.h": "old", "hidden.h": "old", "src/near.h": "old", "src/far.h": "old", "lib/lib.h": "old", "build/kept.h": "old",
		"lib.a": "a\x00b", "build/made.h": "new", "untracked.h": "",
	}
	s, err := take(t, filepath.Join(repo, "src"), "HEAD", cache)
	wantFiles(t, s, err, files)
	for path, text := range files {
		if got := s.Has(filepath.Join(repo, path)); got != (text != "new" && text != "") {
			t.Errorf("Has(%s) is %v", path, got)
		}
	}
	if old := s.OldPath(t.Context(), filepath.Join(repo, "renamed.cu")); old != filepath.Join(repo, "src/moved.cu") {
		t.Errorf("renamed.cu was %q", old)
	}
	for _, damage := range []string{
		"true", "find .. -type f -delete", "find . -type f -delete", "rm -r ../..", "echo bad | tee hidden.h lib/lib.h untracked.h",
		"for index in ../index-*; do echo bad > $index; touch $index.lock; done; : > hidden.h", "rm -r src; ln -s " + repo + "/src src",
	} {
		shell(t, s.Folder, strings.ReplaceAll(damage, "../..", filepath.Join(cache, "commits")))
		again, err := take(t, repo, s.Commit, cache)
		wantFiles(t, again, err, files)
		if again.Folder != s.Folder || t.Failed() {
			t.Fatalf("after %q the copy is in %s, and was in %s", damage, again.Folder, s.Folder)
		}
	}
	if after := shell(t, repo, "git status --short; cksum .git/index"); after != status {
		t.Errorf("the repository changed from\n%s\nto\n%s", status, after)
	}
}

func TestFiltersAreTheCommitsOwn(t *testing.T) {
	repo := scratch(t, `
		git init -q; echo 'tr a-z n-za-m' > rot.sh
		git config filter.rot.clean 'sh rot.sh'; git config filter.rot.smudge 'sh ./rot.sh'
		echo 'secret*.h filter=rot' > .gitattributes; echo '#include "secret1.h"' > k.cu
		echo '#include <secret2.h>' > secret1.h; echo old | tee secret2.h secret3.h plain.h; save
		echo 'plain.h filter=rot' > .gitattributes; echo new | tee k.cu secret1.h`)
	cache := t.TempDir()
	s, err := take(t, repo, "HEAD", cache, "./k.cu")
	wantFiles(t, s, err, map[string]string{"secret2.h": "old", "plain.h": "old", "secret3.h": ""})

	shell(t, repo, "git config filter.rot.smudge false")
	if _, err := take(t, repo, "HEAD", cache, "k.cu"); err == nil || !strings.Contains(err.Error(), "filter rot failed") {
		t.Errorf("a filter that fails gave %v", err)
	}
}

func TestAHeaderInLFS(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	repo := scratch(t, `git init -q; git lfs install --local; git lfs track '*.h'; echo old > table.h; save; echo new > table.h; save`)
	t.Setenv("GIT_LFS_SKIP_SMUDGE", "1")
	s, err := take(t, repo, "HEAD^", t.TempDir(), "-include=table.h")
	wantFiles(t, s, err, map[string]string{"table.h": "old"})
}

func TestSubmodulesThatMovedOrWent(t *testing.T) {
	top := scratch(t, `
		for name in moved removed bumped; do (git init -q $name; cd $name; echo "old $name" > lib.h; save); done
		git init -q repo; cd repo
		for name in moved removed bumped; do git submodule -q add "file://$PWD/../$name" $name; done; save
		mkdir third; git mv moved third/lib; git rm -qf removed
		(cd ../bumped; echo new > lib.h; save); git submodule -q update --remote bumped; save
		echo made > third/lib/config.h
		git clone -q --recurse-submodules --shallow-submodules . ../shallow
		git clone -q --recurse-submodules --shallow-submodules . ../offline`)
	s, err := take(t, filepath.Join(top, "repo"), "HEAD^", t.TempDir())
	wantFiles(t, s, err, map[string]string{
		"moved/lib.h": "old moved", "moved/config.h": "made", "removed/lib.h": "old removed", "bumped/lib.h": "old bumped",
	})
	s, err = take(t, filepath.Join(top, "shallow"), "HEAD^", t.TempDir())
	wantFiles(t, s, err, map[string]string{"moved/lib.h": "old moved", "bumped/lib.h": "old bumped"})

	shell(t, top, "mv bumped gone")
	if _, err := take(t, filepath.Join(top, "offline"), "HEAD^", t.TempDir()); err == nil || !strings.Contains(err.Error(), "the submodule bumped lacks") {
		t.Errorf("a submodule that cannot be fetched gave %v", err)
	}
}

func TestAPartialCloneFetchesWhatIsNeededOnce(t *testing.T) {
	top := scratch(t, `
		git init -q full; cd full; mkdir include
		for version in old new; do
			for i in $(seq 400); do echo "$version $i" > include/$i.h; done
			printf '// %s\n#include "1.h"\n#define NEXT \\\n "2.h"\n#include NEXT\n' $version > k.cu
			echo "# $version" > .gitattributes; save
		done
		git clone -q --filter=blob:none "file://$PWD" ../partial`)
	repo := filepath.Join(top, "partial")
	shell(t, repo, "ls .git/objects/pack/*.pack > ../packs")
	s, err := take(t, repo, "HEAD^", t.TempDir(), "k.cu")
	wantFiles(t, s, err, map[string]string{"include/1.h": "old 1", "include/2.h": "old 2", "include/3.h": ""})
	fetches := shell(t, repo, "ls .git/objects/pack/*.pack | grep -cvxFf ../packs")
	left := shell(t, repo, "git rev-list --objects --missing=print HEAD | grep -c '^?'")
	if fetches != "1" || left != "398" {
		t.Errorf("%s fetches left %s files unfetched", fetches, left)
	}
}

func TestAFolderThatMovedWithoutGit(t *testing.T) {
	repo := scratch(t, `
		git init -q; mkdir -p a/gemm a/scan; echo 1 | tee a/gemm/suite.toml a/scan/suite.toml; echo made.h > .gitignore; save
		mv a b; echo made > b/scan/made.h`)
	s, err := Open(t.Context(), repo, "HEAD", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	old := s.OldPath(t.Context(), filepath.Join(repo, "b/scan/suite.toml"))
	if old != filepath.Join(repo, "a/scan/suite.toml") {
		t.Fatalf("it was %s", old)
	}
	s.FolderMoved(filepath.Join(repo, "b/scan"), filepath.Dir(old))
	wantFiles(t, s, s.CheckOut(t.Context(), nil), map[string]string{"a/scan/made.h": "made"})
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
		if _, err := Open(t.Context(), filepath.Join(top, test[0]), test[1], t.TempDir()); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%v: %v", test, err)
		}
	}
	s, err := Open(t.Context(), filepath.Join(top, "full"), "ahead", t.TempDir())
	if err != nil || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "has commits that HEAD lacks") {
		t.Errorf("a ref that is ahead gave %+v and %v", s, err)
	}
}
