package worktree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/worktree/deps"
)

func (s *slot) capture(ctx context.Context) (Captured, error) {
	s.scanned = time.Time{}
	if err := errors.Join(s.register(ctx), s.unlockIndex()); err != nil {
		return Captured{}, err
	}
	if err := s.unhide(); err != nil {
		return Captured{}, err
	}
	if s.Sparse.On() {
		if err := s.git.SetSparse(s.Sparse, s.Claim.Always); err != nil {
			return Captured{}, err
		}
	}
	index := s.index()
	scan, err := index.Scan(ctx)
	if err != nil {
		return Captured{}, err
	}
	c := &changes{root: s.git.Dir, status: scan.Status}
	if err := c.tracked(s.untouched(ctx, index)); err != nil {
		return Captured{}, err
	}
	forced, dropped, err := s.staged(ctx)
	if err != nil {
		return Captured{}, fmt.Errorf("read what the step staged: %w", err)
	}
	isDropped := setOf(dropped)
	c.add = slices.DeleteFunc(c.add, func(name string) bool { return isDropped[name] })
	c.remove = append(c.remove, dropped...)
	s.noteAttributes(slices.Concat(c.add, c.remove, scan.Untracked))
	// Git lists no new path that the index still seems to hold: a repository in
	// a file's place, or under core.ignoreCase a file's other spelling.
	removed := len(c.remove) > 0
	if removed {
		if err := errors.Join(s.stage(), index.Update(ctx, nil, c.remove)); err != nil {
			return Captured{}, err
		}
		c.remove = nil
	}
	fresh, err := s.newFiles(ctx, c, forced, grantAccess)
	if err != nil {
		return Captured{}, err
	}
	if err := c.untracked(fresh); err != nil {
		return Captured{}, err
	}
	s.noteAttributes(fresh)
	for _, name := range scan.Repositories {
		c.left = append(c.left, Left{name, whyRepository})
	}
	edits, err := s.moduleEdits(ctx, "", scan.Submodules)
	if err != nil {
		return Captured{}, fmt.Errorf("look for edits in submodules: %w", err)
	}
	for _, name := range edits {
		c.left = append(c.left, Left{name, whySubmodule})
	}

	if err := s.storeWithIgnored(ctx, c); err != nil {
		return Captured{}, err
	}
	s.noteLeft(c.left)
	if err := s.save(); err != nil {
		return Captured{}, err
	}
	s.onlyTracked, s.Made = !removed && s.leavesOnlyTracked(c), s.Claim.Always
	if len(scan.ReadOnly) == 0 {
		s.scanned = time.Now()
	}
	return Captured{Tree: s.tree(), Left: c.left}, nil
}

// storeWithIgnored stores c, and then takes in or names the ignored files that
// belong to the work.
func (s *slot) storeWithIgnored(ctx context.Context, c *changes) error {
	diff, err := s.store(ctx, c)
	if err != nil {
		return err
	}
	moved, err := s.findMoves(ctx, diff)
	if err != nil {
		return fmt.Errorf("look for moved files: %w", err)
	}
	if !moved.empty() {
		if _, err := s.store(ctx, moved); err != nil {
			return err
		}
	}
	named := setOf(pathsOf(c.left))
	c.left = append(c.left, slices.DeleteFunc(moved.left, func(l Left) bool { return named[l.Path] })...)
	return s.nameIgnored(c)
}

func pathsOf(left []Left) (paths []string) {
	for _, l := range left {
		paths = append(paths, l.Path)
	}
	return paths
}

// noteAttributes records a change to a .gitattributes, after which other files
// may have to be written again.
func (s *slot) noteAttributes(changed []string) {
	for _, name := range changed {
		if path.Base(name) == ".gitattributes" {
			s.Conversion = mixed
		}
	}
}

// untouched returns a test for files that git calls modified though nobody wrote
// them. That happens to a file that was committed with line ends that its
// attributes forbid, or as content where they ask for an LFS pointer.
func (s *slot) untouched(ctx context.Context, index *gitops.Index) func(gitops.IndexEntry, fs.FileInfo) bool {
	return func(entry gitops.IndexEntry, info fs.FileInfo) bool {
		return !info.ModTime().After(s.Claim.Ready) && index.MatchesCheckout(ctx, entry, info)
	}
}

