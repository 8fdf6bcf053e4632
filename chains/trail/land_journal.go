package trail

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/gitops"
)

// journalDepth is how many landings can be taken back, one after another.
const journalDepth = 10

// journal is a checkout's recent landings: a numbered folder for each, holding
// its entry and a copy of every file that it replaced. Copies are plain files,
// out of reach of filters, of `git gc` and of a push.
type journal struct {
	trail   *Trail
	dir     string
	lock    *flock.Flock
	numbers []int
}

// journalEntry is what one landing changed.
type journalEntry struct {
	Run ID
	// Ref moved From one commit To another. It is empty if only files changed.
	Ref      gitops.Ref
	From, To string
	// Here says that the checkout changed, and Applied that the whole run was
	// left in it uncommitted.
	Here, Applied bool
	// Complete is false from before the first change until after the last, and
	// again while the landing is being undone.
	Complete bool
	// Reverses says that the entry is itself the undoing of the one before it.
	Reverses bool
	Files    map[string]transition[fileState]
	Index    map[string]transition[gitops.Staged]
	// Folders is the mode that each one above the files had, or zero.
	Folders map[string]fs.FileMode

	dir string
}

type transition[T comparable] struct{ Before, After T }

func (t transition[T]) knows(state T) bool { return state == t.Before || state == t.After }

