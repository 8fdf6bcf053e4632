package trail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/agents/models"
	"gitbaton/chains"
)

// Local returns the folder for what this clone alone knows of a run.
func (t *Trail) Local(id ID) string {
	return filepath.Join(t.Repo.CommonDir, "baton", "runs", string(id))
}

// Local returns the folder for what this clone alone knows of the run. It
// exists only where the run was started or resumed.
func (r *Run) Local() string { return r.Trail.Local(r.ID) }

// LocalFile returns the path of a step's file there. A fetched commit can
// claim any id, so the id is escaped.
func (r *Run) LocalFile(step chains.StepID, suffix string) string {
	return filepath.Join(r.Local(), url.PathEscape(string(step))+suffix)
}

// Transcript returns the path of a step's conversation.
func (r *Run) Transcript(step chains.StepID) string { return r.LocalFile(step, ".jsonl") }

// ErrRunning means that another process is running the run.
var ErrRunning = errors.New("is running in another process")

// Lock is the right to run a run. The system takes it back if its process dies.
type Lock struct {
	file  *flock.Flock
	live  string
	owner *os.File
}

// Lock takes the run, or fails with ErrRunning. Reload the run afterwards.
func (r *Run) Lock() (*Lock, error) {
	// Reading a run's status holds the lock for an instant.
	return r.Trail.lock(r.ID, 250*time.Millisecond)
}

// TryLock takes a run without loading it and without waiting, or fails with ErrRunning.
func (t *Trail) TryLock(id ID) (*Lock, error) { return t.lock(id, 0) }

func (t *Trail) lock(id ID, wait time.Duration) (*Lock, error) {
	dir := t.Local(id)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("lock run %s: %w", id, err)
	}
	lock := &Lock{file: flock.New(filepath.Join(dir, "lock")), live: filepath.Join(dir, "live.json")}
	locked, err := lock.file.TryLock()
	if err == nil && !locked {
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		defer cancel()
		locked, _ = lock.file.TryLockContext(ctx, 5*time.Millisecond)
		if !locked {
			err = fmt.Errorf("run %s %w; see `git baton status %s`", id, ErrRunning, id.Short())
		}
	}
	if err != nil {
		return nil, err
	}
	if lock.owner, err = lockOwnerFile(dir); err != nil {
		return nil, errors.Join(err, lock.file.Close())
	}
	return lock, nil
}

// Activity is a step that is under way, or queued.
type Activity struct {
	ID    chains.StepID
	Agent string
	// The rest is left out while it is queued, as hundreds can be.
	Model, Title string `json:",omitzero"`
	// Doing is its current tool call, or what it waits for.
	Doing   string       `json:",omitzero"`
	Started time.Time    `json:",omitzero"`
	Usage   models.Usage `json:",omitzero"`
}

// Queued reports whether it is a fan-out's member that waits for its turn.
func (a Activity) Queued() bool { return a.Started.IsZero() }

// Publish tells other processes what is under way.
func (l *Lock) Publish(steps []Activity) error {
	text, err := json.Marshal(steps)
	if err != nil {
		return err
	}
	return ReplaceLocal(l.live, text)
}

// ReplaceLocal writes a file that only this clone has, so that a kill leaves
// the old one or the new. The caller holds the lock that covers it.
func ReplaceLocal(name string, content []byte) error {
	if err := os.WriteFile(name+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

// Release gives the run up in good order. Releasing it again does nothing.
func (l *Lock) Release() {
	if l.file.Locked() {
		_ = os.Remove(l.live)
	}
	l.Close()
}

// Close gives the run up and leaves its Liveness as it was.
func (l *Lock) Close() {
	_ = l.owner.Close()
	_ = l.file.Close()
}

// Liveness is what is known of the process that last ran a run.
type Liveness struct {
	// Alive means that it still is running it; Died, that it was killed.
	Alive, Died bool
	// Started means that it has got as far as running steps.
	Started bool
	// Steps is what it is, or was, working on.
	Steps []Activity
}

// Liveness asks the system, never a stored process id, whether a run is running.
func (t *Trail) Liveness(id ID) (Liveness, error) { return LivenessAt(t.Local(id)) }

// LivenessAt is Liveness for the run whose Local folder is given.
func LivenessAt(local string) (Liveness, error) {
	probe := flock.New(filepath.Join(local, "lock"), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return Liveness{}, nil
	} else if err != nil {
		return Liveness{}, fmt.Errorf("ask whether run %s is running: %w", filepath.Base(local), err)
	}
	defer probe.Close()
	liveness := Liveness{Alive: !free}
	if text, err := os.ReadFile(filepath.Join(local, "live.json")); err == nil {
		liveness.Died, liveness.Started = free, true
		_ = json.Unmarshal(text, &liveness.Steps) // a power cut can leave it empty
	}
	return liveness, nil
}
