package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

func (c *call) diff(ctx context.Context) (string, error) {
	e, err := c.app.Engine()
	if err != nil {
		return "", err
	}
	request := app.DiffRequest{Run: c.args.ID}
	if c.args.Step != "" {
		request.Step = &c.args.Step
	}
	if request.Paths, err = c.paths(); err != nil {
		return "", err
	}
	diff, err := c.app.Diff(ctx, request)
	if err != nil {
		return "", err
	}
	command := "git baton diff " + string(diff.Run)
	if diff.Step != "" {
		command += " --step " + string(diff.Step)
	}
	var patch strings.Builder
	err = diff.Repo.Patch(ctx, &patch, diff.Before, diff.After)
	text := warningLines(diff.Notes) + cut(e.Models.Mask(patch.String()), longestText, command)
	return cmp.Or(text, "No code or memory changed."), err
}

// paths returns the call's from the root. They may be absolute, as hosts tell their models where they are.
func (c *call) paths() (paths []string, err error) {
	repo, err := c.app.Repo()
	if err != nil {
		return nil, err
	}
	for _, given := range c.args.Paths {
		name := given
		if filepath.IsAbs(name) {
			name, _ = filepath.Rel(repo.Dir, disk.Resolve(name)) // both are absolute
		}
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("paths: %q is not a path in the repository", given)
		}
		paths = append(paths, name)
	}
	return paths, nil
}

// try runs a command as an sh step's would be run, so a call gains no rights by it.
func (c *call) try(ctx context.Context) (string, error) {
	if strings.TrimSpace(c.args.Command) == "" {
		return "", errors.New("try needs command: what to run in the result. For a shell, the user has `git baton try`")
	}
	var output runOutput
	request := app.TryRequest{Run: c.args.ID, Step: c.args.Step, Script: c.args.Command}
	request.Warn = func(text string) { output.warnings = append(output.warnings, text) }
	tried, err := c.app.Try(ctx, request, c.frontend(&output))
	if err != nil {
		return "", theirsToApprove(err, "try "+cmp.Or(c.args.ID, "last"))
	}
	text := fmt.Sprintf("%s\nExit code %d in run %s\n", strings.TrimRight(tried.Output, "\n"), tried.ExitCode, tried.Run)
	if tried.Patch != "" {
		text += "The files that it changed are not part of the run. To change the run, use action continue.\n"
	}
	return text + warningLines(output.warnings), nil
}

func (c *call) land(ctx context.Context) (string, error) {
	args := c.args
	request := app.LandRequest{
		Run: args.ID, Step: args.Step, Message: args.Message, Force: args.Force, Resolve: args.Resolve, Confirm: c.confirmLanding,
		Split: max(args.Split, 0),
	}
	// Some models fill in every argument, so false does not overrule land.squash.
	if args.Squash {
		request.Squash = new(true)
	}
	if args.Resolve {
		request.Amendment = c.amendment()
	}
	var err error
	if request.Paths, err = c.paths(); err != nil {
		return "", err
	}
	var output runOutput
	id, landed, err := c.app.Land(ctx, request, c.frontend(&output))
	if refusal, ok := errors.AsType[*trail.Refusal](err); ok && strings.Contains(refusal.Remedy, "--resolve") && !args.Resolve {
		err = fmt.Errorf("%w\nIn a call, --resolve is \"resolve\": true", err)
	} else if ok && strings.Contains(refusal.Remedy, "--force") {
		err = fmt.Errorf("%w\nIf the user wants it landed as it is, and only then, add \"force\": true", err)
	}
	text, err := c.describeLanding(id, landed, output.hooks.String(), theirsToApprove(err, "land "+string(id)))
	return text + warningLines(output.warnings), err
}

// confirmLanding lets force through only by a person's word.
func (c *call) confirmLanding(run *trail.Run, changes []gitops.FileStat) error {
	s := c.supervisor
	if s.Confirm != nil {
		if err := s.Confirm(run, changes); err != nil {
			return err
		}
	}
	if !c.args.Force {
		return nil
	}
	// Some models fill in every argument. Another member of a pick has a verdict of its own.
	if judgement, err := run.Verdict(); err != nil || !judgement.Blocks && c.args.Step == "" {
		return err
	}
	if s.ConfirmForce == nil {
		c.details.NeedsForce = run.ID
		return fmt.Errorf("nothing changed: force is the user's alone to use, with `git baton land %s --force` in their own terminal", run.ID.Short())
	}
	return s.ConfirmForce(run)
}

// confirmDrop returns the run to drop, once the user has agreed to that very one.
func (c *call) confirmDrop(ctx context.Context) (string, error) {
	confirm := c.supervisor.ConfirmDrop
	if confirm == nil {
		return c.args.ID, nil
	}
	e, err := c.app.Engine()
	if err != nil {
		return "", err
	}
	run, err := e.Runs.FindOwn(ctx, c.args.ID)
	if err != nil {
		return "", err
	}
	return string(run.ID), confirm(run)
}

// drop never forces, so no call loses what another run or a landing needs.
func (c *call) drop(ctx context.Context) (string, error) {
	if c.args.ID == "" {
		return "", errors.New("drop needs id: the run to discard")
	}
	name, err := c.confirmDrop(ctx)
	if err != nil {
		return "", err
	}
	var warnings []string
	dropped, err := c.app.Drop(ctx, name, false, func(text string) { warnings = append(warnings, text) })
	if err != nil {
		return "", err
	}
	c.details.dropped = dropped.ID
	list := []string{fmt.Sprintf("Dropped %s. The user can bring it back with `git update-ref` and:", dropped.ID)}
	for _, ref := range slices.Sorted(maps.Keys(dropped.Refs)) {
		list = append(list, fmt.Sprintf("%s %s", ref, dropped.Refs[ref]))
	}
	return lines(shorten(list)) + warningLines(warnings), nil
}
