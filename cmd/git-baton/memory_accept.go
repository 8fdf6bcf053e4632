package main

import "github.com/urfave/cli/v2"

func memoryAcceptCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "accept", ArgsUsage: "RUN",
		Usage: "take only the memory of a run that will not land",
		Description: example("What the run's agents learnt is merged into .pi/agent-memory and left uncommitted.\n"+
			"The run need not have finished. `git baton undo` takes it back.", "git baton memory accept last"),
		Flags: []cli.Flag{jsonFlag()},
		Action: env.action(1, 1, func(c *cli.Context, env *Env, args []string) error {
			accepted, err := env.App.AcceptMemory(c.Context, args[0])
			return conclude(c, env, accepted, err, env.UI.Out.Accepted)
		}),
	}
}
