package step

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/tools"
	"gitbaton/chains/list"
	"gitbaton/gitops"
)

const (
	// setUpMark starts the name of the layer that says on which inputs setup has run.
	setUpMark = "setup-"
	// setUpSuffix names the local file that holds what setup changed for a step,
	// for whoever commits the step after a kill.
	setUpSuffix = ".setup"
)

// setUp runs the project's setup command, unless the step's layers hold its
// result for the same inputs. It comes before the first request, so a failure is free.
func (w *workspace) setUp(ctx context.Context, config tools.Config) error {
	settings := w.runner.Settings.Worktree
	inputs := []string{settings.Setup}
	for _, name := range settings.SetupInputs {
		entry, err := w.runner.Run.Repo.Lookup(w.files.start, path.Clean(name))
		if err != nil {
			return fmt.Errorf("read the setup input %s: %w", name, err)
		}
		inputs = append(inputs, name, entry.Hash.String())
	}
	mark := setUpMark + digest(inputs)
	layers, err := w.startingLayers()
	if err != nil || strings.HasPrefix(lastSetUpMark(layers), mark) {
		return err
	}
	// Steps that start from the same layers, as a group's do, wait for the first and share its result.
	mark += "-" + digest(layers)
	once, _ := w.runner.setups.LoadOrStore(mark, new(sync.Once))
	share := sync.OnceValue(func() error { return w.shareSetUp(ctx, config, mark) })
	once.(*sync.Once).Do(func() { _ = share() }) // the call below returns the error
	return share()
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

// shareSetUp takes the result that is stored under mark. If there is none, it
// runs setup and, if layers hold all that it made, stores those there.
func (w *workspace) shareSetUp(ctx context.Context, config tools.Config, mark string) error {
	store, id := w.runner.layers, string(w.files.id)
	shared, err := store.Layers(mark)
	if err != nil || len(shared) > 0 {
		return errors.Join(err, store.Adopt(id, shared))
	}
	before, err := store.Layers(id)
	if err != nil {
		return err
	}
	whole, err := w.runSetUp(ctx, config)
	if err != nil || !whole {
		return err
	}
	if err := store.Mark(id, mark); err != nil {
		return err
	}
	after, err := store.Layers(id)
	if err != nil {
		return err
	}
	return store.Adopt(mark, after[len(before):])
}

// runSetUp runs the command, and reports whether its layer holds all that it made.
func (w *workspace) runSetUp(ctx context.Context, config tools.Config) (whole bool, err error) {
	setup, files := w.runner.Settings.Worktree.Setup, w.files
	w.doing("setup: " + setup)
	if err := files.readyToWrite(ctx); err != nil {
		return false, err
	}
	known, err := files.lease.Index().IgnoredPaths(ctx)
	if err != nil {
		return false, err
	}
	atRoot := tools.Open(config)
	result, err := atRoot.Shell(ctx, setup, 0)
	if err := errors.Join(err, atRoot.Close()); err != nil {
		return false, err
	}
	if result.ExitCode != 0 {
		return false, commandFailure("the setup command", setup, result)
	}
	// The capture is not redacted, since withoutSetUp compares it with the files as they lie there.
	captured, err := sealLease(ctx, files.layers, files.id, files.lease)
	if err == nil {
		err = files.lease.NoteGiven(ctx)
	}
	if err == nil {
		files.setUp, err = files.run.Repo.Changes(files.start, captured.Tree)
	}
	if err != nil {
		return false, fmt.Errorf("store what setup made: %w", err)
	}
	if len(files.setUp) > 0 {
		w.runner.Report.Warn("setup runs before every step, since it changes %s, which git does not ignore", list.Brief(list.Paths(files.setUp)))
		return false, writeLocal(files.run.LocalFile(files.id, setUpSuffix), files.setUp)
	}
	ignored, err := files.lease.Index().IgnoredPaths(ctx)
	made := slices.DeleteFunc(ignored, func(name string) bool {
		// Python makes its caches again whenever it needs them.
		return slices.Contains(known, name) || strings.Contains("/"+name, "/__pycache__/")
	})
	if len(made) > 0 {
		w.runner.Report.Warn("setup runs before every step, since it makes %s; add that to keep under [worktree] in baton.toml", list.Brief(made))
	}
	return len(made) == 0, err
}

// withoutSetUp takes back each of setup's changes that the step left as it was.
func withoutSetUp(repo *gitops.Repo, setUp []gitops.Change, tree gitops.Hash) (gitops.Hash, error) {
	if len(setUp) == 0 {
		return tree, nil
	}
	edits := gitops.Edits{}
	for _, change := range setUp {
		if now, err := repo.Lookup(tree, change.Path); err != nil {
			return tree, err
		} else if now == change.New {
			edits[change.Path] = change.Old
		}
	}
	return repo.EditTree(tree, edits)
}
