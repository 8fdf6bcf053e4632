package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
)

func trustCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "trust", Usage: "approve what this project would run outside the sandbox or hand to agents",
		Description: example("Covers its extensions, packages, mcp.json and worktree.copy, and any shard that\n`git baton work` was refused here. An approval holds for this checkout until what it\ncovers changes.",
			"git baton trust --list", "git baton trust"),
		Flags: []cli.Flag{
			switchFlag("list", "only show what it asks for"),
			switchFlag("revoke", "forget all that was approved here"),
			switchFlag("yes", "do not ask on a terminal"),
			jsonFlag(),
		},
		Action: env.action(0, 0, trustProject),
	}
}

func trustProject(c *cli.Context, env *Env, _ []string) error {
	var states []app.ApprovalState
	var err error
	switch {
	case c.Bool("list") && c.Bool("revoke"):
		err = errors.New("give --list or --revoke, not both")
	case c.Bool("list"):
		states, err = env.App.Approvals(c.Context)
	case c.Bool("revoke"):
		states, err = env.App.Revoke(c.Context)
	default:
		states, err = env.App.Trust(c.Context, app.Frontend{Approve: func(s *settings.Settings, pending []settings.Approval) error {
			return grantPending(env.UI, s, pending, c.Bool("yes"))
		}})
	}
	return conclude(c, env, states, err, func(states []app.ApprovalState) { printApprovals(env.UI.Out, states) })
}

func grantPending(u *ui.UI, s *settings.Settings, pending []settings.Approval, yes bool) error {
	if !yes && u.Interactive() {
		u.Err.Printf("This project asks to:\n")
		for _, a := range pending {
			u.Err.Printf("  %s\n", a.What)
		}
		if !u.Confirm("Approve?") {
			return errors.New("nothing was approved")
		}
	}
	return s.Approve(pending...)
}

func printApprovals(out *ui.Stream, states []app.ApprovalState) {
	if len(states) == 0 {
		out.Printf("This project asks for nothing that needs approval.\n")
	}
	for _, a := range states {
		mark := out.Yellow("pending ")
		if a.Approved {
			mark = out.Green("approved")
		}
		out.Printf("%s  %s\n", mark, a.What)
	}
}
