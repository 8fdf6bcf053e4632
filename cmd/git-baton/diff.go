package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/cmd/app"
	"gitbaton/gitops"
)

func diffCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "print what a run changed in code and memory", ArgsUsage: "[RUN]",
		Description: example("RUN defaults to last. The run's folder and your own uncommitted work are left out.",
			"git baton diff last --stat", "git baton diff last --step worker", "git baton diff last | git apply"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "step", Usage: "only what `STEP` changed, even if it failed"},
			switchFlag("stat", "count the lines instead"), jsonFlag(),
		},
		Action: env.action(0, 1, diffRun),
	}
}

func diffRun(c *cli.Context, env *Env, words []string) error {
	request := app.DiffRequest{Run: cmp.Or(words...)}
	if c.IsSet("step") {
		request.Step = new(c.String("step"))
	}
	diff, err := env.App.Diff(c.Context, request)
	if err != nil {
		return err
	}
	for _, step := range diff.LeftOut {
		env.UI.Warn(fmt.Sprintf("the run does not hold the work of %s; see it with --step %s", step, step))
	}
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
		}{append([]gitops.FileStat{}, stats...), patch.String()})
	case len(stats) == 0:
		env.UI.Err.Printf("No code or memory changed.\n")
	case c.Bool("stat"):
		out.DiffStat(stats, 0)
	default:
		out.Patch(patch.String())
	}
	return nil
}
