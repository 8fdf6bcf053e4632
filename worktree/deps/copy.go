package deps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"gitbaton/gitops/disk"
)

// copyTo writes the stack's files to dir, with their modes and times. They
// share no inode with their sources, so no change can reach those.
func (s stack) copyTo(ctx context.Context, dir string) error {
	return s.replicate(dir, func(e entry, to string) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if e.kind.IsDir() || e.deleted() {
			return nil
		}
		err := copyEntry(e, to)
		if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == e.file && unavailable(err) {
			return nil
		}
		return err
	})
}

// squashTo makes one layer of a stack of layers. Those never change, so it can
// share their files.
func (s stack) squashTo(dir string) error {
	return s.replicate(dir, func(e entry, to string) error {
		switch {
		case !e.kind.IsDir():
			return link(e.file, to)
		case e.opaque:
			return makeOpaque(to)
		}
		return nil
	})
}

// replicate makes the stack's folders in dir, and calls place for each entry.
func (s stack) replicate(dir string, place func(e entry, to string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	r := &replication{place: place}
	r.workers.SetLimit(runtime.GOMAXPROCS(0) - 1)
	return errors.Join(r.fill(s, dir), r.workers.Wait())
}

type replication struct {
	place   func(entry, string) error
	workers errgroup.Group
}

func (r *replication) fill(s stack, dir string) error {
	entries, err := s.list()
	if err != nil {
		return err
	}
	for _, e := range entries {
		to := filepath.Join(dir, e.name)
		if e.kind.IsDir() {
			if err := os.Mkdir(to, 0o700); err != nil {
				return err
			}
		}
		if err := r.place(e, to); err != nil {
			return err
		}
	}
	for _, e := range slices.DeleteFunc(entries, func(e entry) bool { return !e.kind.IsDir() }) {
		below := func() error { return r.fill(e.dirs, filepath.Join(dir, e.name)) }
		if r.workers.TryGo(below) {
			continue
		}
		if err := below(); err != nil {
			return err
		}
	}
	// Last, since the folder may be read-only, and npm judges it by its time.
	info, err := os.Lstat(s[0])
	if unavailable(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return disk.SetModeAndTime(dir, info)
}

func copyEntry(e entry, to string) error {
	if e.kind.IsRegular() {
		return cloneFile(e.file, to)
	}
	target, err := os.Readlink(e.file)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}
