package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/chains/list"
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
	if _, err := env.App.Repo(); err != nil {
		return err
	}
	d, err := env.App.Definitions()
	if err != nil {
		return err
	}
	byShards, err := env.App.ShardApprovals(c.Context)
	if err != nil {
		return err
	}
	s, asked := d.Settings, list.Distinct(append(d.Approvals(), byShards...))
	switch {
	case c.Bool("list") && c.Bool("revoke"):
		err = errors.New("give --list or --revoke, not both")
	case c.Bool("revoke"):
		err = s.Revoke()
	case !c.Bool("list"):
		err = grantPending(env.UI, s, slices.DeleteFunc(slices.Clone(asked), s.Approved), c.Bool("yes"))
	}
	states := make([]approvalState, len(asked))
	for i, approval := range asked {
		states[i] = approvalState{approval, s.Approved(approval)}
	}
	return conclude(c, env, states, err, func(states []approvalState) { printApprovals(env.UI.Out, states) })
}

type approvalState struct {
	settings.Approval
	Approved bool `json:"approved"`
}

func grantPending(u *ui.UI, s *settings.Settings, pending []settings.Approval, yes bool) error {
	if len(pending) > 0 && !yes && u.Interactive() {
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

func printApprovals(out *ui.Stream, states []approvalState) {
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
