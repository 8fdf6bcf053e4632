package engine

import (
	"gitbaton/chains/list"

	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// diffLimit is the most of a diff that {diff} holds.
const diffLimit = 64 << 20

// variables returns the step's variables. Those that cost git work are
// computed only if the step places them.
func (t *attempt) variables(ctx context.Context) (chains.Lookup, error) {
	values := map[string]string{}
	lookup := func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
	if t.flow == nil {
		return lookup, nil
	}
	templates := append([]string{t.step.Task, t.step.Sh, t.step.Label}, t.step.Verify...)
	for _, name := range chains.Variables(strings.Join(templates, "\n")) {
		value, known, err := t.variable(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("{%s}: %w", name, err)
		}
		if known {
			values[name] = value
		}
	}
	if t.item != nil {
		return t.item.Lookup(t.itemName, lookup), nil
	}
	return lookup, nil
}

func (t *attempt) variable(ctx context.Context, name string) (value string, known bool, err error) {
	run := t.Trail
	if slices.Contains(run.Inputs, name) {
		text, err := t.Repo.ReadFile(run.Start.Tree, run.ID.InputFile(name))
		return string(text), true, err
	}
	if as, ok := strings.CutPrefix(name, "outputs."); ok {
		return t.textOf(t.flow.outputs[as]), true, nil
	}
	switch name {
	case "task":
		value = run.Task
	case "previous":
		value = t.textOf(t.flow.previous)
	case "chain_dir":
		value = t.fromCwd(run.ID.Dir())
	case "branch":
		value = cmp.Or(run.Branch, run.Base)
	case "base":
		value = run.Since
	case "diff":
		value, err = t.diff(ctx)
	case "changed_files":
		value, err = t.changedFiles()
	default:
		return "", false, nil
	}
	return value, true, err
}

// textOf returns an output with its pointers leading from the step's folder.
func (t *attempt) textOf(out output) string {
	dir := t.Trail.ID.Dir()
	return strings.ReplaceAll(out.text, pointerWords+dir, pointerWords+t.fromCwd(dir))
}

// underWork returns the trees of the change under work: from the merge base to
// what the step is given, so that a later step sees earlier steps' work too.
func (t *attempt) underWork() (from, to gitops.Hash, err error) {
	since, err := t.Repo.ReadCommit(gitops.ParseHash(t.Trail.Since))
	if err == nil {
		to, err = t.Trail.Code(t.given())
	}
	return since.Tree, to, err
}

func (t *attempt) changedFiles() (string, error) {
	from, to, err := t.underWork()
	if err != nil {
		return "", err
	}
	changes, err := t.Repo.Changes(from, to)
	return strings.Join(list.Paths(changes), "\n"), err
}

func (t *attempt) diff(ctx context.Context) (string, error) {
	from, to, err := t.underWork()
	if err != nil {
		return "", err
	}
	t.diffsMu.Lock()
	defer t.diffsMu.Unlock()
	if diff, ok := t.diffs[to]; ok {
		return diff, nil
	}
	var patch limitedText
	if err := t.Repo.Patch(ctx, &patch, from, to); patch.full {
		return "", errDiffTooLarge
	} else if err != nil {
		return "", err
	}
	clear(t.diffs) // the members of one group share a diff; later steps have another
	t.diffs[to] = patch.String()
	return t.diffs[to], nil
}

var errDiffTooLarge = errors.New("the diff is larger than the limit of 64 MiB; use {changed_files}")

type limitedText struct {
	strings.Builder
	full bool
}

func (l *limitedText) Write(p []byte) (int, error) {
	if l.full = l.full || l.Len()+len(p) > diffLimit; l.full {
		return 0, errDiffTooLarge
	}
	return l.Builder.Write(p)
}
