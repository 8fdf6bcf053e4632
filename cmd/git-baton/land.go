package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/land"
	"gitbaton/cmd/app"
)

func landCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "land", ArgsUsage: "[RUN]",
		Usage: "bring a finished run onto its branch",
		Description: example("The branch gains the run's code and memory, and its history every handoff. If anything\n"+
			"is in the way, nothing changes. Without RUN it is the newest run made in this clone\n"+
			"that is not a review.",
			"git baton land", "git baton land 3fa9 --squash -m 'Refactor login'"),
		Flags: []cli.Flag{
			switchFlag("squash", "make one commit in place of the run's"),
			&cli.StringFlag{Name: "message", Aliases: []string{"m"}, Usage: "use `TEXT` as the last commit's message"},
			&cli.StringFlag{Name: "branch", Usage: "land on the branch `NAME`, making it if need be"},
			switchFlag("no-verify", "do not run the pre-commit and commit-msg hooks"),
			jsonFlag(),
		},
		Action: env.action(0, 1, landRun),
	}
}

func landRun(c *cli.Context, env *Env, args []string) error {
	_, landed, err := env.App.Land(c.Context, app.LandRequest{Run: cmp.Or(args...), Options: land.Request{
		Squash: c.Bool("squash"), Branch: c.String("branch"), Message: c.String("message"),
		NoVerify: c.Bool("no-verify"), HookOutput: env.UI.Err,
	}})
	return conclude(c, env, landed, err, env.UI.Out.Landed)
}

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
