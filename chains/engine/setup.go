package engine

import (
	"gitbaton/chains/list"

	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// setUpMark starts the name of the layer that says on which inputs setup has run.
const setUpMark = "setup-"

// setUp runs the project's setup command, unless the step's layers hold its
// result for the same inputs. It comes before the first request, so a failure is free.
func (t *attempt) setUp(ctx context.Context, config tools.Config) error {
	inputs, err := t.setUpInputs()
	if err != nil {
		return err
	}
	layers, err := t.startingLayers()
	if err != nil {
		return err
	}
	if strings.HasPrefix(lastSetUpMark(layers), setUpMark+inputs) {
		return nil
	}
	// Steps that start from the same layers, as a group's do, share one result.
	mark := setUpMark + inputs + "-" + digest(layers)
	ran := false
	t.layers.setUpOnce(mark).Do(func() {
		ran = true
		err = t.shareSetUp(ctx, config, mark)
	})
	if ran {
		return err
	}
	return t.shareSetUp(ctx, config, mark)
}

func (t *attempt) setUpInputs() (string, error) {
	inputs := []string{t.Settings.Worktree.Setup}
	for _, name := range t.Settings.Worktree.SetupInputs {
		entry, err := t.Repo.Lookup(t.files.start, path.Clean(name))
		if err != nil {
			return "", err
		}
		inputs = append(inputs, name, entry.Hash.String())
	}
	return digest(inputs), nil
}

func digest(texts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return fmt.Sprintf("%x", sum[:8])
}

func lastSetUpMark(layers []string) string {
	for _, name := range slices.Backward(layers) {
		if strings.HasPrefix(name, setUpMark) {
			return name
		}
	}
	return ""
}

func (l *runLayers) setUpOnce(mark string) *sync.Once {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.setups[mark] == nil {
		l.setups[mark] = &sync.Once{}
	}
	return l.setups[mark]
}

// shareSetUp takes the result that is stored under mark. If there is none, it
// runs setup and, if layers hold all that it made, stores those there.
func (t *attempt) shareSetUp(ctx context.Context, config tools.Config, mark string) error {
	store := t.layers.store
	shared, err := store.Layers(mark)
	if err != nil || len(shared) > 0 {
		return errors.Join(err, store.Adopt(string(t.id()), shared))
	}
	before, err := store.Layers(string(t.id()))
	if err != nil {
		return err
	}
	whole, err := t.runSetUp(ctx, config)
	if err != nil || !whole {
		return err
	}
	if err := store.Mark(string(t.id()), mark); err != nil {
		return err
	}
	after, err := store.Layers(string(t.id()))
	if err != nil {
		return err
	}
	return store.Adopt(mark, after[len(before):])
}

// runSetUp runs the command, and reports whether its layer holds all that it made.
func (t *attempt) runSetUp(ctx context.Context, config tools.Config) (whole bool, err error) {
	setup := t.Settings.Worktree.Setup
	t.doing("setup: " + setup)
	t.files.loaded = true
	if err := t.ready(ctx); err != nil {
		return false, err
	}
	ignored, err := t.lease.Index().IgnoredPaths(ctx)
	if err != nil {
		return false, err
	}
	workspace := tools.Open(config)
	result, err := workspace.Shell(ctx, setup, 0)
	if err := errors.Join(err, workspace.Close()); err != nil {
		return false, err
	}
	if result.ExitCode != 0 {
		return false, commandFailure("the setup command", setup, result)
	}
	captured, err := t.captureAndSeal(ctx, t.Trail.ID, t.id(), t.lease)
	if err != nil {
		return false, err
	}
	if err := t.lease.NoteGiven(ctx); err != nil {
		return false, err
	}
	if t.files.setUp, err = t.Repo.Changes(t.files.start, captured.Tree); err != nil {
		return false, err
	}
	if len(t.files.setUp) > 0 {
		t.board.warn("setup runs before every step, since it changes %s, which git does not ignore", list.Brief(list.Paths(t.files.setUp)))
		text, _ := json.Marshal(t.files.setUp) // paths and hashes cannot fail
		return false, trail.ReplaceLocal(t.Trail.LocalFile(t.id(), setUpSuffix), text)
	}
	made, err := t.ignoredBesides(ctx, ignored)
	if len(made) > 0 {
		t.board.warn("setup runs before every step, since it makes %s; add that to keep under [worktree] in baton.toml", list.Brief(made))
	}
	return len(made) == 0, err
}

// ignoredBesides lists the worktree's ignored paths that are not among known.
func (t *attempt) ignoredBesides(ctx context.Context, known []string) ([]string, error) {
	ignored, err := t.lease.Index().IgnoredPaths(ctx)
	return slices.DeleteFunc(ignored, func(name string) bool {
		// Python makes its caches again whenever it needs them.
		return slices.Contains(known, name) || strings.Contains("/"+name, "/__pycache__/")
	}), err
}

// setUpSuffix names the local file that holds what setup changed for a step,
// for whoever commits the step after a kill.
const setUpSuffix = ".setup"

func savedSetUp(run *trail.Run, step chains.StepID) (changes []gitops.Change) {
	text, _ := os.ReadFile(run.LocalFile(step, setUpSuffix)) // most setups change nothing
	_ = json.Unmarshal(text, &changes)
	return changes
}

// withoutSetUp takes back each of setup's changes that the step left as it was.
func (e *Engine) withoutSetUp(setUp []gitops.Change, tree gitops.Hash) (gitops.Hash, error) {
	if len(setUp) == 0 {
		return tree, nil
	}
	edits := gitops.Edits{}
	for _, change := range setUp {
		if now, err := e.Repo.Lookup(tree, change.Path); err != nil {
			return tree, err
		} else if now == change.New {
			edits[change.Path] = change.Old
		}
	}
	return e.Repo.EditTree(tree, edits)
}
