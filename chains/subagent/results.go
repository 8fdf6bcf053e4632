package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gitbaton/chains/trail"
)

func (c *call) diff(ctx context.Context) (string, error) {
	e, run, err := c.open(ctx)
	if err != nil {
		return "", err
	}
	whole := "git baton diff " + string(run.ID)
	before, after, err := run.Change()
	if c.Step != "" {
		_, picked, pickErr := c.pick(ctx, run.ID)
		step, committed := run.Step(picked.ID)
		if !committed {
			return "", cmp.Or(pickErr, fmt.Errorf("step %s has no commit yet", picked.ID))
		}
		whole += " --step " + string(step.ID)
		before, after, err = run.StepChange(step)
	}
	var patch strings.Builder
	if err == nil {
		err = c.repo.Patch(ctx, &patch, before, after)
	}
	return cmp.Or(cut(e.Models.Mask(patch.String()), longestText, whole), "No code or memory changed."), err
}

func (c *call) land(ctx context.Context) (string, error) {
	c.details.landing = true
	run, err := c.runs().FindLandable(ctx, c.ID)
	if err != nil {
		return "", err
	}
	// An unfinished run is refused by Land, and is not worth a question.
	if c.Confirm != nil && run.Complete() {
		changes, err := run.DiffStat(ctx)
		if err == nil {
			err = c.Confirm(run, changes)
		}
		if err != nil {
			return "", err
		}
	}
	return c.bring(ctx, run)
}

// bring lands a run, with the user's hooks and signing.
func (c *call) bring(ctx context.Context, run *trail.Run) (string, error) {
	var hooks strings.Builder
	options := trail.LandOptions{Squash: c.Squash, HookOutput: &hooks}
	if c.Action == "land" {
		options.Message = c.Message
	}
	landed, err := run.Land(ctx, options)
	c.details.landing, c.details.landed = true, err == nil
	branch := cmp.Or(landed.Branch, "HEAD")
	switch {
	case err != nil && hooks.Len() > 0:
		return "", errors.Join(err, errors.New(cut(hooks.String(), longestAnswer, "git baton land "+string(run.ID))))
	case err != nil:
		return "", err
	case landed.Method == trail.Already:
		return fmt.Sprintf("Run %s has already landed on %s; nothing changed.\n", run.ID, branch), nil
	case landed.Method == trail.Uncommitted:
		return fmt.Sprintf("Applied %s to the user's files and left it uncommitted: it builds on their uncommitted changes to %s. `git baton undo` takes it back.\n", run.ID, trail.Some(landed.Overlap)), nil
	}
	return fmt.Sprintf("Landed %s on %s (%s, %.7s). `git baton undo` takes it back.\n", run.ID, branch, landed.Method, landed.Commit), nil
}
