package gitops

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Populate checks tree out into an empty folder that nobody else writes to.
// Files that have [Twins] in the checkout of repo are copied, which takes half
// the time, and on Btrfs, XFS and ZFS shares their blocks. Git writes the rest.
func (x *Index) Populate(ctx context.Context, repo *Repo, tree Hash) error {
	dates := newPastDates()
	rest := call{args: []string{"read-tree", "-u", "--reset", tree.String()}}
	if info, err := os.Stat(repo.IndexFile()); err == nil && info.Size() >= largeIndex {
		left, err := x.copyTwins(ctx, repo, tree, dates)
		if err == nil && len(left) >= minParallel && !x.encodesAny(ctx, left) {
			rest.config = []string{"checkout.workers=0"}
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(x.File)) // so the folder counts as not checked out
		}
	}
	if err := x.run(ctx, rest); err != nil {
		return err
	}
	file, err := readIndexFile(x.File)
	if err != nil || len(file.data) < largeIndex {
		return err
	}
	now := time.Now().Truncate(time.Second)
	var latest time.Time
	for _, entry := range file.entries {
		if !entry.time(mtimeAt).Before(now) && !entry.submodule() {
			if err := redate(filepath.Join(x.checkout.Dir, entry.name), entry, dates.next(entry)); err != nil {
				return err
			}
		}
		if changed := entry.time(ctimeAt); changed.After(latest) {
			latest = changed
		}
	}
	return file.saveAfter(latest)
}

// pastDates gives out dates for the files of a new checkout.
//
// Git distrusts the time of a file that was written in the same second as the
// index, and hashes it at every command until that second is over: 300 ms a
// command for 11,000 files. So those files are dated back, on disk and in the
// index. The folder holds no build output yet that the earlier date could make
// look current. A write that restores the date still moves the file's ctime,
// which [Index.Scan] compares to the nanosecond.
type pastDates struct {
	start    time.Time
	sameSize map[uint32]time.Duration
}

func newPastDates() pastDates {
	return pastDates{start: time.Now().Truncate(time.Second), sameSize: map[uint32]time.Duration{}}
}

// next gives files of one size different dates, for the sake of the agent's own
// git: `cp -p` of one over another would leave it nothing to notice.
func (p pastDates) next(entry rawEntry) time.Time {
	size := entry.number(sizeAt)
	p.sameSize[size]++
	return p.start.Add(-(1 + p.sameSize[size]) * time.Second)
}

// encodesAny reports whether an entry may have a working-tree-encoding; see indexConfig.
func (x *Index) encodesAny(ctx context.Context, entries []rawEntry) (found bool) {
	err := x.eachAttribute(ctx, entries, func(_, attribute, _ string) { found = found || attribute == encodingAttribute })
	return found || err != nil
}

// copyTwins makes the index hold tree, and copies and records the files that
// have twins. It returns the entries that are left.
func (x *Index) copyTwins(ctx context.Context, repo *Repo, tree Hash, dates pastDates) (left []rawEntry, err error) {
	if err := x.run(ctx, call{args: []string{"read-tree", tree.String()}}); err != nil {
		return nil, err
	}
	file, err := readIndexFile(x.File)
	if err != nil {
		return nil, err
	}
	twins := repo.Twins(entriesOf(file.entries))
	if err := twins.vet(ctx, x); err != nil {
		return nil, err
	}
	copies := make([]twinCopy, 0, len(twins.entries))
	for _, e := range file.entries {
		if twin, found := twins.find(e.name); found && !twins.unlike[e.name] {
			copies = append(copies, twinCopy{twin: twin, entry: e, date: dates.next(twin)})
		}
	}
	inParallel(len(copies), func(from, to int) {
		for i := from; i < to && ctx.Err() == nil; i++ {
			_ = copies[i].make(repo.Dir, x.Root()) // git writes any file that is not recorded, or says why it cannot
		}
	})
	file.written = time.Now()
	if err := errors.Join(context.Cause(ctx), file.save()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(file.entries, func(e rawEntry) bool { return e.number(ctimeAt) != 0 }), nil
}

// twinCopy is a file to copy from the user's checkout.
type twinCopy struct {
	twin, entry rawEntry
	date        time.Time
}

// make copies the file, and records the copy in its entry.
func (c twinCopy) make(from, to string) error {
	// The user may have put anything in its place.
	in, err := os.OpenFile(filepath.Join(from, c.twin.name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	name, mode := filepath.Join(to, c.entry.name), os.FileMode(0o666)
	if c.entry.entry().Mode == ModeExecutable {
		mode = 0o777
	}
	const create = os.O_WRONLY | os.O_CREATE | os.O_EXCL | syscall.O_NONBLOCK
	out, err := os.OpenFile(name, create, mode)
	if errors.Is(err, os.ErrNotExist) && os.MkdirAll(path.Dir(name), 0o777) == nil {
		out, err = os.OpenFile(name, create, mode)
	}
	if err != nil {
		return err
	}
	_, err = io.CopyN(out, in, int64(c.twin.number(sizeAt)))
	var original, made unix.Stat_t
	if err := errors.Join(err, out.Close(), setDate(name, c.date), unix.Fstat(int(in.Fd()), &original), unix.Lstat(name, &made)); err != nil {
		return err
	}
	if _, intact := c.twin.matches(&original); !intact {
		return errors.New("the file has changed")
	}
	c.entry.record(&made)
	return nil
}
