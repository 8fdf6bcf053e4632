package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Undone is a landing that was taken back, as --json prints it.
type Undone struct {
	Run trail.ID `json:"id"`
	// Branch is empty for a detached HEAD, and if only files had changed.
	Branch string `json:"branch"`
	// Commit is where the branch is again, or "" if the landing had made it.
	Commit string `json:"commit"`
	// Deleted are the branches that a split had made.
	Deleted []string `json:"deleted,omitempty"`
}

// Undo takes back the last landing made from this checkout. It refuses if the
// branch, or a file or index entry that the landing changed, has changed since,
// and without force if the landing has been pushed.
func Undo(ctx context.Context, repo *gitops.Repo, force bool) (Undone, error) {
	journal, err := lockJournal(ctx, repo)
	if err != nil {
		return Undone{}, err
	}
	defer journal.close()
	entry, err := journal.lastLanding(ctx)
	if err != nil {
		return Undone{}, err
	}
	if entry == nil {
		return Undone{}, &trail.Refusal{Reason: "there is no landing to undo in this checkout", Remedy: "`git reflog` shows how the branch has moved."}
	}
	if !force {
		if err := journal.refusePushed(ctx, entry); err != nil {
			return Undone{}, err
		}
	}
	return Undone{Run: entry.Run, Branch: branchName(entry.Ref), Commit: entry.From, Deleted: entry.branchNames()}, journal.takeBack(ctx, entry)
}

// takeBack undoes an entry, complete or not: first the ref, then the index and the files.
func (j *journal) takeBack(ctx context.Context, e *journalEntry) error {
	if e.Branches != nil {
		return j.deleteBranches(ctx, e)
	}
	from, to := gitops.ParseHash(e.From), gitops.ParseHash(e.To)
	now := target{at: from}
	if e.Ref != "" {
		var err error
		if now, err = findTarget(ctx, j.repo, branchName(e.Ref)); err != nil {
			return err
		}
		if e.Here && (!now.here || now.ref != e.Ref) {
			return &trail.Refusal{
				Reason: fmt.Sprintf("run %s landed on %s, which is no longer checked out", e.Run, e.Ref.Short()),
				Remedy: "Switch back to it, and try again.",
			}
		}
		if now.at != from && now.at != to {
			return &trail.Refusal{
				Reason: fmt.Sprintf("%s has moved since run %s landed, and undoing it would lose that", e.Ref.Short(), e.Run),
				Remedy: "Nothing was changed. Use `git revert`, or reset the branch to " + cmp.Or(e.To, e.From) + " first.",
			}
		}
		if now.here && !e.Here && now.at != from {
			return j.takeBackCheckedOut(ctx, e)
		}
	}
	if err := e.removePartials(j.files); err != nil {
		return err
	}
	staged, err := j.repo.OwnIndex().Staged(ctx, slices.Collect(maps.Keys(e.Index)))
	if err != nil {
		return err
	}
	if err := j.checkUntouched(e, staged); err != nil {
		return err
	}
	if err := e.beginUndo(staged); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if now.at != from {
		if err := j.repo.MoveBranch(ctx, e.Ref, to, from, "baton: undo "+string(e.Run)); err != nil {
			return err
		}
	}
	err = j.restore(ctx, e)
	if err != nil && now.at != from {
		// Most likely the index is locked, and then nothing else has changed.
		_ = j.repo.MoveBranch(ctx, e.Ref, from, to, "baton: "+string(e.Run))
	}
	return err
}

// beginUndo marks a complete landing as incomplete, so that after a kill the next
// command finishes the undo. Index bits that the user has set or cleared since
// the landing are kept.
func (e *journalEntry) beginUndo(staged map[string]gitops.Staged) error {
	if !e.Complete {
		return nil
	}
	for name, entry := range e.Index {
		if now := staged[name]; now.Entry == entry.After.Entry && now != entry.After {
			entry.Before.Skipped = now.Skipped && entry.Before.Exists()
			entry.Before.Assumed = now.Assumed && entry.Before.Exists()
			e.Index[name] = entry
		}
	}
	e.Complete = false
	return e.save()
}

