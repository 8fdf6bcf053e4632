package gitops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gitbaton/gitops/disk"
)

const (
	// maxGCWait bounds a wait for the user's `git gc`, which may be suspended.
	maxGCWait = time.Minute
	// maxGCAge is the age from which git itself takes gc.pid for a leftover.
	maxGCAge = 12 * time.Hour
)

// AwaitPruning waits out a `git gc --prune=now`, which deletes what is written
// while it runs even if a ref is moved there meanwhile. Call it before the first
// object of a commit. Any other gc spares new objects, and is not waited for.
//
// An interrupt or a minute ends the wait, so what must not be lost is checked
// afterwards with [Repo.CheckStored].
func (r *Repo) AwaitPruning() {
	pid := r.runningGC()
	if pid == 0 || !r.prunesNow(pid) {
		return
	}
	ctx, cancel := context.WithTimeout(r.lifetime, maxGCWait)
	defer cancel()
	r.awaitGC(ctx, pid)
}

// awaitGC returns when the gc with that process id has ended, or ctx has.
func (r *Repo) awaitGC(ctx context.Context, pid int) {
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for ctx.Err() == nil && r.runningGC() == pid {
		<-tick.C
	}
}

// runningGC returns the process id of the user's `git gc`, or 0.
func (r *Repo) runningGC() int {
	file := filepath.Join(r.CommonDir, "gc.pid")
	info, err := os.Stat(file)
	if err != nil || time.Since(info.ModTime()) > maxGCAge {
		return 0
	}
	number, _, _ := strings.Cut(readOptional(file), " ")
	pid, err := strconv.Atoi(number)
	if err != nil || pid <= 0 || syscall.Kill(pid, 0) == syscall.ESRCH {
		return 0
	}
	return pid
}

func (r *Repo) prunesNow(pid int) bool {
	expiry, _ := r.Config("gc.pruneexpire")                                               // without settings, git's default spares new objects
	args, _ := exec.Command("ps", "-ww", "-o", "args=", "-p", strconv.Itoa(pid)).Output() // a gc that has gone has none
	for arg := range strings.FieldsSeq(string(args)) {
		if value, ok := strings.CutPrefix(arg, "--prune="); ok {
			expiry = value
		}
	}
	return expiry == "now" || expiry == "all"
}

// CheckStored fails with ErrNotFound unless all that the tree to adds to the
// tree from is stored.
func (r *Repo) CheckStored(from, to Hash) error {
	_, missing, err := r.StoredChanges(from, to)
	if len(missing) > 0 {
		return fmt.Errorf("the content of %s: %w", missing[0], ErrNotFound)
	}
	return err
}

// StoredChanges is [Repo.Changes] for a tree of which a pruning gc may have taken
// parts, before any ref or index of git's named them. It fails with ErrNotFound for
// a folder that is gone, and lists as missing the paths whose new content is.
func (r *Repo) StoredChanges(from, to Hash) (changes []Change, missing []string, err error) {
	if changes, err = changesBetween(r.storedTree, from, to); err != nil {
		return nil, nil, err
	}
	for _, change := range changes {
		if !change.New.Exists() || change.New.Mode == ModeSubmodule {
			continue
		}
		err := r.checkStored(change.New.Hash)
		if errors.Is(err, ErrNotFound) {
			missing = append(missing, change.Path)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return changes, missing, nil
}

// checkStored fails with ErrNotFound if an object is gone, although a cache may have it.
func (r *Repo) checkStored(hash Hash) error {
	if disk.Exists(r.looseFile(hash)) {
		return nil
	}
	_, err := r.askGit(hash.String(), nil)
	return err
}

// deletesLoose reports whether updates delete a ref that has a file of its own.
func (r *Repo) deletesLoose(updates []RefUpdate) bool {
	return slices.ContainsFunc(updates, func(u RefUpdate) bool {
		return u.deletes() && disk.Exists(filepath.Join(r.CommonDir, string(u.Ref)))
	})
}

// commitBesideGC runs a script of update-ref at a moment when that cannot kill
// the user's gc.
//
// Git lists a folder of refs and then reads each. One that is deleted in between
// counts as broken (loose_fill_ref_dir, in refs/files-backend.c), and gc dies on
// a broken ref. So no loose ref is deleted while a gc runs. A gc that starts
// after the check is safe too: it begins by packing refs, and so waits for the
// lock of packed-refs, which the prepared deletion holds.
func (r *Repo) commitBesideGC(script string, updates []RefUpdate) error {
	ctx, cancel := context.WithTimeout(r.lifetime, maxGCWait)
	defer cancel()
	for {
		gc := 0
		err := r.refs.ask(func(b *batch) error {
			if !r.deletesLoose(updates) {
				return b.confirm("start\x00"+script+"commit\x00", 2)
			}
			if err := b.confirm("start\x00"+script+"prepare\x00", 2); err != nil {
				return err
			}
			if ctx.Err() == nil && r.deletesLoose(updates) { // a gc may have packed it meanwhile
				gc = r.runningGC()
			}
			end := "commit\x00"
			if gc != 0 {
				end = "abort\x00"
			}
			return b.confirm(end, 1)
		})
		if err != nil || gc == 0 {
			return err
		}
		r.awaitGC(ctx, gc)
	}
}
