package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// enter registers the slot's worktree, and moves its HEAD to the claim's commit.
func (s *slot) enter(ctx context.Context) error {
	if err := s.checkAlways(); err != nil {
		return err
	}
	// Without its entry in git, the slot may stem from another repository that
	// once lay at the same path. Its files go when its index is found missing.
	if !disk.IsDir(s.git.Dir) || !s.git.Registered() {
		if err := disk.RemoveAll(s.index().File); err != nil {
			return err
		}
	}
	if err := s.moveHead(ctx); err == nil || ctx.Err() != nil || errors.Is(err, errMoved) {
		return err
	}
	// An idle worktree holds no work, so starting over mends any damage.
	if err := errors.Join(s.pool.exclusively(ctx, s.forget), disk.RemoveAll(s.git.Dir), disk.RemoveAll(s.index().File)); err != nil {
		return err
	}
	return s.moveHead(ctx)
}

func (s *slot) moveHead(ctx context.Context) error {
	if err := s.register(ctx); err != nil {
		return err
	}
	if err := s.git.ClearState(); err != nil {
		return err
	}
	if s.Claim.Unlisted {
		return s.pool.repo.Detach(ctx, s.git, s.commit())
	}
	return s.pool.repo.EnterBranch(ctx, s.git, s.Claim.Branch, s.commit())
}

// checkAlways refuses a tree that leaves no room for the Always folders.
func (s *slot) checkAlways() error {
	for _, dir := range s.Claim.Always {
		for parent := dir; parent != "."; parent = path.Dir(parent) {
			entry, err := s.pool.repo.Lookup(s.tree(), parent)
			if err != nil {
				return err
			}
			if entry.IsFile() || entry.Mode == gitops.ModeSymlink {
				return fmt.Errorf("%s is committed as a link or a file, but runs are recorded in %s; make it a folder", parent, dir)
			}
		}
	}
	return nil
}

