package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

func resumeCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "resume", ArgsUsage: "[RUN [TEXT]]", Usage: "go on with a run that failed, paused or was stopped",
		Flags: slices.Concat(driveFlags(), []cli.Flag{withFlag(), &cli.StringFlag{Name: "step", Usage: "give TEXT only to `STEP`"}}, missingFlags(), spreadFlags()),
		Description: example("No finished step runs again. An unfinished one goes on from its files and, in the\n"+
			"clone where it ran, from its conversation; TEXT corrects it. A step that waits for\napproval is approved. A run that is spread takes in what its shards have pushed.",
			"git baton resume last --max-cost 20", "git baton resume last --wait"),
		Action: env.action(0, anyNumber, func(c *cli.Context, env *Env, args []string) error {
			with, err := readWith(c, env)
			if err != nil {
				return err
			}
			request := app.ResumeRequest{Step: c.String("step"), With: with}
			if len(args) > 0 {
				request.Run, request.Message = args[0], strings.Join(args[1:], " ")
			}
			return resume(c, env, request)
		}),
	}
}

func replyCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "reply", ArgsUsage: "RUN TEXT", Usage: "answer a step's question, and go on with its run",
		Flags:       append(driveFlags(), &cli.StringFlag{Name: "step", Usage: "answer `STEP`, where several ask"}),
		Description: example("The question and the answer go into the step's commit.", "git baton reply last 'Keep the old endpoint.'"),
		Action: env.action(2, anyNumber, func(c *cli.Context, env *Env, args []string) error {
			return resume(c, env, app.ResumeRequest{Run: args[0], Reply: true, Step: c.String("step"), Message: strings.Join(args[1:], " ")})
		}),
	}
}

func resume(c *cli.Context, env *Env, request app.ResumeRequest) error {
	amendment, err := amendmentOf(c)
	if err != nil {
		return err
	}
	request.Amendment, request.Mode = amendment, readMode(c)
	if request.Mode.Missing, err = readMissing(c); err != nil {
		return err
	}
	result, err := env.App.Resume(c.Context, request, frontend(c, env))
	return printResult(c, env, result, err)
}

func stopCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "stop", ArgsUsage: "[RUN]", Usage: "stop a run, keeping its work", Flags: []cli.Flag{jsonFlag()},
		Description: example("It returns once the work under way is committed. `git baton resume` goes on from there.", "git baton stop last"),
		Action: env.action(0, 1, func(c *cli.Context, env *Env, args []string) error {
			state, err := env.App.Stop(c.Context, cmp.Or(args...))
			if err != nil {
				return withStatus(c, env, state.Summary.ID, err)
			}
			return printStatus(c, env, state)
		}),
	}
}

func steerCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "steer", ArgsUsage: "RUN TEXT", Usage: "tell a running agent something at its next turn",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "step", Usage: "tell only `STEP`"}, jsonFlag()},
		Description: example("Every running agent is told; between steps, the next one.", "git baton steer last 'Leave the migrations alone.'"),
		Action: env.action(2, anyNumber, func(c *cli.Context, env *Env, args []string) error {
			id, err := env.App.Steer(c.Context, app.SteerRequest{Run: args[0], Step: c.String("step"), Message: strings.Join(args[1:], " ")})
			if err == nil {
				env.UI.Err.Printf("Sent to %s.\n", id)
			}
			return withStatus(c, env, id, err)
		}),
	}
}

// withStatus returns outcome after printing the run, if one was found and --json
// asks for it: a script that is refused can then tell a finished run from a running one.
func withStatus(c *cli.Context, env *Env, id trail.ID, outcome error) error {
	if id == "" || !c.Bool("json") {
		return outcome
	}
	state, err := env.App.Status(c.Context, app.StatusRequest{Run: string(id)})
	return cmp.Or(outcome, conclude(c, env, state.Summary, err, nil))
}
