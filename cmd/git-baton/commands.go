package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/source"
)

// section is a heading of the help, with its commands.
type section struct {
	title    string
	commands []builder
}

type builder = func(*Env) *cli.Command

// sections lists every command, in the order in which a person meets them.
func sections() []section {
	return []section{
		{"Start a run", []builder{runCommand, chainCommand, parallelCommand, runChainCommand, eachCommand, askCommand, reviewCommand, findingsCommand, evalCommand}},
		{"Control a run", []builder{statusCommand, stopCommand, steerCommand, replyCommand, resumeCommand, workCommand}},
		{"Go on from a run", []builder{continueCommand, redoCommand}},
		{"Take its results", []builder{diffCommand, tryCommand, landCommand, undoCommand, dropCommand, gcCommand}},
		{"Audit", []builder{logCommand, showCommand, whyCommand, verifyCommand, reportCommand, costCommand, shareCommand, fetchCommand}},
		{"Definitions", []builder{agentsCommand, chainsCommand, memoryCommand, modelsCommand}},
		{"Set-up", []builder{initCommand, loginCommand, trustCommand, hooksCommand, doctorCommand, demoCommand, mcpCommand, completionCommand, completeCommand, manualCommand}},
	}
}

// rootHelp keeps that order, where urfave/cli's own would sort the headings.
const rootHelp = `{{.HelpName}}: {{.Usage}}

Usage: {{.HelpName}} COMMAND [flags]
{{$heading := ""}}{{range .VisibleCommands}}{{if .Category}}{{if ne .Category $heading}}{{$heading = .Category}}
{{.Category}}
{{end}}  {{printf "%-11s" .Name}} {{.Usage}}
{{end}}{{end}}
{{.Description}}

"{{.HelpName}} COMMAND -h" explains a command, and --version prints the version.
`

func newRoot(env *Env) *cli.App {
	root := &cli.App{
		Name: "git-baton", HelpName: "git baton", Version: version(),
		Usage:                     "run chains of AI agents on a git repository, a worktree and a commit per step",
		Description:               example("", "git baton demo", `git baton chain 'scout "map the login code" -> planner -> worker'`),
		CustomAppHelpTemplate:     rootHelp,
		Writer:                    env.UI.Out,
		ErrWriter:                 env.UI.Err,
		EnableBashCompletion:      true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, section := range sections() {
		for _, build := range section.commands {
			command := build(env)
			command.Category = section.title
			root.Commands = append(root.Commands, command)
		}
	}
	root.Action = unknownCommand(root.Commands, welcome(env))
	handleMistakes(root.Commands)
	return root
}

// handleMistakes gives every command the same handling of mistakes.
func handleMistakes(commands []*cli.Command) {
	for _, command := range commands {
		// Otherwise a task that starts with "help" would print the help.
		command.HideHelpCommand = true
		command.OnUsageError = usageError
		if len(command.Subcommands) > 0 {
			fallback := command.Action
			if fallback == nil {
				fallback = cli.ShowSubcommandHelp
			}
			command.Action = unknownCommand(command.Subcommands, fallback)
			handleMistakes(command.Subcommands)
		}
	}
}

// unknownCommand is the action when none of commands matched.
func unknownCommand(commands []*cli.Command, withoutArguments cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if !c.Args().Present() {
			return withoutArguments(c)
		}
		var names []string
		for _, command := range commands {
			names = append(names, command.Name)
		}
		return fmt.Errorf("unknown command %q%s\nSee `%s -h`.", c.Args().First(), source.Hint(c.Args().First(), names), c.Command.HelpName) //nolint:staticcheck // two sentences
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return err
	}
	var names []string
	for _, flag := range c.Command.Flags {
		names = append(names, "--"+flag.Names()[0])
	}
	slices.Sort(names)
	return fmt.Errorf("unknown flag --%s%s\nText that starts with a dash goes after \"--\"; see `%s -h`", name, source.Hint("--"+name, names), c.Command.HelpName)
}
