package land

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// transact makes the move, if there is one, and then points the entry's ref at
// what commit returns, if that is not nil. It does all of that or none.
func (j *journal) transact(ctx context.Context, e *journalEntry, move *checkoutMove, commit func() (gitops.Hash, error)) error {
	number := slices.Max(append(j.numbers, 0)) + 1
	e.dir, e.Here = j.folder(number), move != nil
	if err := j.begin(e, move); err != nil {
		return errors.Join(err, e.drop())
	}
	if err := j.apply(ctx, e, move, commit); err != nil {
		return j.abandon(context.WithoutCancel(ctx), e, err)
	}
	for _, old := range j.numbers {
		if old <= number-journalDepth {
			_ = (&journalEntry{dir: j.folder(old)}).drop()
		}
	}
	e.Complete = true
	return e.save()
}

// begin saves an entry that has changed nothing yet, and then the move's backups.
// From the first save on, undo means this landing and not the one before.
func (j *journal) begin(e *journalEntry, move *checkoutMove) error {
	e.Files, e.Index = map[string]transition[fileState]{}, map[string]transition[gitops.Staged]{}
	e.Folders = map[string]fs.FileMode{}
	if err := os.Mkdir(e.dir, 0o700); err != nil {
		return err
	}
	if err := e.save(); err != nil {
		return err
	}
	if err := syncFolders(j.dir, filepath.Dir(j.dir), j.repo.GitDir); err != nil || move == nil {
		return err
	}
	return e.backUp(move)
}

// backUp copies the files of the move into the entry's folder.
func (e *journalEntry) backUp(move *checkoutMove) error {
	var mu sync.Mutex
	copies := map[string]bool{}
	err := forEachFile(slices.Collect(maps.Keys(move.have)), func(name string) error {
		state, content, err := move.files.read(name)
		if err != nil {
			return err
		}
		backup := filepath.Join(e.dir, state.Blob)
		mu.Lock()
		needed := state.Blob != "" && !copies[backup]
		if needed {
			copies[backup] = true
		}
		e.Files[name] = transition[fileState]{state, state}
		mu.Unlock()
		if !needed {
			return nil
		}
		return writeFile(backup, content, 0o600)
	})
	if err == nil {
		err = forEachFile(slices.Collect(maps.Keys(copies)), syncPath)
	}
	if err != nil {
		return fmt.Errorf("back up your files: %w", err)
	}
	for name := range move.have {
		for dir := name; dir != "."; dir = path.Dir(dir) {
			if _, known := e.Folders[dir]; !known {
				e.Folders[dir] = move.files.folderMode(dir)
			}
		}
	}
	return e.save()
}

// noteFiles records that after the landing the named files are as they are in files.
func (e *journalEntry) noteFiles(files userFiles, names iter.Seq[string]) (err error) {
	for name := range names {
		file := e.Files[name]
		if file.After, _, err = files.read(name); err != nil {
			return err
		}
		e.Files[name] = file
	}
	return e.save()
}

// apply changes the files, the index and the ref, in that order. The entry is
// saved before each change, so that a kill at any point can be taken back.
func (j *journal) apply(ctx context.Context, e *journalEntry, move *checkoutMove, commit func() (gitops.Hash, error)) error {
	if move != nil {
		if err := e.writeFiles(ctx, move); err != nil {
			return err
		}
	}
	if e.Branches != nil {
		return j.makeBranches(e)
	}
	if commit == nil {
		return j.markApplied(e, true)
	}
	to, err := commit()
	if err != nil {
		return err
	}
	// Hooks take time, and the user may have switched branches meanwhile.
	now, err := findTarget(ctx, j.repo, branchName(e.Ref))
	if err != nil {
		return err
	}
	if now != (target{ref: e.Ref, at: gitops.ParseHash(e.From), here: e.Here}) {
		return &trail.Refusal{Reason: e.Ref.Short() + " was moved or switched in the meantime", Remedy: "Nothing was changed. Try again."}
	}
	// An interrupt from here on would leave it unknown what git had done.
	ctx = context.WithoutCancel(ctx)
	e.To = hashText(to)
	if move == nil {
		err = e.save()
	} else {
		err = j.stage(ctx, e, move)
	}
	if err != nil {
		return err
	}
	return j.repo.MoveBranch(ctx, e.Ref, now.at, to, "baton: "+string(e.Run))
}

