package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

func resumeCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "resume", ArgsUsage: "[RUN]", Usage: "go on with a run that failed, paused or was stopped", Flags: driveFlags(),
		Description: example("No finished step runs again. An unfinished one goes on from its files and, in the\nclone where it ran, from its conversation.",
			"git baton resume last --max-cost 20"),
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 0, 1)
			if err != nil {
				return err
			}
			return resume(c, app, cmp.Or(args...), nil)
		},
	}
}

func replyCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "reply", ArgsUsage: "RUN TEXT", Usage: "answer a step's question, and go on with its run",
		Flags:       append(driveFlags(), &cli.StringFlag{Name: "step", Usage: "answer `STEP`, where several ask"}),
		Description: example("The question and the answer go into the step's commit.", "git baton reply last 'Keep the old endpoint.'"),
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 2, anyNumber)
			if err != nil {
				return err
			}
			return resume(c, app, args[0], func(x *engine.Execution) error { return x.Reply(c.String("step"), strings.Join(args[1:], " ")) })
		},
	}
}

// resume takes a run, lets first act on it, and carries it on.
func resume(c *cli.Context, app *App, name string, first func(*engine.Execution) error) error {
	amendment, err := amendmentOf(c)
	if err != nil {
		return err
	}
	e, err := app.Engine()
	if err != nil {
		return err
	}
	run, err := e.Trail.FindResumable(c.Context, name)
	if err != nil {
		return err
	}
	x, err := e.Resume(c.Context, run, amendment)
	if err != nil {
		return withStatus(c, app, e.Trail, run.ID, err)
	}
	if err = approve(c, app, e, x.Approvals); err == nil && first != nil {
		err = first(x)
	}
	if err != nil {
		x.Release()
		return withStatus(c, app, e.Trail, run.ID, err)
	}
	return drive(c, app, x, c.Bool("bg"))
}

func stopCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "stop", ArgsUsage: "[RUN]", Usage: "stop a run, keeping its work", Flags: []cli.Flag{jsonFlag()},
		Description: example("It returns once the work under way is committed. `git baton resume` goes on from there.", "git baton stop last"),
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 0, 1)
			if err != nil {
				return err
			}
			runs, id, err := findOwnID(c, app, cmp.Or(args...))
			if err != nil {
				return err
			}
			if err := engine.Stop(c.Context, runs, id); err != nil {
				return withStatus(c, app, runs, id, err)
			}
			_, err = printStatus(c, app, runs, id)
			return err
		},
	}
}

func steerCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "steer", ArgsUsage: "RUN TEXT", Usage: "tell a running agent something at its next turn",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "step", Usage: "tell only `STEP`"}, jsonFlag()},
		Description: example("Every running agent is told; between steps, the next one.", "git baton steer last 'Leave the migrations alone.'"),
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 2, anyNumber)
			if err != nil {
				return err
			}
			runs, id, err := findOwnID(c, app, args[0])
			if err != nil {
				return err
			}
			if err = engine.Steer(c.Context, runs, id, c.String("step"), strings.Join(args[1:], " ")); err == nil {
				app.UI.Err.Printf("Sent to %s.\n", id)
			}
			return withStatus(c, app, runs, id, err)
		},
	}
}

// withStatus returns outcome after printing the run, if --json asks for it: a
// script that is refused can then tell a finished run from a running one.
func withStatus(c *cli.Context, app *App, runs *trail.Trail, id trail.ID, outcome error) error {
	if !c.Bool("json") {
		return outcome
	}
	_, err := printStatus(c, app, runs, id)
	return cmp.Or(outcome, err)
}

// findID resolves the name of a run; none means the last.
func findID(c *cli.Context, app *App, name string) (*trail.Trail, trail.ID, error) {
	return findIDBy(c, app, cmp.Or(name, "last"), (*trail.Trail).Find)
}

// findOwnID is findID for a command that acts on the run: the last is never a fetched one.
func findOwnID(c *cli.Context, app *App, name string) (*trail.Trail, trail.ID, error) {
	return findIDBy(c, app, name, (*trail.Trail).FindOwn)
}

func findIDBy(c *cli.Context, app *App, name string, find func(*trail.Trail, context.Context, string) (*trail.Run, error)) (*trail.Trail, trail.ID, error) {
	runs, err := app.Trail()
	if err != nil {
		return nil, "", err
	}
	run, err := find(runs, c.Context, name)
	if err != nil {
		return nil, "", err
	}
	return runs, run.ID, nil
}
