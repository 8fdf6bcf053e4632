package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
)

func statusCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "status", ArgsUsage: "[RUN]", Usage: "say where the runs, or one run, stand",
		Flags: []cli.Flag{
			switchFlag("all", "list every run, not the newest 20"),
			switchFlag("watch", "follow the run until it ends, or the list until Ctrl-C"),
			switchFlag("wait", "wait until the run ends, and exit as it did"),
			jsonFlag(),
		},
		Description: example("RUN is an id, a unique start or end of one, or last.", "git baton status", "git baton status last --watch", "git baton status last --wait --json"),
		Action:      env.action(0, 1, status),
	}
}

func status(c *cli.Context, env *Env, args []string) error {
	if c.Bool("watch") && c.Bool("json") {
		return errors.New("--watch is for people; a script can use --wait --json")
	}
	if len(args) == 0 && !c.Bool("wait") {
		return listRuns(c, env)
	}
	request := app.StatusRequest{Run: cmp.Or(args...), Wait: c.Bool("wait"), Warn: env.UI.Warn}
	if c.Bool("watch") {
		request.Follow = func(look func() (*trail.Run, audit.Summary, error)) error {
			return ui.WatchRun(c.Context, env.UI.Out, look)
		}
	}
	state, err := env.App.Status(c.Context, request)
	if err != nil {
		return silenceInterrupt(c, err)
	}
	if err := printStatus(c, env, state); err != nil || !request.Wait {
		return err
	}
	return exitFor(c.Context, state.Summary.Status)
}

// silenceInterrupt drops the error of a wait that the user has interrupted.
func silenceInterrupt(c *cli.Context, err error) error {
	if c.Err() != nil {
		return exitError{code: exitInterrupted}
	}
	return err
}

func listRuns(c *cli.Context, env *Env) error {
	limit := 20
	if c.Bool("all") || c.Bool("json") {
		limit = 0
	}
	list := func() ([]audit.Summary, error) { return env.App.Runs(c.Context, limit) }
	if c.Bool("watch") {
		return silenceInterrupt(c, ui.WatchRuns(c.Context, env.UI.Out, list))
	}
	summaries, err := list()
	return conclude(c, env, append([]audit.Summary{}, summaries...), err, func(summaries []audit.Summary) {
		if len(summaries) == 0 {
			env.UI.Err.Printf("No runs yet. Start one with %s\n", env.UI.Err.Cyan(`git baton run scout "map the code"`))
		}
		ui.Runs(env.UI.Out, summaries)
	})
}

func printStatus(c *cli.Context, env *Env, state app.RunState) error {
	if c.Bool("json") {
		return env.UI.Out.JSON(state.Summary)
	}
	shown, err := readRunStatus(c.Context, state)
	ui.Steps(env.UI.Out, state.Summary)
	ui.Ending(env.UI.Out, shown)
	ui.ShardCommands(env.UI.Out, env.UI.Out, state.Summary)
	return err
}

func readRunStatus(ctx context.Context, state app.RunState) (ui.RunStatus, error) {
	pending, err := state.Pending(ctx)
	shown := ui.RunStatus{Summary: state.Summary, Changes: pending.Changes, Questions: pending.Questions, Approval: pending.Approval}
	if err == nil {
		shown.Landed, err = state.Landed(ctx, pending)
	}
	return shown, err
}
