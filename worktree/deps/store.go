// Package deps gives a step the dependency folders of the user's checkout, such
// as node_modules, together with what earlier steps of its run changed in them.
//
// [Store.Provide] lays the folders out, as overlays or as copies. [Store.Seal]
// turns what the step changed into a layer, which never changes again, and
// leaves nothing behind in the worktree. The originals are only ever read.
package deps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Store holds the layers of one run, and of those that go on from it. Its folder has
//
//	owners/<owner>         a record
//	owners/<run>/<owner>   one of a later run's
//	<layer>/               a layer
//	squashed/<key>/        several layers of one folder, made into one
//
// Different owners may use it at once.
type Store struct {
	dir      string
	run      string // whose records these are; "" for the first run's
	checkout *gitops.Checkout
	keep     []string
	// ignored lists what the checkout never commits, when a step first needs it.
	ignored func() ([]string, error)
}

// Open returns the store in dir, and does no I/O. The gitignore patterns in keep
// name further dependency folders, or with "!" take usual ones out.
func Open(dir string, checkout *gitops.Checkout, keep []string) *Store {
	ignored := sync.OnceValues(func() ([]string, error) {
		// All steps share the answer, so the end of one must not cancel it.
		return uncommitted(context.Background(), checkout.OwnIndex())
	})
	return &Store{dir: dir, checkout: checkout, keep: keep, ignored: ignored}
}

// For returns the store as a later run sees it: with the same layers, and owners
// of its own. With "" it is the first run's again.
func (s *Store) For(run string) *Store {
	view := *s
	view.run = run
	return &view
}

// Join lists the run among Runs, if the store holds anything.
func (s *Store) Join() error {
	if !disk.IsDir(s.dir) {
		return nil
	}
	return os.MkdirAll(filepath.Join(s.dir, "owners", s.run), 0o700)
}

// Runs lists the later runs that use the store.
func (s *Store) Runs() (runs []string) {
	owners, _ := os.ReadDir(filepath.Join(s.dir, "owners")) // there may be none yet
	for _, owner := range owners {
		if owner.IsDir() {
			runs = append(runs, owner.Name())
		}
	}
	return runs
}

// record is what an owner, usually a step, has added to the layers it began with.
type record struct {
	Layers []string // oldest first
	Open   string   // the layer that is being written
	// Spans say who has written in the open layer, and Patched what sealing it takes back.
	Spans   spans    `json:",omitzero"`
	Patched []string `json:",omitzero"`
}

func (s *Store) recordFile(owner string) string {
	return filepath.Join(s.dir, "owners", s.run, url.PathEscape(owner)+".json")
}

func (s *Store) record(owner string) (record, error) {
	var r record
	err := readJSON(s.recordFile(owner), &r)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	return r, err
}

func (s *Store) update(owner string, change func(*record)) error {
	r, err := s.record(owner)
	if err != nil {
		return err
	}
	change(&r)
	return writeJSON(s.recordFile(owner), r)
}

// Layers returns the layers that owner has sealed or adopted, oldest first.
func (s *Store) Layers(owner string) ([]string, error) {
	r, err := s.record(owner)
	return r.Layers, err
}

// Adopt adds others' layers to those of owner.
func (s *Store) Adopt(owner string, layers []string) error {
	if len(layers) == 0 {
		return nil
	}
	return s.update(owner, func(r *record) {
		for _, name := range layers {
			if !slices.Contains(r.Layers, name) {
				r.Layers = append(r.Layers, name)
			}
		}
	})
}

// Mark gives owner an empty layer with a name of the caller's choice, by which
// all that descend from it can tell that something has been done.
func (s *Store) Mark(owner, name string) error {
	l := &layer{Name: name, dir: filepath.Join(s.dir, name)}
	if err := l.save(sealedFile); err != nil {
		return err
	}
	return s.Adopt(owner, []string{name})
}

// Forget leaves owner with no layers.
func (s *Store) Forget(owner string) error {
	return os.RemoveAll(s.recordFile(owner))
}

// Remove deletes all the store's layers.
func (s *Store) Remove() error {
	if err := disk.RemoveAll(s.dir); err != nil {
		return fmt.Errorf("remove the run's dependency folders: %w", err)
	}
	return nil
}

func readJSON[T any](file string, value *T) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("read %s: %w", file, err)
	}
	return nil
}

// writeJSON replaces a file so that a kill leaves the old one or the new.
func writeJSON[T any](file string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
