package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"gitbaton/gitops/disk"
)

func isEmptyDir(path string) bool {
	if !disk.IsDir(path) {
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

// realDir makes path a folder, replacing a file or link of that name.
func realDir(path string) error {
	if disk.IsDir(path) {
		return nil
	}
	if err := disk.RemoveAll(path); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o777)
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
	if err := errors.Join(disk.RemoveAll(to), disk.RemoveAll(to+".new")); err != nil {
		return err
	}
	if err := disk.CopyFile(from, to+".new"); err != nil {
		return err
	}
	return os.Rename(to+".new", to)
}
