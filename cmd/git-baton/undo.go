package main

import "github.com/urfave/cli/v2"

func undoCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name:  "undo",
		Usage: "take the last landing back",
		Description: example("The branch, the index and the files return to what they were. The run is kept, and can\n"+
			"land again. If that would lose later commits or edits, nothing changes.", "git baton undo"),
		Flags: []cli.Flag{jsonFlag()},
		Action: env.action(0, 0, func(c *cli.Context, env *Env, _ []string) error {
			undone, err := env.App.Undo(c.Context)
			return conclude(c, env, undone, err, env.UI.Out.Undone)
		}),
	}
}
