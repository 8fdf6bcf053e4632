package gitops

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// maxIndexSize bounds how much is read of an index that a command could write.
const maxIndexSize = 1 << 30

// StagedIn compares a private index with a copy of it that commands have worked
// on, and returns the paths that only the copy has and those that it lacks.
// Nothing else is taken from the copy, and one that is damaged has staged nothing.
func (x *Index) StagedIn(copyFile string) (added, removed []string, err error) {
	ours, err := os.Stat(x.File)
	if err != nil {
		return nil, nil, err
	}
	theirs, ok := readChangedIndex(copyFile, ours)
	if !ok {
		return nil, nil, nil
	}
	file, err := readIndexFile(x.File)
	if err != nil {
		return nil, nil, err
	}
	added = slices.DeleteFunc(namesNotIn(theirs, file.entries), func(name string) bool {
		return !filepath.IsLocal(name) || filepath.Clean(name) != name || !Trackable(name)
	})
	return added, namesNotIn(file.entries, theirs), nil
}

// readChangedIndex parses an index, unless it is still the copy of original.
func readChangedIndex(path string, original os.FileInfo) (entries []rawEntry, ok bool) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndexSize {
		return nil, false
	}
	if info.Size() == original.Size() && info.ModTime().Equal(original.ModTime()) {
		return nil, false
	}
	data := make([]byte, info.Size())
	// The names of version 4 could take far more memory than their file.
	if _, err := io.ReadFull(file, data); err != nil || len(data) < headerSize || data[7] == prefixedVersion {
		return nil, false
	}
	return parseIndex(data)
}

// namesNotIn takes two lists in the order of an index.
func namesNotIn(entries, others []rawEntry) (names []string) {
	for _, entry := range entries {
		for len(others) > 0 && others[0].name < entry.name {
			others = others[1:]
		}
		if len(others) == 0 || others[0].name != entry.name {
			names = append(names, entry.name)
		}
	}
	return slices.Compact(names)
}