// checkUntouched refuses if restoring the entry would overwrite later work.
func (j *journal) checkUntouched(e *journalEntry, staged map[string]gitops.Staged) error {
	before, after := map[string]gitops.Staged{}, map[string]gitops.Staged{}
	for name, entry := range e.Index {
		before[name], after[name] = entry.Before, entry.After
	}
	edited := lostEntries(staged, after, before)
	goes := func(name string) bool { file, known := e.Files[name]; return known && file.Before.Blob == "" }
	for name, file := range e.Files {
		now, _, err := j.files.read(name)
		if err != nil {
			return err
		}
		// A hook that was cut off may have changed a file, which the user can then move away.
		if !file.knows(now) && (e.Complete || now.Blob != "") {
			edited = append(edited, name)
		} else if file.Before.Blob != "" {
			edited = append(edited, j.files.obstacles(name, goes)...)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	slices.Sort(edited)
	remedy := "Nothing was changed. Put them back as the landing left them, and try again."
	if !e.Complete {
		remedy = "Nothing was changed. Move them out of the way, and try again."
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("these files have changed since run %s landed, and undoing it would lose that:", e.Run), Paths: slices.Compact(edited),
		Remedy: remedy,
	}
}

// takeBackCheckedOut undoes a landing on a branch that the user has since
// switched to, so that the files must follow.
func (j *journal) takeBackCheckedOut(ctx context.Context, e *journalEntry) error {
	if e.From == "" {
		return &trail.Refusal{
			Reason: fmt.Sprintf("undoing run %s deletes the branch %s, which is checked out", e.Run, e.Ref.Short()),
			Remedy: "Switch to another, and try again.",
		}
	}
	from, err := j.repo.ReadCommit(gitops.ParseHash(e.From))
	if err != nil {
		return err
	}
	to, err := j.repo.ReadCommit(gitops.ParseHash(e.To))
	if err != nil {
		return err
	}
	move, err := j.planMove(ctx, to.Tree, from.Tree, nil)
	if err != nil {
		return err
	}
	if err := e.beginUndo(nil); err != nil {
		return err
	}
	back := &journalEntry{Run: e.Run, Ref: e.Ref, From: e.To, Reverses: true}
	if err := j.transact(ctx, back, move, func() (gitops.Hash, error) { return from.Hash, nil }); err != nil {
		return err
	}
	if err := back.drop(); err != nil {
		return err
	}
	return e.drop()
}

// restore puts back the entry's files and index entries, and drops it.
func (j *journal) restore(ctx context.Context, e *journalEntry) error {
	index := j.repo.OwnIndex()
	staged, err := index.Staged(ctx, slices.Collect(maps.Keys(e.Index)))
	if err != nil {
		return err
	}
	// The index goes first: it is the part that another git may have locked.
	stage, intended := map[string]gitops.Staged{}, map[string]gitops.Staged{}
	for name, entry := range e.Index {
		if staged[name] == entry.Before {
			continue
		}
		stage[name] = entry.Before.With(entry.Before.Entry)
		if entry.Before.Intended && e.Files[name].Before.Blob != "" {
			intended[name] = entry.Before
		}
	}
	if err := index.Stage(ctx, stage); err != nil {
		return err
	}
	restored, err := e.restoreFiles(j.files)
	if err != nil {
		return err
	}
	// An intent to add can be declared only for a file that is there.
	if err := index.Stage(ctx, intended); err != nil {
		return err
	}
	if len(stage)+restored > 0 {
		index.Refresh(ctx)
	}
	// The backups may go only once the disk has what was restored from them.
	dirs := []string{j.repo.Dir}
	for name := range e.Folders {
		if j.files.folderMode(name) != 0 {
			dirs = append(dirs, j.files.path(name))
		}
	}
	if err := errors.Join(syncFolders(dirs...), j.markApplied(e, false)); err != nil {
		return err
	}
	return e.drop()
}

// restoreFiles returns how many files it has put back. Each is replaced in one
// step, so a kill leaves it as it was either before or after the landing.
func (e *journalEntry) restoreFiles(files userFiles) (int, error) {
	if err := e.removePartials(files); err != nil {
		return 0, err
	}
	var changed []string
	for name, file := range e.Files {
		if now, _, err := files.read(name); err == nil && now == file.Before {
			continue
		}
		if file.Before.Blob != "" {
			changed = append(changed, name)
		} else if err := files.remove(name); err != nil {
			return 0, err
		}
	}
	if err := files.restoreFolders(e.Folders); err != nil {
		return 0, err
	}
	return len(changed), forEachFile(changed, func(name string) error {
		before := e.Files[name].Before
		content, err := os.ReadFile(filepath.Join(e.dir, before.Blob))
		if err != nil {
			return fmt.Errorf("read the backup of %s: %w", name, err)
		}
		return files.replace(name, before.Mode, content)
	})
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
