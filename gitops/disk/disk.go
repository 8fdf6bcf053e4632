// Package disk has the operations on paths and files that the standard library
// lacks. It lies under gitops so that every package can use it.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Exists reports whether anything is at path, even a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a folder, and not a link to one.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// WriteFile is os.WriteFile that first makes the folders above the file.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, data, mode)
}

// RemoveAll is os.RemoveAll that also gets through read-only folders, such as
// those of Go's module cache. It follows no link.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the second try reports what is still in the way
		}
		return nil
	})
	return os.RemoveAll(path)
}
