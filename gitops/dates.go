package gitops

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the longest that the kernel's clock for files stands still.
const clockTick = 10 * time.Millisecond

// saveAfter saves the index once a write can no longer get the ctime latest,
// which was just recorded in it.
func (f *indexFile) saveAfter(latest time.Time) error {
	if latest.Nanosecond() == 0 { // the file system keeps whole seconds
		latest = latest.Add(time.Second)
	}
	time.Sleep(min(time.Until(latest), time.Second) + 2*clockTick)
	f.written = time.Now().Add(-clockTick)
	return f.save()
}

func setDate(path string, to time.Time) error {
	when := unix.NsecToTimeval(to.UnixNano())
	if err := unix.Lutimes(path, []unix.Timeval{when, when}); err != nil {
		return &os.PathError{Op: "lutimes", Path: path, Err: err}
	}
	return nil
}

// redate dates the file of an entry, and the entry with it.
func redate(path string, entry rawEntry, to time.Time) error {
	if err := setDate(path, to); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return &os.PathError{Op: "lstat", Path: path, Err: err}
	}
	entry.setTime(mtimeAt, stat.Mtim)
	entry.setTime(ctimeAt, stat.Ctim)
	return nil
}

// Redate gives the files of a private index the date to, except those that skip
// accepts. The entries of unmodified files get the date too, so only edited files
// look modified afterwards. It returns the submodules.
func (x *Index) Redate(ctx context.Context, to time.Time, skip func(path string) bool) ([]IndexEntry, error) {
	scan, err := x.Scan(ctx)
	if err != nil {
		return nil, err
	}
	file, err := readIndexFile(x.File)
	if err != nil {
		return nil, err
	}
	modified := map[string]bool{}
	for _, entry := range scan.Modified {
		modified[entry.Path] = true
	}
	var latest time.Time
	for _, entry := range file.entries {
		if entry.sparse() || entry.submodule() {
			continue
		}
		path := filepath.Join(x.Root(), entry.name)
		if modified[entry.name] {
			// A file may be listed only for being as new as the index. Saving the
			// index would end that, so the entry's time is cleared.
			entry.setTime(mtimeAt, unix.Timespec{})
			if real, err := filepath.EvalSymlinks(path); err != nil || real != path || skip(entry.name) {
				continue
			}
			err = setDate(path, to)
		} else if !skip(entry.name) {
			err = redate(path, entry, to)
			latest = entry.time(ctimeAt)
		}
		if err != nil {
			return nil, err
		}
	}
	return scan.Submodules, file.saveAfter(latest)
}