// prepare gives an entered slot the files that its claim asks for. held is the
// tree that it had before, or "".
func (s *slot) prepare(ctx context.Context, held string) error {
	sparse, err := s.pool.sparse()
	if err != nil {
		return err
	}
	// The user may have removed or pruned it while the step was with its draft.
	if !disk.IsDir(s.git.Dir) || !s.git.Registered() {
		if err := s.enter(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(s.unlockIndex(), s.dropPrivateGit(), disk.RemoveAll(s.hidden(""))); err != nil {
		return err
	}
	if sparse == s.Sparse && s.hasFiles() {
		err = s.layOut(ctx, held)
		if err == nil || ctx.Err() != nil {
			return err
		}
	}
	if err := s.wipe(ctx); err != nil {
		return err
	}
	s.Sparse = sparse
	return s.layOut(ctx, "")
}

// wipe leaves the worktree without files, whatever state they are in.
func (s *slot) wipe(ctx context.Context) error {
	s.Copied, s.Made, s.scanned = nil, nil, time.Time{}
	if err := errors.Join(disk.RemoveAll(s.index().File), s.unlockIndex(), disk.RemoveAll(s.modulesDir())); err != nil {
		return err
	}
	if entries, err := os.ReadDir(s.git.Dir); err == nil && len(entries) == 1 && entries[0].Name() == ".git" {
		return nil
	}
	if err := disk.RemoveAll(s.git.Dir); err != nil {
		return err
	}
	return s.register(ctx)
}

// layOut makes the files exactly the tree and the copies.
func (s *slot) layOut(ctx context.Context, held string) error {
	index, empty := s.index(), s.empty()
	known := time.Since(s.scanned) < holdTime && !s.Sparse.On()
	if err := s.removeAdded(); err != nil {
		return err
	}
	if s.Sparse.On() {
		if err := s.git.SetSparse(s.Sparse, s.Claim.Always); err != nil {
			return err
		}
	}

	rescanned := !known
	if !known && !empty {
		// After a kill, the index need not hold the tree that the record names.
		known, held = s.intact(ctx) && !s.Sparse.On(), ""
	}

	var err error
	switch {
	case empty:
		err = index.Populate(ctx, s.pool.repo, s.tree())
	case !known:
		err = index.Reset(ctx, s.tree())
	case held != s.Tree:
		if index.Switch(ctx, s.tree()) != nil {
			known, err = false, index.Reset(ctx, s.tree())
		}
	}
	if err != nil {
		return err
	}

	if held != s.Tree || s.Conversion == mixed {
		if err := s.applyConversion(ctx, empty); err != nil {
			return err
		}
	}

	// Another tree may have other submodules.
	onlyTracked := empty || known && s.onlyTracked
	if !onlyTracked || disk.Exists(s.path(".gitmodules")) || disk.Exists(s.modulesDir()) {
		if err := s.clean(ctx); err != nil {
			return err
		}
	}
	s.onlyTracked = true
	if rescanned || !known {
		s.scanned = time.Now()
	}
	return s.addUntracked(func(string) error { return nil })
}

// applyConversion writes every file again if attributes or settings have changed,
// unless written says that they are new. Git leaves a file as it is while its blob
// is the same, and an edit would then commit the former line ends or encoding.
func (s *slot) applyConversion(ctx context.Context, written bool) error {
	index := s.index()
	conversion, err := index.Conversion(s.pool.repo)
	if err != nil {
		return err
	}
	if !written && conversion != s.Conversion {
		s.Conversion = mixed // in case we are killed
		if err := errors.Join(s.save(), os.Remove(index.File), index.Reset(ctx, s.tree())); err != nil {
			return err
		}
	}
	s.Conversion = conversion
	return nil
}

// intact reports whether the tracked files match the index, and notes whether
// they are all there is.
func (s *slot) intact(ctx context.Context) bool {
	index := s.index()
	scan, err := index.Scan(ctx)
	for _, name := range scan.ReadOnly {
		// A file may have other links, so it is replaced and not changed.
		if info, err := os.Lstat(s.path(name)); err == nil && info.IsDir() {
			_ = os.Chmod(s.path(name), info.Mode()|0o700) // or else the worktree is rebuilt when git fails
		} else {
			_ = os.Remove(s.path(name))
		}
	}
	if err != nil || scan.StatChanged || len(scan.ReadOnly) > 0 {
		return false
	}
	s.onlyTracked = len(scan.Untracked)+len(scan.Repositories)+len(scan.Submodules) == 0
	c := changes{root: s.git.Dir, status: scan.Status}
	err = c.tracked(func(entry gitops.IndexEntry, info fs.FileInfo) bool { return index.MatchesCheckout(ctx, entry, info) })
	return err == nil && c.empty()
}

// clean removes all that is not tracked, and lays out submodules.
func (s *slot) clean(ctx context.Context) error {
	scan, err := s.index().Scan(ctx)
	if err != nil {
		return err
	}
	if err := removeUntracked(ctx, s.index(), s.tree(), scan); err != nil {
		return err
	}
	return s.layOutModules(ctx, "", scan.Submodules, false)
}

// removeUntracked deletes the untracked paths of a scan of index, which holds tree.
func removeUntracked(ctx context.Context, index *gitops.Index, tree gitops.Hash, scan gitops.Scan) error {
	folders, replacedFolder := setOf(scan.Folders), false
	for _, path := range slices.Concat(scan.Untracked, scan.Repositories) {
		path = strings.TrimSuffix(path, "/")
		if err := disk.RemoveAll(filepath.Join(index.Root(), path)); err != nil {
			return err
		}
		replacedFolder = replacedFolder || folders[path]
	}
	// Where a link stood for a tracked folder, git took the files behind it for ours.
	if replacedFolder {
		return index.Reset(ctx, tree)
	}
	return nil
}

// reload makes a worktree in use hold another tree.
func (s *slot) reload(ctx context.Context, tree gitops.Hash) error {
	// If we are killed half-way, a capture must not take the mix for edits.
	s.Tree, s.Claim.Ready, s.scanned = tree.String(), time.Time{}, time.Time{}
	if err := s.save(); err != nil {
		return err
	}
	if err := s.dropModules(ctx, tree); err != nil {
		return err
	}
	if err := s.index().Reset(ctx, tree); err != nil {
		return err
	}
	if conversion, err := s.index().Conversion(s.pool.repo); err != nil || conversion != s.Conversion {
		s.Conversion = mixed
	}
	if disk.Exists(s.path(".gitmodules")) {
		scan, err := s.index().Scan(ctx)
		if err != nil {
			return err
		}
		if err := s.layOutModules(ctx, "", scan.Submodules, true); err != nil {
			return err
		}
	}
	return s.ready()
}

// ready records that the checkout is whole.
func (s *slot) ready() error {
	if err := s.publishIndex(); err != nil {
		return err
	}
	s.Claim.Ready = time.Now()
	return s.save()
}

// publishIndex gives git's commands in the worktree a copy of our index. It
// also keeps `git gc` off what was captured and is not yet committed.
func (s *slot) publishIndex() error {
	return copyIndex(s.index().File, s.git.IndexFile())
}

// unlockIndex removes the lock of a git that was killed. No other can be at
// work on our index while we hold the slot.
func (s *slot) unlockIndex() error {
	return os.RemoveAll(s.index().File + ".lock")
}
