package main

import (
	"github.com/urfave/cli/v2"
)

func memoryAcceptCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "accept", ArgsUsage: "RUN",
		Usage: "take only the memory of a run that will not land",
		Description: example("What the run's agents learnt is merged into .pi/agent-memory and left uncommitted.\n"+
			"The run need not have finished. `git baton undo` takes it back.", "git baton memory accept last"),
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, 1)
			if err != nil {
				return err
			}
			runs, err := app.Trail()
			if err != nil {
				return err
			}
			run, err := runs.FindOwn(c.Context, args[0])
			if err != nil {
				return err
			}
			accepted, err := run.AcceptMemory(c.Context)
			return conclude(c, app, accepted, err, app.UI.Out.Accepted)
		},
	}
}
