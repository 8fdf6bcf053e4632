package land

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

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
			return inTheWay(name) // it was made after the move was planned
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
			return inTheWay(name)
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
	err := forEachFile(kept, func(name string) error {
		if move.want[name].Mode == gitops.ModeSubmodule {
			return os.MkdirAll(move.files.path(name), 0o777)
		}
		state, content, err := fresh.read(name)
		if err != nil {
			return err
		}
		return move.files.prepare(name, state.Mode, content)
	})
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(kept, func(name string) bool { return move.want[name].Mode == gitops.ModeSubmodule })
	return forEachFile(files, move.files.putInPlace)
}
