package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"gitbaton/gitops/disk"
)

// maxNamedFiles is how many files of a folder are named one by one. A folder
// with more is named as a whole.
const maxNamedFiles = 50

// Hide, after a Capture, moves out of the worktree what the step made and the
// capture did not take, so that a check sees what will be committed. Dependencies
// and caches stay. Unhide, or else the next Capture, moves it back.
func (l *Lease) Hide(ctx context.Context) error { return l.HideOnly(ctx, nil) }

// HideOnly is Hide for the files and empty folders that only selects or NoteWritten was told of. Nil selects all.
func (l *Lease) HideOnly(ctx context.Context, only func(name string) bool) error {
	return l.locked(func(s *slot) error {
		if err := s.hide(ctx, only); err != nil {
			return fmt.Errorf("cannot set the ignored files of %s aside: %w", s.git.Dir, err)
		}
		return nil
	})
}

// Unhide undoes Hide, and returns the paths that nothing made again meanwhile.
func (l *Lease) Unhide() (lacking []string, err error) {
	err = l.locked(func(s *slot) error {
		for _, name := range s.Claim.Hidden {
			lacking = append(lacking, s.lacking(name)...)
		}
		if err := s.unhide(); err != nil {
			return fmt.Errorf("cannot bring the ignored files of %s back: %w", s.git.Dir, err)
		}
		return nil
	})
	return lacking, err
}

// NoteNeeded records that the check fails without paths that Unhide returned.
// Captures name them until the next Hide.
func (l *Lease) NoteNeeded(paths []string) error {
	return l.locked(func(s *slot) error {
		s.Claim.Needed = paths
		return s.save()
	})
}

func (s *slot) hidden(name string) string { return filepath.Join(s.dir, "hidden", name) }

func (s *slot) hide(ctx context.Context, only func(string) bool) (err error) {
	s.Claim.Needed, s.scanned = nil, time.Time{}
	if s.Claim.Hidden, err = s.leftovers(ctx); err != nil {
		return err
	}
	if only != nil {
		s.Claim.Hidden = s.selectIn(s.Claim.Hidden, only)
	}
	if err := s.save(); err != nil {
		return err
	}
	for _, name := range s.Claim.Hidden {
		// A process in the background may have removed it since.
		if err := move(s.path(name), s.hidden(name)); err != nil && disk.Exists(s.path(name)) {
			return err
		}
	}
	return nil
}

// selectIn returns the files and empty folders, at or below names, that a tool wrote or only selects.
func (s *slot) selectIn(names []string, only func(string) bool) (selected []string) {
	written := setOf(s.Claim.Written)
	for _, name := range names {
		// A check cannot use what cannot be read.
		_ = filepath.WalkDir(s.path(name), func(file string, entry fs.DirEntry, err error) error {
			rel := name + strings.TrimPrefix(file, s.path(name))
			if err == nil && (written[rel] || only(rel)) && (!entry.IsDir() || isEmptyDir(file)) {
				selected = append(selected, rel)
			}
			return nil
		})
	}
	return selected
}

func (s *slot) unhide() error {
	if len(s.Claim.Hidden) == 0 {
		return nil
	}
	for _, name := range s.Claim.Hidden {
		if !disk.Exists(s.hidden(name)) {
			continue
		}
		// The check may have put a link in a folder's place.
		dir := s.git.Dir
		for part := range strings.SplitSeq(path.Dir(name), "/") {
			dir = filepath.Join(dir, part)
			if err := realDir(dir); err != nil {
				return err
			}
		}
		if err := disk.RemoveAll(s.path(name)); err != nil {
			return err
		}
		if err := move(s.hidden(name), s.path(name)); err != nil {
			return err
		}
	}
	s.Claim.Hidden = nil
	return errors.Join(disk.RemoveAll(s.hidden("")), s.save())
}

// lacking lists the files and empty folders hidden at name that the worktree
// does not have, or name alone if they are many.
func (s *slot) lacking(name string) (paths []string) {
	// The check cannot have used what cannot be read.
	_ = filepath.WalkDir(s.hidden(name), func(file string, entry fs.DirEntry, err error) error {
		rel := name + strings.TrimPrefix(file, s.hidden(name))
		switch {
		case err != nil || entry.IsDir() && !isEmptyDir(file) || disk.Exists(s.path(rel)):
		case len(paths) == maxNamedFiles:
			paths = []string{name}
			return fs.SkipAll
		default:
			paths = append(paths, rel)
		}
		return nil //nolint:nilerr // see above
	})
	return paths
}