// stage sets the move's index entries, unless the user has staged something at
// its paths since it was planned.
func (j *journal) stage(ctx context.Context, e *journalEntry, move *checkoutMove) error {
	index := j.repo.OwnIndex()
	now, err := index.Staged(ctx, slices.Collect(maps.Keys(move.stage)))
	if err == nil {
		err = inTheWay(lostEntries(now, move.staged, move.stage)...)
	}
	if err != nil {
		return err
	}
	for name, after := range move.stage {
		e.Index[name] = transition[gitops.Staged]{move.staged[name], after}
	}
	// A file that a hook rewrote counts as the landing's only if the commit holds it
	// as it now is. Any other change may be the user's, which undo must not lose.
	var rewritten gitops.Edits
	if len(move.adopted) > 0 {
		found, err := j.inspect(ctx, move.adopted)
		if err != nil {
			return err
		}
		rewritten = found.have
		maps.DeleteFunc(rewritten, func(name string, entry gitops.Entry) bool { return entry != move.stage[name].Entry })
	}
	if err := e.noteFiles(j.files, maps.Keys(rewritten)); err != nil {
		return err
	}
	if err := index.Stage(ctx, move.stage); err != nil {
		return err
	}
	index.Refresh(ctx)
	return nil
}

// markApplied sets or clears the AppliedMark of the runs that the entry left uncommitted, whole.
func (j *journal) markApplied(e *journalEntry, applied bool) (err error) {
	if !e.Applied {
		return nil
	}
	for _, id := range append([]trail.ID{e.Run}, e.Earlier...) {
		mark := AppliedMark(j.repo, id)
		if applied {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(mark), 0o700), os.WriteFile(mark, nil, 0o600))
		} else {
			err = errors.Join(err, os.RemoveAll(mark))
		}
	}
	return err
}

// abandon puts the checkout back after cause stopped a landing, and returns
// what to tell the user.
func (j *journal) abandon(ctx context.Context, e *journalEntry, cause error) error {
	copies, err := j.setAside(e)
	if err == nil {
		err = j.restore(ctx, e)
	}
	if err != nil {
		cause = fmt.Errorf("%s\nThe checkout could not be put back: %w; `git baton undo` tries again", cause.Error(), err)
	} else if failed, ok := errors.AsType[*gitops.Error](cause); ok {
		cause = &trail.Refusal{Reason: failed.Error(), Remedy: "Nothing was changed."}
	}
	if copies == "" {
		return cause
	}
	remark := "\nWhat you or a hook wrote to the landing's files meanwhile is kept in " + copies + "."
	if refusal, ok := errors.AsType[*trail.Refusal](cause); ok {
		refusal.Remedy += remark
		return refusal
	}
	return fmt.Errorf("%w%s", cause, remark)
}

// setAside copies the files that have changed since the landing wrote them, and
// returns their folder, or "" if there are none. Nothing tells a hook's edit
// from one that the user saved while the hook ran.
func (j *journal) setAside(e *journalEntry) (dir string, err error) {
	for name, file := range e.Files {
		now, content, err := j.files.read(name)
		if err != nil {
			return dir, err
		}
		if now.Blob == "" || file.knows(now) {
			continue
		}
		if dir == "" {
			if dir, err = os.MkdirTemp(filepath.Dir(j.dir), "edited-"); err != nil {
				return "", err
			}
		}
		if err := userFiles(dir).replace(name, now.Mode, content); err != nil {
			return dir, err
		}
	}
	return dir, nil
}
