package land

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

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

// obstacles lists the files above or below name that keep it from being a file.
// It leaves out those for which goes reports that they are about to be removed.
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

// restoreFolders removes the folders that the landing made, whose earlier mode is
// zero, and makes again those that it removed.
func (u userFiles) restoreFolders(modes map[string]fs.FileMode) (err error) {
	names := slices.Sorted(maps.Keys(modes))
	for _, name := range slices.Backward(names) {
		if modes[name] == 0 && u.folderMode(name) != 0 {
			_ = os.Remove(u.path(name)) // whatever the user has put in it stays
		}
	}
	for _, name := range names {
		if modes[name] != 0 && u.folderMode(name) == 0 && u.fileAbove(name) == "" && u.stat(name) == nil {
			err = errors.Join(err, os.Mkdir(u.path(name), 0o700), os.Chmod(u.path(name), modes[name]))
		}
	}
	return err
}

// replace puts a file or a link at name in one step, in place of a file or of
// empty folders. A kill can leave the file named by partial.
func (u userFiles) replace(name string, mode fs.FileMode, content []byte) error {
	if err := u.prepare(name, mode, content); err != nil {
		return err
	}
	return u.putInPlace(name)
}

// prepare is the first half of replace: it makes room, and writes the file named by partial.
func (u userFiles) prepare(name string, mode fs.FileMode, content []byte) error {
	if above := u.fileAbove(name); above != "" {
		return inTheWay(above)
	}
	err := os.MkdirAll(filepath.Dir(u.path(name)), 0o777)
	if err == nil && u.folderMode(name) != 0 {
		err = removeEmptyFolders(u.path(name))
	}
	if err == nil && mode.IsRegular() {
		err = writeFile(u.path(partial(name)), content, mode)
	} else if err == nil {
		err = os.Symlink(string(content), u.path(partial(name)))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// putInPlace is the second half. Many files take half the time if all are prepared
// first, since the wait for one then takes the others to the disk too.
func (u userFiles) putInPlace(name string) error {
	prepared := u.path(partial(name))
	info, err := os.Lstat(prepared)
	if err == nil && info.Mode().IsRegular() {
		err = syncPath(prepared)
	}
	if err == nil {
		err = os.Rename(prepared, u.path(name))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	return nil
}

// partial names the file that is written before it is renamed to name.
func partial(name string) string {
	return path.Join(path.Dir(name), fmt.Sprintf(".git-baton-%.16s", gitops.BlobHash([]byte(name))))
}

// removeEmptyFoldersAbove does as git does when it removes a file, and like it
// spares the folder that the user stands in.
func (u userFiles) removeEmptyFoldersAbove(name string) {
	current, _ := os.Stat(".")
	for dir := path.Dir(name); dir != "." && u.folderMode(dir) != 0; dir = path.Dir(dir) {
		if info, _ := os.Stat(u.path(dir)); os.SameFile(info, current) || os.Remove(u.path(dir)) != nil {
			return
		}
	}
}

// removeEmptyFolders deletes dir and the folders in it, and fails at a file.
func removeEmptyFolders(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil && entry.IsDir() {
			err = removeEmptyFolders(filepath.Join(dir, entry.Name()))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(dir)
}

// writeFile writes a file with exactly that mode.
func writeFile(name string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// syncFolders waits until the disk has the names in each of the folders.
func syncFolders(dirs ...string) error { return forEachFile(dirs, syncPath) }

// syncPath waits until the disk has a file or a folder.
func syncPath(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// forEachFile works on several files at once, so that their waits for the disk overlap.
func forEachFile(names []string, do func(name string) error) error {
	const atOnce = 8
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, name := range names {
		group.Go(func() error { return do(name) })
	}
	return group.Wait()
}
