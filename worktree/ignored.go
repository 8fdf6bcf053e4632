package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
	"gitbaton/worktree/deps"
)

// A capture passes over ignored files, since most are build output. This file
// is about those that are not: they are taken all the same, or named.

// Why an ignored path is named.
const (
	whyIgnored     = "git ignores it"
	whyMovedAway   = "it was moved to where git ignores it"
	whyNeeded      = "git ignores it, and the check fails without it"
	whyNeededEmpty = "an empty folder, and the check fails without it"
)

// NoteWritten records that the step means to keep the file name, so that a
// capture which leaves it out says so, also after a kill.
func (l *Lease) NoteWritten(name string) error {
	return l.locked(func(s *slot) error { return s.noteWritten(name) })
}

func (s *slot) noteWritten(name string) error {
	if slices.Contains(s.Claim.Written, name) {
		return nil
	}
	s.Claim.Written = append(s.Claim.Written, name)
	return s.save()
}

// Wrote reports whether NoteWritten, or the draft's Writing, was told of name.
func (l *Lease) Wrote(name string) (wrote bool) {
	if draft, release := l.HoldDraft(); draft != nil {
		defer release()
		return draft.wrote(name)
	}
	_ = l.locked(func(s *slot) error { // a lease that has ended holds nothing
		wrote = slices.Contains(s.Claim.Written, name)
		return nil
	})
	return wrote
}

// NoteGiven records that what lies in the worktree beside its last capture is
// not the step's doing. Call it after a setup command.
func (l *Lease) NoteGiven(ctx context.Context) error {
	return l.locked(func(s *slot) error {
		leftovers, err := s.leftovers(ctx)
		if err != nil {
			return fmt.Errorf("cannot list the ignored files of %s: %w", s.git.Dir, err)
		}
		s.Claim.Given = append(s.Claim.Given, leftovers...)
		return s.save()
	})
}

// NoteProvided records that dependency folders are not the step's doing, and
// keeps them out of its `git status`. No command may be running.
func (l *Lease) NoteProvided(paths []string) error {
	return l.locked(func(s *slot) error {
		s.Claim.Given = append(s.Claim.Given, paths...)
		patterns := make([]string, len(paths))
		for i, name := range paths {
			patterns[i] = excludePattern(name)
		}
		return errors.Join(s.excludeInPrivateGit(patterns), s.save())
	})
}

// staged returns what the step's own git commands say of ignored files: those
// that `git add -f` or `git mv` added, and those that `git rm --cached` dropped.
func (s *slot) staged(ctx context.Context) (added, dropped []string, err error) {
	file := s.privateIndexFile()
	if !disk.Exists(s.privateDir()) {
		file = s.git.IndexFile()
	}
	added, removed, err := s.index().StagedIn(file)
	if err != nil {
		return nil, nil, err
	}
	removed = slices.DeleteFunc(removed, func(name string) bool { return disk.Within(name, s.Claim.Always...) || !disk.Exists(s.path(name)) })
	if len(removed) == 0 {
		return added, nil, nil
	}
	base, err := s.pool.repo.ReadCommit(s.commit())
	if err != nil {
		return nil, nil, err
	}
	// What an earlier capture added was never in the step's index.
	var tracked []string
	for _, name := range removed {
		entry, err := s.pool.repo.Lookup(base.Tree, name)
		if err != nil {
			return nil, nil, err
		}
		if entry.Exists() {
			tracked = append(tracked, name)
		}
	}
	dropped, err = s.index().Ignored(ctx, tracked)
	return added, dropped, err
}

// leftovers lists, after a capture, what the step has made and the tree lacks.
// Folders of dependencies and caches do not count. A folder is one name.
func (s *slot) leftovers(ctx context.Context) ([]string, error) {
	scan, err := s.index().Scan(ctx)
	if err != nil {
		return nil, err
	}
	notMade := slices.Concat(s.Copied, s.Claim.Always, s.Claim.Given)
	given, holdsGiven := setOf(notMade), disk.Parents(notMade)
	var found []string
	for queue := slices.Concat(scan.Untracked, scan.Repositories); len(queue) > 0; queue = queue[1:] {
		name := strings.TrimSuffix(queue[0], "/")
		switch {
		case given[name] || disk.IsDir(s.path(name)) && (s.pool.keeps(name) || s.isCache(name)):
		case holdsGiven[name] && disk.IsDir(s.path(name)):
			entries, err := os.ReadDir(s.path(name))
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				queue = append(queue, path.Join(name, entry.Name()))
			}
		default:
			found = append(found, name)
		}
	}
	return found, nil
}

// isCache knows Python's caches, installed packages, and the folders that follow
// the Cache Directory Tagging Specification.
func (s *slot) isCache(dir string) bool {
	return path.Base(dir) == "__pycache__" || deps.IsInstalled(s.path(dir)) || disk.Exists(s.path(dir+"/CACHEDIR.TAG"))
}

// nameIgnored adds to c.left the paths that the step wrote or its check needed,
// and that the tree lacks.
func (s *slot) nameIgnored(c *changes) error {
	named := setOf(pathsOf(c.left))
	for i, name := range slices.Concat(s.Claim.Needed, s.Claim.Written) {
		info, err := c.lstat(name)
		if err != nil {
			return err
		}
		if info == nil || selfOrParent(name, func(dir string) bool { return named[dir] }) {
			continue
		}
		entry, err := s.pool.repo.Lookup(s.tree(), name)
		if err != nil {
			return err
		}
		if entry.Exists() {
			continue
		}
		why := whyNeeded
		if i >= len(s.Claim.Needed) {
			why = whyIgnored
		} else if isEmptyDir(s.path(name)) {
			why = whyNeededEmpty
		}
		c.left = append(c.left, Left{name, why})
		named[name] = true
	}
	return nil
}
