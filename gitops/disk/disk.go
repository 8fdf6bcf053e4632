// Package disk has the operations on paths and files that the standard library
// lacks. It lies under gitops so that every package can use it.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// Clear removes all that a folder holds, except the names in keep.
func Clear(dir string, keep ...string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains(keep, entry.Name()) {
			err = errors.Join(err, RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// CopyFile copies a file, with its mode and time, to a name that is not taken.
// On Linux it uses copy_file_range, which shares the blocks on Btrfs, XFS and ZFS.
func CopyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), SetModeAndTime(to, info))
}

// SetModeAndTime gives a file the permissions and the modification time of like.
func SetModeAndTime(file string, like fs.FileInfo) error {
	return errors.Join(os.Chmod(file, like.Mode().Perm()), os.Chtimes(file, like.ModTime(), like.ModTime()))
}
