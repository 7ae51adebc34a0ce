package report

import (
	"regexp"
	"strings"

	"cudakit/internal/result/record"
)

// A library's kernels have names of hundreds of characters, which often differ only deep in their template arguments.

var (
	finalWord = regexp.MustCompile(`\w+$`)
	longWord  = regexp.MustCompile(`[A-Za-z_]\w{5,}`)
)

// lastIdentifier is a kernel's name without namespaces and template arguments.
func lastIdentifier(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return finalWord.FindString(name)
}

func countContaining(text string, all []record.Traced) (count int) {
	for _, kernel := range all {
		if strings.Contains(kernel.Name, text) {
			count++
		}
	}
	return count
}

// rarestWord is the word of a kernel's template arguments that the fewest kernels have, if that is fewer than have its name.
func rarestWord(kernel record.Traced, all []record.Traced) (rarest string) {
	_, arguments, _ := strings.Cut(kernel.Name, "<")
	fewest := countContaining(lastIdentifier(kernel.Name), all)
	for _, word := range longWord.FindAllString(arguments, -1) {
		if count := countContaining(word, all); count < fewest {
			rarest, fewest = word, count
		}
	}
	return rarest
}

// briefName fits a column, and tells the kernel from the others where it can.
func briefName(kernel record.Traced, all []record.Traced) string {
	name := launchName(kernel.Name)
	if !strings.HasSuffix(name, "<…>") {
		return name
	}
	if word := rarestWord(kernel, all); word != "" {
		return shortened(lastIdentifier(kernel.Name) + "<…" + word + "…>")
	}
	return name
}

// kernelText is a short part of a kernel's name that no other kernel's contains.
func kernelText(kernel record.Traced, all []record.Traced) string {
	for _, text := range []string{lastIdentifier(kernel.Name), rarestWord(kernel, all), kernel.Name} {
		if text != "" && countContaining(text, all) == 1 {
			return text
		}
	}
	return kernel.Symbol
}
