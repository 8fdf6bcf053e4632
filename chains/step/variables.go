package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Outputs is what the entries before a step have produced.
type Outputs struct {
	Previous Output
	Named    map[string]Output
}

// Output is what an entry produced.
type Output struct {
	// Text is what {previous} and {outputs.x} give: for file-only, a pointer.
	Text string
	// Values are what conditions and fan-outs read: one for each member.
	Values []string
	// File is where the whole text lies, from the repository's root.
	File string
	// Names are those under which Outputs.Named holds the same answers.
	Names []string
	// From are the steps that gave it, one for each of Values.
	From []trail.Step
}

// pointerWords stand before the path in a file-only output.
const pointerWords = " left its output in "

// OutputOf reads a finished step's output.
func (r *Runner) OutputOf(step *chains.Step, done trail.Step) (Output, error) {
	text, err := r.Run.StepText(done, trail.OutputFile)
	out := Output{Text: text, Values: []string{text}, File: r.Run.ID.StepFile(done.ID, trail.OutputFile), Names: []string{step.As}}
	out.From = []trail.Step{done}
	if step.OutputMode == chains.FileOnly {
		name := r.handoffOf(step)
		if slices.ContainsFunc(done.Wrote, func(h trail.Handoff) bool { return h.Name == name }) && r.hasOneWriter(name) {
			out.File = r.Run.ID.Dir() + "/" + name
		}
		out.Text = fmt.Sprintf("%s%s%s (%d bytes).", done.ID, pointerWords, out.File, len(text))
	}
	return out, err
}

// hasOneWriter reports whether a handoff is sure to stay one step's output.
func (r *Runner) hasOneWriter(handoff string) bool {
	writers := slices.DeleteFunc(r.Run.Chain.Slots(), func(slot chains.Slot) bool { return r.handoffOf(slot.Step) != handoff })
	return len(writers) == 1 && !writers[0].Many
}

// textOf returns an output with its pointers leading from the step's folder.
func (s Spec) textOf(run trail.ID, out Output) string {
	return strings.ReplaceAll(out.Text, pointerWords+run.Dir(), pointerWords+s.fromCwd(run.Dir()))
}

// Scripts returns a step's verify commands with their variables filled in.
func (r *Runner) Scripts(ctx context.Context, spec Spec) (scripts []string, err error) {
	lookup, err := r.variables(ctx, spec)
	if err != nil {
		return nil, err
	}
	for _, command := range spec.Step.Verify {
		script, err := chains.ExpandShell(command, lookup)
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, script)
	}
	return scripts, nil
}

// variables returns the step's variables. Those that cost git work are
// computed only if the step places them.
func (r *Runner) variables(ctx context.Context, spec Spec) (chains.Lookup, error) {
	values, err := r.placedValues(ctx, spec)
	lookup := func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
	if spec.Item != nil {
		return spec.Item.Lookup(spec.FanOut.Item, lookup), err
	}
	return lookup, err
}

func (r *Runner) placedValues(ctx context.Context, spec Spec) (map[string]string, error) {
	if spec.Outputs == nil {
		return spec.Values, nil
	}
	values := map[string]string{}
	templates := append([]string{spec.Step.Task, spec.Step.Sh, spec.Step.Label}, spec.Step.Verify...)
	for _, name := range chains.Variables(strings.Join(templates, "\n")) {
		value, known, err := r.variable(ctx, spec, name)
		if err != nil {
			return nil, fmt.Errorf("{%s}: %w", name, err)
		}
		if known {
			values[name] = value
		}
	}
	return values, nil
}

func (r *Runner) variable(ctx context.Context, spec Spec, name string) (value string, known bool, err error) {
	run := r.Run
	if slices.Contains(run.Inputs, name) {
		text, err := run.Repo.ReadFile(run.Start.Tree, run.ID.InputFile(name))
		return string(text), true, err
	}
	if as, ok := strings.CutPrefix(name, "outputs."); ok {
		return spec.textOf(run.ID, spec.Outputs.Named[as]), true, nil
	}
	switch name {
	case "task":
		value = run.Task
	case "previous":
		value = spec.textOf(run.ID, spec.Outputs.Previous)
	case "chain_dir":
		value = spec.fromCwd(run.ID.Dir())
	case "branch":
		value = cmp.Or(run.Branch, run.Base)
	case "base":
		value = run.Since
	case "diff", "changed_files":
		value, err = r.describeChange(ctx, spec, name == "diff")
	default:
		return "", false, nil
	}
	return value, true, err
}

// describeChange returns the diff or the paths of the change under work: from the merge
// base to what the step is given, so that a later step sees earlier steps' work too.
func (r *Runner) describeChange(ctx context.Context, spec Spec, asDiff bool) (string, error) {
	since, err := r.Run.Repo.ReadCommit(gitops.ParseHash(r.Run.Since))
	if err != nil {
		return "", err
	}
	code, err := r.Run.Code(spec.given())
	if err != nil {
		return "", err
	}
	if asDiff {
		return r.diffs.get(code, func() (string, error) { return limitedDiff(ctx, r.Run.Repo, since.Tree, code) })
	}
	changes, err := r.Run.Repo.Changes(since.Tree, code)
	return strings.Join(list.Paths(changes), "\n"), err
}

func limitedDiff(ctx context.Context, repo *gitops.Repo, from, to gitops.Hash) (string, error) {
	var patch limitedText
	if err := repo.Patch(ctx, &patch, from, to); err != nil || patch.err != nil {
		return "", cmp.Or(patch.err, err)
	}
	return patch.text.String(), nil
}

// diffLimit is the most of a diff that {diff} holds.
const diffLimit = 64 << 20

type limitedText struct {
	text strings.Builder
	err  error
}

func (l *limitedText) Write(p []byte) (int, error) {
	if l.text.Len()+len(p) > diffLimit {
		l.err = errors.New("the diff is larger than the limit of 64 MiB; use {changed_files}")
		return 0, l.err
	}
	return l.text.Write(p)
}
