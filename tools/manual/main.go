// Manual writes the reference for all of cudakit's commands as one page: `manual markdown` or
// `manual man`. It is a program of its own so that cudakit does not link a Markdown parser.
package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cudakit/internal/cli"
)

const introduction = "Every command also takes `--help` and the flags of `cudakit` itself, and a subcommand takes some of its\n" +
	"parent's; its `--help` lists them all. What several commands share is described under the first.\n\n"

func main() {
	formats := map[string]func(*cobra.Command) string{"markdown": markdown, "man": man}
	if len(os.Args) != 2 || formats[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: manual markdown|man")
		os.Exit(2)
	}
	_, err := io.WriteString(os.Stdout, formats[os.Args[1]](commands()))
	cobra.CheckErr(err)
}

// commands returns the tree in the order in which it is declared, which puts the main commands first.
func commands() *cobra.Command {
	cobra.EnableCommandSorting = false
	return cli.Commands()
}

func markdown(root *cobra.Command) string {
	return "# Commands\n\n<!-- Generated from the commands' help by `make docs`. Do not edit. -->\n\n" +
		introduction + strings.TrimSpace(sections(root)) + "\n"
}

func man(root *cobra.Command) string {
	head := fmt.Sprintf("%% CUDAKIT 1\n# NAME\n%s - %s\n\n# DESCRIPTION\n", root.Name(), root.Short)
	withoutLinks := regexp.MustCompile(`\[(.*?)\]\(#.*?\)`).ReplaceAllString(sections(root), "$1")
	return string(md2man.Render([]byte(head + introduction + withoutLinks)))
}

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

// page collects the commands' sections, and says once what several of them share.
type page struct {
	strings.Builder
	describedUnder map[string]string // from the text of a flag, a paragraph or a list's item to a command
}

func sections(root *cobra.Command) string {
	p := page{describedUnder: map[string]string{}}
	p.add(root, 0)
	return p.String()
}

func (p *page) paragraph(text string) {
	if text != "" {
		p.WriteString(text + "\n\n")
	}
}

// add writes cmd and its subcommands. A subcommand that has nothing new to say is only listed.
func (p *page) add(cmd *cobra.Command, depth int) {
	if cmd.Name() == "completion" {
		return // cobra's own instructions for each shell are long, and --help has them
	}
	path := cmd.CommandPath()
	paragraphs := p.newParagraphs(cmd, depth)
	flags, sharedFlags := p.flagsOf(cmd)
	if depth > 1 && len(paragraphs) == 0 && flags == "" {
		return
	}
	p.paragraph(strings.Repeat("#", max(2, depth+1)) + " " + path)
	if depth == 0 {
		p.paragraph(escape(cmd.Short)) // the others have theirs in a list
	}
	var code []string
	for _, text := range paragraphs {
		if depth > 1 && isLaidOut(text) {
			code = append(code, text)
		} else {
			p.paragraph(escape(text))
		}
	}
	code = withoutEmpty(append(code, usageOf(cmd), flags))
	if len(code) > 0 {
		p.paragraph("```\n" + strings.Join(code, "\n\n") + "\n```")
	}
	p.paragraph(sharedFlags)
	p.listSubcommands(cmd)
	for _, child := range subcommands(cmd) {
		p.add(child, depth+1)
	}
}

// usageOf gives the arguments and the examples, unless they are only the command's name.
func usageOf(cmd *cobra.Command) string {
	lines := []string{strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Example}
	lines = slices.DeleteFunc(withoutEmpty(lines), func(line string) bool { return strings.TrimSpace(line) == cmd.CommandPath() })
	return strings.Join(lines, "\n")
}

func (p *page) listSubcommands(cmd *cobra.Command) {
	var items, repeated []string
	for _, child := range subcommands(cmd) {
		name := "`" + child.Name() + "`"
		if !cmd.HasParent() && child.Name() != "completion" {
			name = fmt.Sprintf("[%s](#%s-%s)", name, cmd.Name(), child.Name())
		}
		item := "- " + name + ": " + escape(child.Short)
		if p.firstUnder(item, cmd.CommandPath()) == cmd.CommandPath() {
			items = append(items, item)
		} else {
			repeated = append(repeated, name)
		}
	}
	p.paragraph(strings.Join(items, "\n"))
	if len(repeated) > 0 {
		p.paragraph("It also takes " + strings.Join(repeated, ", ") + ".")
	}
}

// flagsOf describes the flags that are new to the page, and says where the others are.
func (p *page) flagsOf(cmd *cobra.Command) (described, shared string) {
	path := cmd.CommandPath()
	own := pflag.NewFlagSet(path, pflag.ContinueOnError)
	own.SortFlags = cmd.Flags().SortFlags
	var places, sentences []string
	names := map[string][]string{}
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		place := p.firstUnder(flag.Name+"\n"+flag.Usage+"\n"+flag.DefValue, path)
		if place == path {
			own.AddFlag(flag)
			return
		}
		if names[place] == nil {
			places = append(places, place)
		}
		names[place] = append(names[place], "`--"+flag.Name+"`")
	})
	for _, place := range places {
		sentences = append(sentences, fmt.Sprintf("As in `%s`: %s.", place, strings.Join(names[place], ", ")))
	}
	return strings.TrimRight(own.FlagUsages(), "\n"), strings.Join(sentences, "\n")
}

// newParagraphs leaves out what an earlier command has, and what the parent's list says. A built-in's
// description is kept or left out whole, as two may have the same variants.
func (p *page) newParagraphs(cmd *cobra.Command, depth int) []string {
	path := cmd.CommandPath()
	return slices.DeleteFunc(withoutEmpty(strings.Split(cmd.Long, "\n\n")), func(text string) bool {
		if depth > 1 {
			return p.firstUnder(cmd.Long, path) != path || text == cmd.Short+"."
		}
		return p.firstUnder(text, path) != path
	})
}

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" })
}

// isLaidOut is true of a paragraph with indented lines.
func isLaidOut(paragraph string) bool { return strings.Contains("\n"+paragraph, "\n ") }

// firstUnder returns the command under which text is described, which is path if the text is new.
func (p *page) firstUnder(text, path string) string {
	if p.describedUnder[text] == "" {
		p.describedUnder[text] = path
	}
	return p.describedUnder[text]
}

// escape keeps Markdown from changing a paragraph of help, in which only `code` is markup.
func escape(paragraph string) string {
	if isLaidOut(paragraph) {
		return "```\n" + paragraph + "\n```"
	}
	parts := strings.Split(paragraph, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("<", `\<`, "*", `\*`, "_", `\_`).Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
