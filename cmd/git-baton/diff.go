package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

func diffCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "print what a run changed in code and memory", ArgsUsage: "[RUN] [-- PATH...]",
		Description: example("RUN defaults to the one that land takes. It holds the runs that it follows, and a running\n"+
			"step's work so far. The run's folder and your own uncommitted work are left out.",
			"git baton diff last --stat", "git baton diff last --step worker", "git baton diff last -- src '*.md'", "git baton diff last | git apply"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "step", Usage: "only what `STEP` changed, even if it is running, failed or was not picked"},
			switchFlag("own", "only what this run changed, without the runs that it follows"),
			switchFlag("stat", "count the lines instead"), jsonFlag(),
		},
		Action: env.actionWithRest(1, diffRun),
	}
}

func diffRun(c *cli.Context, env *Env, words, paths []string) error {
	paths, err := env.pathsFromRoot(paths)
	if err != nil {
		return err
	}
	request := app.DiffRequest{Run: cmp.Or(words...), Own: c.Bool("own"), Paths: paths}
	if c.IsSet("step") {
		request.Step = new(c.String("step"))
	}
	diff, err := env.App.Diff(c.Context, request)
	if errors.Is(err, trail.ErrNoRun) && len(words) == 1 && disk.Exists(words[0]) {
		return fmt.Errorf("%w\nPaths go after \"--\": git baton diff -- %s", err, words[0])
	} else if err != nil {
		return err
	}
	env.warn(diff.Notes)
	out := env.UI.Out
	if !c.Bool("json") && !c.Bool("stat") && !out.Terminal {
		return diff.Repo.BinaryPatch(c.Context, out, diff.Before, diff.After)
	}
	stats, err := diff.Repo.DiffStat(c.Context, diff.Before, diff.After)
	var patch strings.Builder
	if err == nil && !c.Bool("stat") {
		err = diff.Repo.Patch(c.Context, &patch, diff.Before, diff.After)
	}
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return out.JSON(struct {
			Files []gitops.FileStat `json:"files"`
			Patch string            `json:"patch,omitempty"`
			SoFar chains.StepID     `json:"soFar,omitempty"`
		}{append([]gitops.FileStat{}, stats...), patch.String(), diff.SoFar})
	case len(stats) == 0 && len(paths) > 0: // a note has said so
	case len(stats) == 0:
		env.UI.Err.Printf("No code or memory changed.\n")
	case c.Bool("stat"):
		out.DiffStat(stats, 0)
	default:
		out.Patch(patch.String())
	}
	return nil
}