// openJournal waits for other landings in the repository, and takes back one
// that was killed half-way.
func (t *Trail) openJournal(ctx context.Context) (*journal, error) {
	j, err := t.lockJournal(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := j.lastLanding(ctx)
	if entry != nil && !entry.Complete {
		err = j.settle(ctx, entry)
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// lastLanding returns the newest landing, or nil. If a killed undo has left an
// entry of its own, that is finished with or taken back first.
func (j *journal) lastLanding(ctx context.Context) (*journalEntry, error) {
	e, err := j.last()
	if e == nil || !e.Reverses {
		return e, err
	}
	at, err := j.trail.Repo.ReadRef(e.Ref)
	if err != nil {
		return nil, err
	}
	if at.String() == e.From {
		err = j.takeBack(ctx, e)
	} else {
		err = e.drop()
	}
	if err != nil {
		return nil, err
	}
	return j.last()
}

// settle takes back an entry that is not complete, unless its ref has already
// moved or the user has gone on working on its files.
func (j *journal) settle(ctx context.Context, e *journalEntry) error {
	at, err := j.trail.Repo.ReadRef(e.Ref)
	if err != nil {
		return err
	}
	if at.String() != e.To {
		if err := j.takeBack(ctx, e); !errors.As(err, new(*Refusal)) {
			return err
		}
	}
	e.Complete = true
	return e.save()
}

func (t *Trail) lockJournal(ctx context.Context) (*journal, error) {
	shared := filepath.Join(t.Repo.CommonDir, "baton")
	j := &journal{trail: t, dir: filepath.Join(t.Repo.GitDir, "baton", "landings"), lock: flock.New(filepath.Join(shared, "landing.lock"))}
	if err := errors.Join(os.MkdirAll(shared, 0o700), os.MkdirAll(j.dir, 0o700)); err != nil {
		return nil, err
	}
	patience, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := j.lock.TryLockContext(patience, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, &Refusal{Reason: "another landing is under way in this repository", Remedy: "Try again when it has ended."}
	} else if err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(j.dir)
	if err != nil {
		j.close()
		return nil, err
	}
	for _, folder := range folders {
		if n, err := strconv.Atoi(folder.Name()); err == nil {
			j.numbers = append(j.numbers, n)
		}
	}
	slices.Sort(j.numbers)
	return j, nil
}

func (j *journal) close() { _ = j.lock.Close() }

func (j *journal) folder(number int) string { return filepath.Join(j.dir, strconv.Itoa(number)) }

// entryFile is in gob, since JSON would alter a path that is not UTF-8.
const entryFile = "entry.gob"

// last returns the newest entry, or nil.
func (j *journal) last() (*journalEntry, error) {
	for _, number := range slices.Backward(j.numbers) {
		entry := &journalEntry{dir: j.folder(number)}
		data, err := os.ReadFile(filepath.Join(entry.dir, entryFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue // it was taken back, or never began
		}
		if err == nil {
			err = gob.NewDecoder(bytes.NewReader(data)).Decode(entry)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the record of the last landing: %w; delete %s to go on without it", err, entry.dir)
		}
		return entry, nil
	}
	return nil, nil
}

// save replaces the entry on disk, and returns once a power cut cannot lose it
// or the backups that were written before it.
func (e *journalEntry) save() error {
	var data bytes.Buffer
	file := filepath.Join(e.dir, entryFile)
	err := gob.NewEncoder(&data).Encode(e)
	if err == nil {
		err = writeSynced(file+".new", data.Bytes(), 0o600)
	}
	if err == nil {
		err = os.Rename(file+".new", file)
	}
	if err == nil {
		err = syncFolders(e.dir)
	}
	if err != nil {
		return fmt.Errorf("record the landing: %w", err)
	}
	return nil
}

// drop forgets the entry, before its backups, without which it could not be undone.
func (e *journalEntry) drop() error {
	if err := os.Remove(filepath.Join(e.dir, entryFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(e.dir)
}

// transact makes the move, if there is one, and then points the entry's ref at
// what commit returns, if that is not nil. It does all of that or none.
func (j *journal) transact(ctx context.Context, e *journalEntry, move *checkoutMove, commit func() (gitops.Hash, error)) error {
	number := slices.Max(append(j.numbers, 0)) + 1
	e.dir, e.Here = j.folder(number), move != nil
	err := j.begin(e)
	if err == nil && move != nil {
		err = e.backUp(move)
	}
	if err != nil {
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

// begin saves an entry that has changed nothing yet. From then on, undo means
// this landing and not the one before.
func (j *journal) begin(e *journalEntry) error {
	e.Files, e.Index = map[string]transition[fileState]{}, map[string]transition[gitops.Staged]{}
	e.Folders = map[string]fs.FileMode{}
	if err := os.Mkdir(e.dir, 0o700); err != nil {
		return err
	}
	if err := e.save(); err != nil {
		return err
	}
	return syncFolders(j.dir, filepath.Dir(j.dir), j.trail.Repo.GitDir)
}

// backUp copies the files of the move into the entry's folder.
func (e *journalEntry) backUp(move *checkoutMove) error {
	var mu sync.Mutex
	copied := map[string]bool{"": true}
	err := forEachFile(slices.Collect(maps.Keys(move.have)), func(name string) error {
		state, content, err := move.files.read(name)
		if err != nil {
			return err
		}
		mu.Lock()
		known := copied[state.Blob]
		copied[state.Blob] = true
		e.Files[name] = transition[fileState]{state, state}
		mu.Unlock()
		if known {
			return nil
		}
		return writeSynced(filepath.Join(e.dir, state.Blob), content, 0o600)
	})
	if err != nil {
		return fmt.Errorf("back up your files: %w", err)
	}
	for name := range move.have {
		for dir := name; dir != "."; dir = path.Dir(dir) {
			e.Folders[dir] = move.files.folderMode(dir)
		}
	}
	return e.save()
}

// noteFiles records what some files are to be, or have become: as in files.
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

// noteAdmitted records the files that a hook rewrote, if the commit holds them
// as they now are. Any other change may be the user's, which undo must not lose.
func (j *journal) noteAdmitted(ctx context.Context, e *journalEntry, move *checkoutMove) error {
	if len(move.admitted) == 0 {
		return e.save()
	}
	now, err := j.trail.inspect(ctx, move.admitted)
	if err != nil {
		return err
	}
	defer now.close()
	maps.DeleteFunc(now.have, func(name string, entry gitops.Entry) bool { return entry != move.stage[name].Entry })
	return e.noteFiles(move.files, maps.Keys(now.have))
}

func (j *journal) apply(ctx context.Context, e *journalEntry, move *checkoutMove, commit func() (gitops.Hash, error)) error {
	repo := j.trail.Repo
	if move != nil {
		if err := e.writeFiles(ctx, move); err != nil {
			return err
		}
	}
	if commit == nil {
		return j.trail.markApplied(e, true)
	}
	to, err := commit()
	if err != nil {
		return err
	}
	// Hooks take time, and the user may have switched branches meanwhile.
	now, err := j.trail.findTarget(ctx, target{ref: e.Ref}.branch())
	if err != nil {
		return err
	}
	if now != (target{ref: e.Ref, at: gitops.ParseHash(e.From), here: e.Here}) {
		return &Refusal{Reason: e.Ref.Short() + " was moved or switched in the meantime", Remedy: "Nothing was changed. Try again."}
	}
	// An interrupt from here on would leave it unknown what git had done.
	ctx = context.WithoutCancel(ctx)
	e.To = hashText(to)
	if move == nil {
		if err := e.save(); err != nil {
			return err
		}
		return repo.MoveBranch(ctx, e.Ref, now.at, to, "baton: "+string(e.Run))
	}
	if err := move.checkIndex(ctx); err != nil {
		return err
	}
	for name, after := range move.stage {
		e.Index[name] = transition[gitops.Staged]{move.staged[name], after}
	}
	if err = j.noteAdmitted(ctx, e, move); err == nil {
		err = repo.OwnIndex().Stage(ctx, move.stage)
	}
	if err != nil {
		return err
	}
	repo.OwnIndex().Refresh(ctx)
	return repo.MoveBranch(ctx, e.Ref, now.at, to, "baton: "+string(e.Run))
}

// appliedMark is the only lasting sign of a landing that made no commit.
func (t *Trail) appliedMark(id ID) string {
	return filepath.Join(t.Repo.CommonDir, "baton", "applied", string(id))
}

func (t *Trail) wasApplied(id ID) bool {
	_, err := os.Stat(t.appliedMark(id))
	return err == nil
}

func (t *Trail) markApplied(e *journalEntry, applied bool) error {
	mark := t.appliedMark(e.Run)
	switch {
	case !e.Applied:
		return nil
	case !applied:
		return os.RemoveAll(mark)
	}
	return errors.Join(os.MkdirAll(filepath.Dir(mark), 0o700), os.WriteFile(mark, nil, 0o600))
}
