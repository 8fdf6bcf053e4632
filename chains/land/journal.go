package land

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// journalDepth is how many landings can be taken back, one after another.
const journalDepth = 10

// journal is a checkout's recent landings: a numbered folder for each, holding
// its entry and a copy of every file that it replaced. Copies are plain files,
// out of reach of filters, of `git gc` and of a push.
type journal struct {
	repo  *gitops.Repo
	files userFiles
	lock  *flock.Flock
	// dir holds the numbered folders, and scratch what is needed only while the lock is held.
	dir, scratch string
	numbers      []int
}

// journalEntry is what one landing changed. Its fields, and theirs, are stored by name.
type journalEntry struct {
	Run trail.ID
	// Ref moved From one commit To another. It is empty if only files changed.
	Ref      gitops.Ref
	From, To string
	// Branches are those that a split made, with their commits.
	Branches map[gitops.Ref]string
	// Here says that the checkout changed, and Applied that the whole run was
	// left in it uncommitted.
	Here, Applied bool
	// Earlier are the runs of its line that were left in the checkout with it.
	Earlier []trail.ID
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
func openJournal(ctx context.Context, repo *gitops.Repo) (*journal, error) {
	j, err := lockJournal(ctx, repo)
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
	at, err := j.repo.ReadRef(e.Ref)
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

// settle takes back an entry that is not complete, unless its refs have already
// moved or the user has gone on working on its files.
func (j *journal) settle(ctx context.Context, e *journalEntry) error {
	moved, err := j.refsMoved(e)
	if err != nil {
		return err
	}
	if !moved {
		if err := j.takeBack(ctx, e); !errors.As(err, new(*trail.Refusal)) {
			return err
		}
	}
	e.Complete = true
	return e.save()
}

// refsMoved reports whether the entry's last change was made, which the user may
// have seen and built on. Git makes the branches of a split all at once, and the
// user may since have merged and deleted some.
func (j *journal) refsMoved(e *journalEntry) (bool, error) {
	for branch := range e.Branches {
		if at, err := j.repo.ReadRef(branch); err != nil || !at.IsZero() {
			return err == nil, err
		}
	}
	at, err := j.repo.ReadRef(e.Ref)
	return at.String() == e.To, err
}

// lockJournal is openJournal, except that a landing that was killed stays as it is.
func lockJournal(ctx context.Context, repo *gitops.Repo) (*journal, error) {
	shared := filepath.Join(repo.CommonDir, "baton")
	j := &journal{
		repo: repo, files: userFiles(repo.Dir), lock: flock.New(filepath.Join(shared, "landing.lock")),
		dir: filepath.Join(repo.GitDir, "baton", "landings"),
	}
	if err := errors.Join(os.MkdirAll(shared, 0o700), os.MkdirAll(j.dir, 0o700)); err != nil {
		return nil, fmt.Errorf("open the record of landings: %w", err)
	}
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := j.lock.TryLockContext(waiting, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, &trail.Refusal{Reason: "another landing is under way in this repository", Remedy: "Try again when it has ended."}
	} else if err != nil {
		return nil, fmt.Errorf("wait for other landings: %w", err)
	}
	folders, err := os.ReadDir(j.dir)
	if err == nil {
		j.scratch, err = os.MkdirTemp("", "git-baton-")
	}
	if err != nil {
		j.close()
		return nil, fmt.Errorf("open the record of landings: %w", err)
	}
	for _, folder := range folders {
		if n, err := strconv.Atoi(folder.Name()); err == nil {
			j.numbers = append(j.numbers, n)
		}
	}
	slices.Sort(j.numbers)
	return j, nil
}

// close lets other landings go on. Closing again does nothing.
func (j *journal) close() {
	_ = os.RemoveAll(j.scratch)
	_ = j.lock.Close()
}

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
	err := gob.NewEncoder(&data).Encode(e)
	if err == nil {
		err = userFiles(e.dir).replace(entryFile, 0o600, data.Bytes())
	}
	if err == nil {
		err = syncFolders(e.dir)
	}
	if err != nil {
		return fmt.Errorf("record the landing: %w", err)
	}
	return nil
}

// drop forgets the entry. Its file goes first, so that a kill cannot leave an
// entry whose backups are missing.
func (e *journalEntry) drop() error {
	if err := os.Remove(filepath.Join(e.dir, entryFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(e.dir)
}
