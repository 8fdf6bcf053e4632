package main

import (
	"github.com/urfave/cli/v2"

	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
)

func initCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "write a commented starting point in .pi",
		Description: example("Writes settings, an agent and a chain to take after. Overwrites nothing, and\nnothing else needs them.", "git baton init", "git baton init --pi"),
		Flags:       []cli.Flag{switchFlag("pi", "instead, give Pi /run, /chain, /parallel, /run-chain and the subagent tool"), jsonFlag()},
		Action:      env.action(0, 0, initProject),
	}
}

func initProject(c *cli.Context, env *Env, _ []string) error {
	if c.Bool("pi") {
		return initPi(c, env)
	}
	result, err := env.App.Init()
	return conclude(c, env, result, err, func(result app.InitResult) {
		printInit(env.UI.Out, result)
		if len(result.Wrote)+len(result.Kept) > 1 { // the example chain is among them
			env.UI.Out.Printf("\nNext: %s\n", env.UI.Out.Cyan("git baton run-chain add-tests -- the code to cover"))
		}
	})
}

func initPi(c *cli.Context, env *Env) error {
	result, err := env.App.InitPi()
	return conclude(c, env, result, err, func(result app.InitResult) {
		printInit(env.UI.Out, result)
		env.UI.Out.Printf("\nNext: %s\n", env.UI.Out.Cyan(`pi, and there /chain scout "map the code" -> planner`))
	})
}

func printInit(out *ui.Stream, result app.InitResult) {
	for _, file := range result.Wrote {
		out.Printf("%s %s\n", out.Green("wrote"), file)
	}
	for _, file := range result.Kept {
		out.Printf("%s  %s\n", out.Faint("kept"), file)
	}
}
