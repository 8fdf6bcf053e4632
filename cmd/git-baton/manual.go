package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/urfave/cli/v2"
)

func manualCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "manual", Usage: "print or install the man page, which `git baton --help` shows",
		Flags: []cli.Flag{switchFlag("install", "write it beside the binary, where man finds it")},
		Description: example("Git turns `git baton --help` into `man git-baton`, and `go install` installs no man page.",
			"git baton manual --install"),
		Action: env.action(0, 0, printManual),
	}
}

func printManual(c *cli.Context, env *Env, _ []string) error {
	page, err := manual(c.App)
	if err != nil {
		return fmt.Errorf("make the man page: %w", err)
	}
	if c.Bool("install") {
		return installManual(env, page)
	}
	_, err = env.UI.Out.Write(page)
	return err
}

// installManual relies on man searching ../share/man from each folder of PATH.
func installManual(env *Env, page []byte) error {
	binary, err := exec.LookPath("git-baton")
	if err != nil {
		return errors.New("git-baton is not on PATH, so neither git nor man would find it; add its folder first")
	}
	file := filepath.Join(filepath.Dir(binary), "..", "share", "man", "man1", "git-baton.1")
	err = os.MkdirAll(filepath.Dir(file), 0o755)
	if err == nil {
		err = os.WriteFile(file, page, 0o644)
	}
	if err != nil {
		return fmt.Errorf("%w; or save the output of `git baton manual` as man1/git-baton.1 in a folder of your MANPATH", err)
	}
	env.UI.Out.Printf("Wrote %s\n", file)
	return nil
}

type manualSection struct {
	Title    string
	Commands []manualEntry
}

// manualEntry is a command under its full name, or one of its flags.
type manualEntry struct {
	Name, ArgsUsage, Usage, Description string
	Flags                               []manualEntry
}

// manual makes the man page from the commands' own help. The page that
// urfave/cli makes has neither their arguments nor their examples.
func manual(root *cli.App) ([]byte, error) {
	page, err := template.New("manual.roff").
		Funcs(template.FuncMap{"roff": roff, "prose": roffProse, "upper": strings.ToUpper}).ParseFS(shipped, "shipped/manual.roff")
	if err != nil {
		return nil, err
	}
	var parts []manualSection
	for _, listed := range sections() {
		section := manualSection{Title: listed.title}
		for _, command := range root.VisibleCommands() {
			if command.Category == listed.title {
				section.Commands = append(section.Commands, manualEntries("", command)...)
			}
		}
		parts = append(parts, section)
	}
	var text bytes.Buffer
	err = page.Execute(&text, struct {
		Usage    string
		Sections []manualSection
	}{root.Usage, parts})
	return text.Bytes(), err
}

func manualEntries(parent string, command *cli.Command) []manualEntry {
	entry := manualEntry{Name: parent + command.Name, ArgsUsage: command.ArgsUsage, Usage: command.Usage, Description: command.Description}
	for _, flag := range command.VisibleFlags() {
		if flag != cli.HelpFlag {
			name, usage, _ := strings.Cut(flag.String(), "\t")
			entry.Flags = append(entry.Flags, manualEntry{Name: name, Usage: usage})
		}
	}
	entries := []manualEntry{entry}
	for _, sub := range command.VisibleCommands() {
		entries = append(entries, manualEntries(entry.Name+" ", sub)...)
	}
	return entries
}

// roff escapes one line, keeping the characters of a command as they are typed.
func roff(line string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`).Replace(line)
}

// roffProse escapes a description. Roff leaves its indented lines unfilled.
func roffProse(text string) string {
	return regexp.MustCompile(`(?m)^.*$`).ReplaceAllStringFunc(text, func(line string) string {
		if line == "" {
			return ".PP"
		}
		if command, indented := strings.CutPrefix(line, "  "); indented {
			return "  " + roff(command)
		}
		return roff(line)
	})
}
