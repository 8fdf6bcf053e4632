package trail

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"gitbaton/gitops"
)

// writeFiles makes the checkout's files as the move wants them. Whenever the
// process dies, each is whole, and is what the entry on disk says that it was
// or is to be.
func (e *journalEntry) writeFiles(ctx context.Context, move *checkoutMove) error {
	if len(move.want) == 0 {
		return nil
	}
	tree, err := move.repo.EditTree(move.tree, move.want)
	if err != nil {
		return err
	}
	if err := move.index.Read(ctx, tree); err != nil {
		return err
	}
	// Removals make room, and attributes decide how git converts the other files.
	var first, rest []string
	for name, entry := range move.want {
		if !move.have[name].Exists() && e.Files[name].Before.Blob != "" {
			return inTheWay([]string{name}) // it was made after the move was planned
		}
		if !entry.Exists() || path.Base(name) == ".gitattributes" {
			first = append(first, name)
		} else {
			rest = append(rest, name)
		}
	}
	if err := e.writeBatch(ctx, move, first); err != nil {
		return err
	}
	return e.writeBatch(ctx, move, rest)
}

// writeBatch has git write the new files beside the entry, records them, and
// only then puts them in the checkout.
func (e *journalEntry) writeBatch(ctx context.Context, move *checkoutMove, names []string) error {
	if len(names) == 0 {
		return nil
	}
	fresh := userFiles(filepath.Join(e.dir, "new"))
	defer os.RemoveAll(string(fresh))
	kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !move.want[name].Exists() })
	if err := move.index.Export(ctx, string(fresh), kept); err != nil {
		return err
	}
	// A filter may have taken long enough for the user to save a file.
	for _, name := range names {
		now, _, err := move.files.read(name)
		if err != nil {
			return err
		}
		if now != e.Files[name].Before {
			delete(e.Files, name) // so that taking the landing back leaves it
			return inTheWay([]string{name})
		}
	}
	if err := e.noteFiles(fresh, slices.Values(names)); err != nil {
		return err
	}
	for _, name := range names {
		if e.Files[name].After.Blob != "" {
			continue
		}
		if err := move.files.remove(name); err != nil {
			return err
		}
		move.files.removeEmptyFoldersAbove(name)
	}
	return forEachFile(kept, func(name string) error {
		if move.want[name].Mode == gitops.ModeSubmodule {
			return os.MkdirAll(move.files.path(name), 0o777)
		}
		state, content, err := fresh.read(name)
		if err != nil {
			return err
		}
		return move.files.replace(name, state.Mode, content)
	})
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

// replace puts what read returned at name in one step, in place of a file or of
// folders that hold none. A kill can leave the file named by partial.
func (u userFiles) replace(name string, mode fs.FileMode, content []byte) error {
	if above := u.fileAbove(name); above != "" {
		return inTheWay([]string{above})
	}
	err := os.MkdirAll(filepath.Dir(u.path(name)), 0o777)
	if err == nil && u.folderMode(name) != 0 {
		err = removeEmptyFolders(u.path(name))
	}
	if err == nil {
		err = u.create(partial(name), mode, content)
	}
	if err == nil {
		err = os.Rename(u.path(partial(name)), u.path(name))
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

// removePartials deletes what a kill left of the entry's files.
func (e *journalEntry) removePartials(files userFiles) error {
	for name := range e.Files {
		if err := files.remove(partial(name)); err != nil {
			return err
		}
	}
	return nil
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

// writeSynced writes a file with exactly that mode, and waits until the disk has it.
func writeSynced(name string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

// syncFolders waits until the disk has the names in each of the folders.
func syncFolders(dirs ...string) error {
	return forEachFile(dirs, func(dir string) error {
		folder, err := os.Open(dir)
		if err != nil {
			return err
		}
		return errors.Join(folder.Sync(), folder.Close())
	})
}

// syncCheckout waits until the disk has the names of the entry's files as they now are.
func (e *journalEntry) syncCheckout(files userFiles) error {
	dirs := []string{string(files)}
	for name := range e.Folders {
		if files.folderMode(name) != 0 {
			dirs = append(dirs, files.path(name))
		}
	}
	return syncFolders(dirs...)
}
