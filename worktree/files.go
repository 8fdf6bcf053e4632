package worktree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isDir is false for a link to a folder.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isEmptyDir(path string) bool {
	if !isDir(path) {
		return false
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// selfOrParent reports whether test holds for a relative path or a folder above it.
func selfOrParent(name string, test func(string) bool) bool {
	for ; name != "."; name = filepath.Dir(name) {
		if test(name) {
			return true
		}
	}
	return false
}

// move renames a file or a folder, even a read-only one, making the folders above to.
func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	err := os.Rename(from, to)
	if errors.Is(err, fs.ErrPermission) && grantAccess(filepath.Dir(from)) {
		return os.Rename(from, to)
	}
	return err
}

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/')
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// resolve gives the path as git would print it, even if its end does not exist yet.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// realDir makes path a folder, replacing a file or link of that name.
func realDir(path string) error {
	if isDir(path) {
		return nil
	}
	if err := removeAll(path); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o777)
}

// removeAll is os.RemoveAll that also gets through read-only folders, such as
// Go's module cache. Neither follows links.
func removeAll(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) && grantAccess(path) {
		return os.RemoveAll(path)
	}
	return err
}

// grantAccess lets the owner read the files and change the folders below root.
// It reports whether that changed anything, and so is worth another try.
func grantAccess(root string) (changed bool) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			need := fs.FileMode(0o400)
			if info.IsDir() {
				need = 0o700
			}
			if info.Mode()&need != need && os.Chmod(path, info.Mode()|need) == nil {
				changed = true
			}
		}
		return nil
	})
	return changed
}

// copyIndex copies an index with its time, by which git tells the files that
// changed too soon after it for their own times to show it.
func copyIndex(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := removeAll(to); err != nil {
		return err
	}
	out, err := os.OpenFile(to+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err := errors.Join(err, out.Close(), os.Chtimes(out.Name(), info.ModTime(), info.ModTime())); err != nil {
		return err
	}
	return os.Rename(out.Name(), to)
}
