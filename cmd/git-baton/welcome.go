package main

import (
	"github.com/urfave/cli/v2"

	"gitbaton/cmd/ui"
)

// firstStep is a line that a new user can type, and what it does.
type firstStep struct{ command, does string }

// firstSteps are in the order in which they are first needed.
func firstSteps() []firstStep {
	return []firstStep{
		{"git baton demo", "see it work, with no key"},
		{"git baton doctor", "check your key and set-up"},
		{"git baton run-chain implement -- TASK", "have a change planned, made and reviewed"},
		{"git baton diff", "read the result"},
		{"git baton continue TEXT", "ask for more"},
		{"git baton land", "bring it onto your branch"},
		{"git baton hooks install", "have every push reviewed"},
	}
}

// welcome is what `git baton` alone prints. The whole list of commands is
// longer than a terminal, and would push these out of sight.
func welcome(env *Env) cli.ActionFunc {
	return func(c *cli.Context) error {
		out := env.UI.Out
		out.Printf("%s: %s\n\n%s\n", c.App.HelpName, c.App.Usage, out.Bold("Start here"))
		var rows []ui.Row
		for _, step := range firstSteps() {
			rows = append(rows, ui.Row{"  " + out.Cyan(step.command), ui.Safe(step.does)})
		}
		out.Table(rows)
		out.Printf("\n\"git baton -h\" lists all commands, and \"git baton COMMAND -h\" explains one.\n")
		return nil
	}
}
