package deps

import (
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"gitbaton/gitops/disk"
)

// isDirBelow reports whether name is a folder that is reached from root through
// no link. A commit or a step can aim a link at any of the user's files.
func isDirBelow(root, name string) bool {
	for ; name != "."; name = filepath.Dir(name) {
		if !disk.IsDir(filepath.Join(root, name)) {
			return false
		}
	}
	return disk.IsDir(root)
}

// resolveDir returns the folder that file is or leads to, or "".
func resolveDir(file string) string {
	dir, err := filepath.EvalSymlinks(file)
	if err != nil || !disk.IsDir(dir) {
		return ""
	}
	return dir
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
