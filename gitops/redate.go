package gitops

import (
	"context"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Redate gives the files of a private index the date to, but for those that
// spare accepts. The index follows for those that matched it, so an edit is
// still seen and nothing else is. It returns the submodules.
func (x *Index) Redate(ctx context.Context, to time.Time, spare func(path string) bool) ([]IndexEntry, error) {
	scan, err := x.Scan(ctx)
	if err != nil {
		return nil, err
	}
	file, err := readIndexFile(x.File)
	if err != nil {
		return nil, err
	}
	modified := map[string]IndexEntry{}
	for _, entry := range scan.Modified {
		modified[entry.Path] = entry
	}
	var latest time.Time
	for _, entry := range file.entries {
		if entry.sparse() || entry.submodule() {
			continue
		}
		path := filepath.Join(x.Root(), entry.name)
		if _, changed := modified[entry.name]; changed {
			// Even if it is as the index says, the index will soon be too new to cast doubt on it.
			entry.setTime(mtimeAt, unix.Timespec{})
			if real, err := filepath.EvalSymlinks(path); err != nil || real != path || spare(entry.name) {
				continue
			}
			err = setDate(path, to)
		} else if !spare(entry.name) {
			err = redate(path, entry, to)
			latest = entry.time(ctimeAt)
		}
		if err != nil {
			return nil, err
		}
	}
	return scan.Submodules, file.saveAfter(latest)
}
