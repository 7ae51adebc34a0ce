package frontend

import (
	"strings"
	"testing"
)

func TestNoticesNameAllThatWillRun(t *testing.T) {
	const first = "the record names k.cu, which will be compiled and run"
	for flags, want := range map[string]string{
		"--use_fast_math -maxrregcount=64": "",
		"-ccbin ./cc -O3":                  "it names the host compiler ./cc, which will run",
		"-O3 --compiler-bindir=/opt/gcc":   "it names the host compiler /opt/gcc, which will run",
		"-ccbin=\x1b[2K":                   `it names the host compiler "\x1b[2K", which will run`,
		"-Xcompiler -Btools -Xlinker=-s":   "it gives the host compiler or linker -Btools, -s, and such flags can name programs to run",
		"-forward-unknown-opts -Btools":    "it gives the host compiler or linker -forward-unknown-opts, -Btools, and such flags can name programs to run",
	} {
		j := &Source{Build: Build{Files: []string{"k.cu"}, NVCCFlags: strings.Fields(flags)}}
		if got := strings.Join(j.Notices("the record"), "\n"); got != strings.TrimSpace(first+"\n"+want) {
			t.Errorf("%q gives\n%s", flags, got)
		}
	}

	j := &Source{Build: Build{Files: []string{"k.cu"}, With: []string{"u.cpp"}, Links: []string{"./x.so"}}, Reference: "r.py:f"}
	for _, name := range []string{"k.cu", "u.cpp", "./x.so", "r.py:f"} {
		if got := strings.Join(j.Notices("the record"), "\n"); !strings.Contains(got, name) {
			t.Errorf("no %s in\n%s", name, got)
		}
	}
	if got := (*Source)(nil).Notices("the record"); got != nil {
		t.Errorf("a built-in gives %q", got)
	}
}