// newFiles lists the untracked files that belong in the tree, as staged ones do
// even if ignored. The scan has ignored ones too, and a new folder as one name.
// If git cannot read a folder, unlock, unless it is nil, is asked to change that.
func (s *slot) newFiles(ctx context.Context, c *changes, staged []string, unlock func(root string) bool) ([]string, error) {
	copied := setOf(s.Copied)
	var forced, maybeIgnored, installed []string
	for _, entry := range slices.Concat(c.status.Untracked, c.opened) {
		name := strings.TrimSuffix(entry, "/")
		switch {
		case copied[name] || s.isEmptyAlways(name):
		case disk.Within(name, s.Claim.Always...):
			forced = append(forced, name)
		case deps.IsInstalled(s.path(name)) && !s.isHandMade(name, staged):
			installed = append(installed, name) // and git need not list its files
		default:
			maybeIgnored = append(maybeIgnored, name)
			for _, dir := range s.Claim.Always {
				if disk.Within(dir, name) {
					forced = append(forced, dir)
				}
			}
		}
	}
	names, complete, err := s.index().Unignored(ctx, maybeIgnored)
	if err == nil && !complete && unlock != nil && unlock(s.git.Dir) {
		names, _, err = s.index().Unignored(ctx, maybeIgnored)
	}
	if err != nil {
		return nil, err
	}
	for _, dir := range installedAmong(s.git.Dir, names, maybeIgnored) {
		if !s.isHandMade(dir, staged) {
			installed = append(installed, dir)
		}
	}
	names = outside(append(names, staged...), installed)
	for _, name := range forced {
		files, err := c.filesIn(name)
		if err != nil {
			return nil, err
		}
		names = append(names, files...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return copied[name] }), nil
}

// filesIn lists the files at or below name, ignored or not, as git would.
func (c *changes) filesIn(name string) ([]string, error) {
	if info, err := c.lstat(name); info == nil {
		return nil, err
	}
	var files []string
	err := filepath.WalkDir(filepath.Join(c.root, name), func(file string, entry fs.DirEntry, err error) error {
		switch rel := strings.TrimPrefix(file, c.root+"/"); {
		case err != nil:
			return err
		case !entry.IsDir():
			files = append(files, rel)
		case disk.Exists(file + "/.git"):
			files = append(files, rel+"/")
			return fs.SkipDir
		}
		return nil
	})
	return files, err
}

// isEmptyAlways reports whether name is an Always folder that nothing was put in.
func (s *slot) isEmptyAlways(name string) bool {
	return slices.Contains(s.Claim.Always, name) && isEmptyDir(s.path(name))
}

// leavesOnlyTracked reports whether the next lease can skip [slot.clean].
func (s *slot) leavesOnlyTracked(c *changes) bool {
	if len(c.left)+len(c.remove) > 0 {
		return false
	}
	known := setOf(slices.Concat(c.add, s.Copied))
	for _, entry := range c.status.Untracked {
		if name := strings.TrimSuffix(entry, "/"); !known[name] && !s.isEmptyAlways(name) {
			return false
		}
	}
	return true
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// noteLeft records what moveLeft must save, and adds to each reason where it will
// be. The paths stay until then, since the step may go on using them.
func (s *slot) noteLeft(left []Left) {
	s.Claim.Aside = nil
	for i, l := range left {
		// Dependencies must stay whole, and a whole ignored folder is a build's.
		built := l.Why == whyNeededEmpty || l.Why == whyNeeded && disk.IsDir(s.path(l.Path))
		inDependency := (l.Why == whyIgnored || l.Why == whyNeeded) && s.pool.keeps(path.Dir(l.Path))
		if built || inDependency || !disk.Exists(s.path(l.Path)) {
			continue
		}
		if s.Claim.LeftIn == "" {
			s.Claim.LeftIn = time.Now().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
		}
		s.Claim.Aside = append(s.Claim.Aside, l.Path)
		left[i].Why = l.Why + keptAt + s.leftPath(l.Path)
	}
}

// leftDir, in a pool, holds what steps could not commit.
const leftDir = "left"

func (s *slot) leftPath(name string) string {
	return filepath.Join(s.pool.dir, leftDir, s.Claim.LeftIn, name)
}

// moveLeft moves what the last capture left out to leftDir, or the next lease would delete it.
func (s *slot) moveLeft() error {
	c := changes{root: s.git.Dir}
	for _, name := range s.Claim.Aside {
		s.scanned = time.Time{}
		info, err := c.lstat(name)
		if info != nil {
			err = move(s.path(name), s.leftPath(name))
		}
		if err != nil {
			return fmt.Errorf("keep %s, which is not committed: %w", name, err)
		}
	}
	return nil
}
