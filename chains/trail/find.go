package trail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Heads lists the runs that have a ref, newest first, without reading them.
func (t *Trail) Heads(ctx context.Context) ([]Head, error) {
	refs, err := t.Repo.Refs(ctx, RunRefs, StepRefs)
	if err != nil {
		return nil, fmt.Errorf("list runs: %w", err)
	}
	return HeadsOf(refs), nil
}

func (t *Trail) head(ctx context.Context, id ID) (Head, error) {
	steps := string(t.StepRef(id, ""))
	refs, err := t.Repo.Refs(ctx, string(id.Ref()), steps)
	if err != nil {
		return Head{}, fmt.Errorf("list the refs of run %s: %w", id, err)
	}
	head := Head{ID: id, Kept: map[chains.StepID]gitops.Hash{}}
	for _, ref := range refs {
		if step, ok := strings.CutPrefix(string(ref.Ref), steps); ok {
			head.Kept[chains.StepID(step)] = ref.Hash
		} else if ref.Ref == id.Ref() {
			head.Tip = ref.Hash
		}
	}
	if head.Tip.IsZero() {
		return Head{}, fmt.Errorf("run %s: %w", id, gitops.ErrNotFound)
	}
	return head, nil
}

// HeadsOf groups refs by run, newest first. It passes over those of no run.
func HeadsOf(refs []gitops.Pointer) []Head {
	var heads []Head
	kept := map[ID]map[chains.StepID]gitops.Hash{}
	for _, ref := range refs {
		if id, ok := strings.CutPrefix(string(ref.Ref), RunRefs); ok && ID(id).Valid() {
			heads = append(heads, Head{ID: ID(id), Tip: ref.Hash})
		} else if id, step, ok := strings.Cut(strings.TrimPrefix(string(ref.Ref), StepRefs), "/"); ok {
			if kept[ID(id)] == nil {
				kept[ID(id)] = map[chains.StepID]gitops.Hash{}
			}
			kept[ID(id)][chains.StepID(step)] = ref.Hash
		}
	}
	for i := range heads {
		heads[i].Kept = kept[heads[i].ID]
	}
	SortHeads(heads)
	return heads
}

// SortHeads puts the newest run first.
func SortHeads(heads []Head) {
	slices.SortFunc(heads, func(a, b Head) int { return b.ID.Compare(a.ID) })
}

// ErrNoRun means that no run goes by a name.
var ErrNoRun = errors.New("no run")

// Find loads the run that name stands for: its id, a unique prefix or suffix
// of that, or "last". Landed history is searched if no ref matches.
func (t *Trail) Find(ctx context.Context, name string) (*Run, error) {
	head, err := t.FindHead(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.Load(head)
}

// FindOwn is Find for a command that changes something: "last", or no name, is
// the newest run that this clone started or resumed, never a fetched one.
func (t *Trail) FindOwn(ctx context.Context, name string) (*Run, error) {
	return t.findOwn(ctx, name, lastRule{})
}

// FindLandable is FindOwn, except that "last" also passes over reviews.
func (t *Trail) FindLandable(ctx context.Context, name string) (*Run, error) {
	run, err := t.findOwn(ctx, name, lastRule{noReviews: true})
	if errors.Is(err, errNoRunsYet) {
		return nil, errors.New("this repository has no run to land; start one with `git baton run worker \"a task\"`")
	}
	return run, err
}

// NameToInspect resolves "last", or no name, for a command that shows work before it
// lands: to the run that FindLandable finds, and if there is none to the newest.
func (t *Trail) NameToInspect(ctx context.Context, name string) (string, error) {
	if name != "" && name != "last" {
		return name, nil
	}
	run, err := t.findOwn(ctx, name, lastRule{noReviews: true})
	if errors.Is(err, errNoRunsYet) || errors.Is(err, errOnlyFetched) {
		return "last", nil
	} else if err != nil {
		return "", err
	}
	return string(run.ID), nil
}

// FindResumable is FindOwn, except that in a clone with no run of its own
// "last" may be one that the same user started elsewhere.
func (t *Trail) FindResumable(ctx context.Context, name string) (*Run, error) {
	return t.findOwn(ctx, name, lastRule{fetchedByUser: true})
}

// FindParent is FindResumable for a run to go on from, so "last" passes over reviews.
func (t *Trail) FindParent(ctx context.Context, name string) (*Run, error) {
	return t.findOwn(ctx, name, lastRule{noReviews: true, fetchedByUser: true})
}

// lastRule says which runs "last" may stand for.
type lastRule struct{ noReviews, fetchedByUser bool }

func (t *Trail) findOwn(ctx context.Context, name string, rule lastRule) (*Run, error) {
	if name != "" && name != "last" {
		return t.Find(ctx, name)
	}
	heads, err := t.Heads(ctx)
	if err != nil {
		return nil, err
	}
	wanted := func(run *Run) bool { return !rule.noReviews || !run.Options.Review }
	var fetched []Head
	for _, head := range heads {
		if !t.IsOwn(head.ID) {
			fetched = append(fetched, head)
		} else if run, err := t.Load(head); err != nil || wanted(run) {
			return run, err
		}
	}
	for _, head := range fetched {
		run, err := t.Load(head)
		if err != nil || !wanted(run) {
			continue
		}
		if rule.fetchedByUser && run.Start.Author.Email == t.Repo.User().Email {
			return run, nil
		}
		return nil, fmt.Errorf("%w; to take one, name it: the newest is %s, by %s", errOnlyFetched, run.ID, run.Start.Author.Name)
	}
	return nil, errNoRunsYet
}

var errOnlyFetched = errors.New("this clone has only runs that were made elsewhere")

var errNoRunsYet = fmt.Errorf("this repository has %ws yet; start one with `git baton run scout \"map the code\"`", ErrNoRun)

// FindHead is Find without loading the run.
func (t *Trail) FindHead(ctx context.Context, name string) (Head, error) {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "baton/")
	// A whole id needs no list of every run.
	if id := ID(name); id.Valid() {
		if head, err := t.head(ctx, id); !errors.Is(err, gitops.ErrNotFound) {
			return head, err
		}
	}
	heads, err := t.Heads(ctx)
	if err != nil {
		return Head{}, err
	}
	if head, err := Choose(heads, name); !errors.Is(err, ErrNoRun) {
		return head, err
	}
	landed, err := t.Landings(ctx)
	if err != nil {
		return Head{}, err
	}
	return Choose(WithLanded(heads, landed), name)
}

// Choose returns the one among heads, newest first, that name stands for.
func Choose(heads []Head, name string) (Head, error) {
	if len(heads) == 0 {
		return Head{}, errNoRunsYet
	}
	if name == "last" {
		return heads[0], nil
	}
	var matches []string
	var found Head
	for _, head := range heads {
		if id := string(head.ID); id == name {
			return head, nil
		} else if name != "" && (strings.HasPrefix(id, name) || strings.HasSuffix(id, name)) {
			matches, found = append(matches, id), head
		}
	}
	switch len(matches) {
	case 0:
		return Head{}, fmt.Errorf("%w matches %q; the newest are %s, and `git baton log` lists them all", ErrNoRun, name, newestOf(heads))
	case 1:
		return found, nil
	}
	return Head{}, fmt.Errorf("%q matches %d runs, such as %s and %s; give more of the id", name, len(matches), matches[0], matches[1])
}

func newestOf(heads []Head) string {
	const most = 3
	var ids []string
	for _, head := range heads[:min(len(heads), most)] {
		ids = append(ids, string(head.ID))
	}
	return strings.Join(ids, ", ")
}
