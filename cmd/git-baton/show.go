package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

func showCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "print a run, one of its steps, or a handoff", ArgsUsage: "[RUN] [STEP|FILE]",
		Description: example("RUN defaults to last. A step goes by its id, its position or its agent. A file is printed bare.",
			"git baton show last plan.md", "git baton show last 2.1", "git baton show worker --transcript"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "step", Usage: "print FILE as `STEP` left it"},
			switchFlag("transcript", "print the step's conversation, which only the clone that ran it has"),
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: "go on printing the conversation until the step ends", DefaultText: "on a terminal"},
			jsonFlag(),
		},
		Action: withRuns(env, 0, 2, showRun),
	}
}

func showRun(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	// Alone, a position is a step's, though some run's id may begin or end so.
	if len(words) == 1 && len(words[0]) < 4 && strings.Trim(words[0], "0123456789.") == "" {
		words = []string{"last", words[0]}
	}
	run, details, err := audit.Describe(c.Context, runs, nameOrLast(words))
	var notARun error
	if errors.Is(err, trail.ErrNoRun) && len(words) == 1 {
		notARun, words = err, []string{"last", words[0]}
		run, details, err = audit.Describe(c.Context, runs, nameOrLast(words))
	}
	if err != nil {
		return err
	}
	name := c.String("step")
	if len(words) == 2 {
		name = words[1]
	}
	switch {
	case c.Bool("transcript") || c.Bool("follow"):
		err = showTranscript(c, env, run, details, name)
	case name == "":
		err = conclude(c, env, details, nil, func(a audit.Details) { env.UI.Out.Overview(a, audit.Handoffs(run)) })
	case len(words) == 2:
		err = showPart(c, env, run, details, name)
	default:
		err = showStep(c, env, run, details, name)
	}
	if notARun != nil && errors.Is(err, audit.ErrNoStep) {
		return errors.Join(notARun, err)
	}
	return err
}

// showPart prints a file of the run's folder, or else a step.
func showPart(c *cli.Context, env *Env, run *trail.Run, details audit.Details, name string) error {
	var at audit.StepDetails
	if c.IsSet("step") {
		var err error
		if at, err = details.Pick(c.String("step")); err != nil {
			return err
		}
	}
	file, err := audit.File(run, name, at.ID)
	switch {
	case errors.Is(err, gitops.ErrNotFound) && at.ID != "":
		return fmt.Errorf("there was no %s when step %s ended; `git baton log %s %s` says who wrote it", name, at.ID, run.ID.Short(), name)
	case errors.Is(err, gitops.ErrNotFound):
		stepErr := showStep(c, env, run, details, name)
		if errors.Is(stepErr, audit.ErrNoStep) {
			return errors.Join(err, stepErr)
		}
		return stepErr
	case err != nil:
		return err
	case c.Bool("json"):
		return env.UI.Out.JSON(file)
	}
	return env.UI.Out.Content(file.Text)
}

func showStep(c *cli.Context, env *Env, run *trail.Run, details audit.Details, name string) error {
	run, step, err := audit.FindStep(c.Context, run, details, name)
	if err != nil {
		return err
	}
	texts, err := audit.Texts(run, step.ID)
	type shown struct {
		Run trail.ID `json:"run"`
		audit.StepDetails
		audit.StepTexts
	}
	return conclude(c, env, shown{run.ID, step, texts}, err, func(shown) { env.UI.Out.Step(run.ID, step, texts) })
}
