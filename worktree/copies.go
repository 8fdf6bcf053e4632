package worktree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/gitops/disk"
)

// removeAdded takes out what addUntracked put in, since clean does not always follow.
func (s *slot) removeAdded() error {
	added := slices.Concat(s.Copied, s.Made)
	s.Copied, s.Made = nil, nil
	if len(added) == 0 {
		return nil
	}
	root, err := os.OpenRoot(s.git.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range added {
		// Folders go only if empty, and take their empty parents along.
		for name != "." && root.Remove(name) == nil {
			name = path.Dir(name)
		}
	}
	return nil
}

// addUntracked makes the Always folders and copies the user's ignored files in.
// It calls reach for each of those before it looks whether the worktree has it.
func (s *slot) addUntracked(reach func(name string) error) error {
	root, err := os.OpenRoot(s.git.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, dir := range s.Claim.Always {
		if err := root.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	s.Made = s.Claim.Always
	if len(s.pool.options.Copy) == 0 {
		return nil
	}

	user, err := os.OpenRoot(s.pool.repo.Dir)
	if err != nil {
		return err
	}
	defer user.Close()
	for _, pattern := range s.pool.options.Copy {
		matches, err := doublestar.Glob(user.FS(), strings.TrimPrefix(path.Clean(pattern), "/"), doublestar.WithNoFollow())
		for _, match := range matches {
			err = errors.Join(err, s.copyIn(user, root, match, reach))
		}
		if err != nil {
			return fmt.Errorf("copy %q, under [worktree] in baton.toml: %w", pattern, err)
		}
	}
	return nil
}

// copyIn copies a file, or a folder's files, except those the worktree has.
func (s *slot) copyIn(user, root *os.Root, match string, reach func(string) error) error {
	return fs.WalkDir(user.FS(), match, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(strings.Split(name, "/"), ".git"):
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir():
			return nil
		}
		if err := reach(name); err != nil || disk.Exists(s.path(name)) {
			return err
		}
		info, err := user.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		s.Copied = append(s.Copied, name)
		return copyFile(user, root, name, info.Mode().Perm())
	})
}

func copyFile(from, to *os.Root, name string, mode fs.FileMode) error {
	in, err := from.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := to.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
