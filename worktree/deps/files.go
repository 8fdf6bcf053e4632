package deps

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// isDir is false for a link to a folder.
func isDir(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.IsDir()
}

// isDirBelow reports whether name is a folder that is reached from root through
// no link. A commit or a step can aim a link at any of the user's files.
func isDirBelow(root, name string) bool {
	for ; name != "."; name = filepath.Dir(name) {
		if !isDir(filepath.Join(root, name)) {
			return false
		}
	}
	return isDir(root)
}

// resolveDir returns the folder that file is or leads to, or "".
func resolveDir(file string) string {
	dir, err := filepath.EvalSymlinks(file)
	if err != nil || !isDir(dir) {
		return ""
	}
	return dir
}

// within reports whether file is dir or lies below it.
func within(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return ok && (rest == "" || rest[0] == '/')
}

func withinAny(file string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(file, dir) })
}

// link makes a hard link, to a symbolic link itself and not to its target.
func link(from, to string) error {
	return pathError("link", to, unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0))
}

func pathError(op, file string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: file, Err: err}
}

// removeAll also gets through read-only folders, as Go's module cache has.
func removeAll(dir string) error {
	err := os.RemoveAll(dir)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(file string, item fs.DirEntry, _ error) error {
		if item != nil && item.IsDir() {
			_ = os.Chmod(file, 0o700) // the second try reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
