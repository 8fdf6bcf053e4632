package trail

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// userFiles is the files of a checkout, as git sees them: what lies behind a
// link is not there.
type userFiles string

func (u userFiles) path(name string) string { return filepath.Join(string(u), name) }

// fileAbove returns what stands in place of one of name's folders, or "".
func (u userFiles) fileAbove(name string) (found string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(u.path(dir)); err == nil && !info.IsDir() {
			found = dir
		}
	}
	return found
}

// stat describes the file or link at name, or returns nil.
func (u userFiles) stat(name string) fs.FileInfo {
	if info, err := os.Lstat(u.path(name)); err == nil && !info.IsDir() && u.fileAbove(name) == "" {
		return info
	}
	return nil
}

// caseTwins lists the names that the file system takes for another of them.
// Removing the old name of such a file would remove the new one.
func (u userFiles) caseTwins(names []string) (twins []string) {
	seen := map[string]string{}
	for _, name := range names {
		if other, found := seen[strings.ToLower(name)]; found && os.SameFile(u.stat(other), u.stat(name)) {
			twins = append(twins, other, name)
		}
		seen[strings.ToLower(name)] = name
	}
	return twins
}

// obstacles lists the files above or below name that keep it from being a
// file, but for those that go.
func (u userFiles) obstacles(name string, goes func(string) bool) (found []string) {
	if above := u.fileAbove(name); above != "" {
		found = []string{above}
	} else if u.stat(name) == nil {
		_ = filepath.WalkDir(u.path(name), func(below string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				found = append(found, name+strings.TrimPrefix(below, u.path(name)))
			}
			return nil
		})
	}
	return slices.DeleteFunc(found, goes)
}

// fileState is a file or a link, byte for byte. Its zero value is nothing.
type fileState struct {
	Mode fs.FileMode
	Blob string
}

// read returns a file's content, or where a link leads.
func (u userFiles) read(name string) (state fileState, content []byte, err error) {
	info := u.stat(name)
	if info == nil {
		return state, nil, nil
	}
	if info.Mode().IsRegular() {
		content, err = os.ReadFile(u.path(name))
	} else {
		var link string
		link, err = os.Readlink(u.path(name))
		content = []byte(link)
	}
	return fileState{Mode: info.Mode(), Blob: gitops.BlobHash(content).String()}, content, err
}

// remove deletes the file at name, if any.
func (u userFiles) remove(name string) error {
	if u.stat(name) == nil {
		return nil
	}
	return os.Remove(u.path(name))
}

// folderMode returns the mode of the folder at name, or zero if there is none.
func (u userFiles) folderMode(name string) fs.FileMode {
	if info, err := os.Lstat(u.path(name)); err == nil && info.IsDir() && u.fileAbove(name) == "" {
		return info.Mode()
	}
	return 0
}

// removeFolders deletes those of the folders that had no mode, if they are empty.
func (u userFiles) removeFolders(modes map[string]fs.FileMode) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		if modes[name] == 0 && u.folderMode(name) != 0 {
			_ = os.Remove(u.path(name)) // whatever the user has put in it stays
		}
	}
}

// createFolders makes those of the folders that had a mode and are gone.
func (u userFiles) createFolders(modes map[string]fs.FileMode) (err error) {
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		if modes[name] != 0 && u.folderMode(name) == 0 && u.fileAbove(name) == "" && u.stat(name) == nil {
			err = errors.Join(err, os.Mkdir(u.path(name), 0o700), os.Chmod(u.path(name), modes[name]))
		}
	}
	return err
}

// create puts back what read returned.
func (u userFiles) create(name string, mode fs.FileMode, content []byte) error {
	if !mode.IsRegular() {
		return os.Symlink(string(content), u.path(name))
	}
	return writeSynced(u.path(name), content, mode)
}
