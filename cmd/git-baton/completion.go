package main

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
	"gitbaton/hooks"
)

// shipped holds what is installed beside the binary.
//
//go:embed shipped
var shipped embed.FS

func completionCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "SHELL", Usage: "print the tab completion for bash, zsh or fish",
		Description: example("It completes commands, flags, agents, chains and runs, after `git baton` and `git-baton`.",
			`echo 'eval "$(git baton completion bash)"' >> ~/.bashrc`,
			`echo 'eval "$(git baton completion zsh)"' >> ~/.zshrc`,
			"git baton completion fish > ~/.config/fish/completions/git-baton.fish"),
		Action: env.action(1, 1, func(_ *cli.Context, env *Env, args []string) error {
			script, err := shipped.ReadFile("shipped/completion." + args[0])
			if err != nil {
				return fmt.Errorf("there is no completion for %q; choose bash, zsh or fish", args[0])
			}
			_, err = env.UI.Out.Write(script)
			return err
		}),
	}
}

// completeCommand is what the shells call, with the words up to the cursor. It
// prints each candidate, a tab and a note; with none, they offer file names.
func completeCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "__complete", Hidden: true, ArgsUsage: "-- WORD...",
		Action: env.action(1, anyNumber, func(c *cli.Context, env *Env, words []string) error {
			last := len(words) - 1
			for _, found := range candidates(c.Context, env, c.App.Commands, words[:last], words[last]) {
				if strings.HasPrefix(found.word, words[last]) && plainWord(found.word) {
					env.UI.Out.Printf("%s\t%s\n", found.word, gitops.OneLine(found.note))
				}
			}
			return nil
		}),
	}
}

type candidate struct{ word, note string }

// plainWord keeps a name from a stranger's project from becoming shell syntax
// on the command line.
func plainWord(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || strings.ContainsRune("!\"#$&'()*;<>?[\\]`{|}~", r) })
}

// candidates lists what may follow the words before.
func candidates(ctx context.Context, env *Env, commands []*cli.Command, before []string, current string) (found []candidate) {
	var command *cli.Command
	group := ""
	for len(commands) > 0 && len(before) > 0 {
		at := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(before[0]) })
		if at < 0 {
			return nil
		}
		if command != nil {
			group = command.Name
		}
		command, commands, before = commands[at], commands[at].Subcommands, before[1:]
	}
	if slices.Contains(before, "--") {
		return nil
	}
	if command != nil && strings.HasPrefix(current, "-") {
		for _, flag := range command.VisibleFlags() {
			if documented, ok := flag.(cli.DocGenerationFlag); ok {
				found = append(found, candidate{"--" + flag.Names()[0], strings.ReplaceAll(documented.GetUsage(), "`", "")})
			}
		}
		return found
	}
	if len(commands) > 0 {
		for _, c := range commands {
			if !c.Hidden {
				found = append(found, candidate{c.Name, c.Usage})
			}
		}
		return found
	}

	position, run := 0, "last"
	for i := 0; i < len(before); i++ {
		name, isFlag := strings.CutPrefix(before[i], "--")
		switch {
		case !isFlag:
			if position == 0 {
				run = before[i]
			}
			position++
		case command.Name == "each" && name == "by" && i+1 == len(before): // other commands' --by takes other words
			return plainCandidates([]string{string(chains.ByFile), string(chains.ByFolder)})
		case takesValue(command, name) && i+1 == len(before):
			return candidatesOfKind(ctx, env, strings.ToUpper(name))
		case takesValue(command, name):
			i++
		}
	}
	for _, kind := range argumentKinds(group, command, position) {
		if kind == "STEP" {
			found = append(found, stepCandidates(ctx, env, run)...)
		}
		found = append(found, candidatesOfKind(ctx, env, kind)...)
	}
	return found
}

// argumentKinds reads from a command's usage what its argument at a position
// may be, so that a new command needs no completion of its own.
func argumentKinds(group string, command *cli.Command, position int) []string {
	usage := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(command.ArgsUsage))
	if len(usage) == 0 {
		return nil
	}
	word, repeats := strings.CutSuffix(usage[min(position, len(usage)-1)], "...")
	if position >= len(usage) && !repeats && word != "EXPR" {
		return nil
	}
	name := "CHAIN"
	if command.Name == "new" || command.Name == "save" {
		name = ""
	} else if group == "agents" {
		name = "AGENT"
	}
	return strings.Split(strings.NewReplacer("NAME", name, "EXPR", "AGENT").Replace(word), "|")
}

// candidatesOfKind lists the things of a kind. Completion is no place for errors: what
// cannot be read is left out.
func candidatesOfKind(ctx context.Context, env *Env, kind string) (found []candidate) {
	switch kind {
	case "SHELL":
		return plainCandidates([]string{"bash", "zsh", "fish"})
	case "HOOK":
		return plainCandidates(hooks.Names())
	case "FORMAT":
		return plainCandidates(ui.ReviewFormats())
	case "ON-FAILURE":
		return plainCandidates([]string{string(chains.SkipMember), chains.StopWord})
	case "DEPTH":
		return plainCandidates(settings.Depths())
	case "PROVIDER":
		providers, _ := env.App.Providers()
		return plainCandidates(providers)
	case "FINDING", "DISMISS", "REOPEN":
		return findingCandidates(ctx, env, kind)
	case "RUN", "FROM":
		return runCandidates(ctx, env)
	case "MODEL":
		if e, err := env.App.Engine(); err == nil {
			for _, model := range e.Models.Usable() {
				found = append(found, candidate{word: model.String()})
			}
		}
	case "APPROVE":
		return candidatesOfKind(ctx, env, "AGENT")
	case "AGENT", "CHAIN":
		d, _ := env.App.Definitions()
		names := d.Agents.Names()
		if kind == "CHAIN" {
			names = d.Chains().Names()
		}
		for _, name := range names {
			found = append(found, candidate{name, strings.ToLower(kind)})
		}
	}
	return found
}

func plainCandidates(words []string) (found []candidate) {
	for _, word := range words {
		found = append(found, candidate{word: word})
	}
	return found
}

func findingCandidates(ctx context.Context, env *Env, kind string) (found []candidate) {
	list, _ := env.App.Findings(ctx, true, func(string) {})
	for _, last := range list.Reviews {
		for _, f := range last.Findings {
			if f.Dismissed == "" && kind != "REOPEN" {
				found = append(found, candidate{f.ID, f.Title})
			}
		}
	}
	for _, d := range list.Dismissals {
		if d.ID != "" && kind != "DISMISS" {
			found = append(found, candidate{d.ID, d.Title})
		}
	}
	return found
}

func stepCandidates(ctx context.Context, env *Env, name string) (found []candidate) {
	runs, err := env.App.Trail()
	if err != nil {
		return nil
	}
	run, err := runs.Find(ctx, name)
	if err != nil {
		return nil
	}
	for _, step := range run.Steps() {
		if step.Agent != "" {
			found = append(found, candidate{string(step.ID), "step"})
		}
	}
	return found
}

func runCandidates(ctx context.Context, env *Env) []candidate {
	var heads []trail.Head
	if runs, err := env.App.Trail(); err == nil {
		heads, _ = runs.Heads(ctx)
	}
	if len(heads) == 0 {
		return nil
	}
	found := []candidate{{"last", "the run that you worked on last"}}
	for _, head := range heads {
		found = append(found, candidate{string(head.ID), "run"})
	}
	return found
}
