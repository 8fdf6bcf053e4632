package trail

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"gitbaton/agents/models"
	"gitbaton/chains"
)

// ErrRunning means that another process is running the run.
var ErrRunning = errors.New("is running in another process")

// Lock is the right to run a run. The system takes it back if its process dies.
type Lock struct {
	file  *flock.Flock
	dir   string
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
	lock := &Lock{file: flock.New(filepath.Join(dir, "lock")), dir: dir}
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
	Doing string `json:",omitzero"`
	// Latest is the last line of its running command, or of the reply that is coming.
	Latest  string       `json:",omitzero"`
	Started time.Time    `json:",omitzero"`
	Usage   models.Usage `json:",omitzero"`
}

// Queued reports whether it is a fan-out's member that waits for its turn.
func (a Activity) Queued() bool { return a.Started.IsZero() }

// The files that tell other processes of a run's steps. The queue is apart, since
// it can be long, and is written once for a fan-out.
const (
	liveFile  = "live.json"
	queueFile = "queue.json"
)

// Publish tells other processes what is under way.
func (l *Lock) Publish(steps []Activity) error { return l.write(liveFile, steps) }

// PublishQueue tells other processes which steps a fan-out is to run.
func (l *Lock) PublishQueue(steps []Activity) error { return l.write(queueFile, steps) }

func (l *Lock) write(name string, steps []Activity) error {
	text, err := json.Marshal(steps)
	if err != nil {
		return err
	}
	return ReplaceLocal(filepath.Join(l.dir, name), text)
}

// Release gives the run up in good order. Releasing it again does nothing.
func (l *Lock) Release() {
	if l.file.Locked() {
		_ = os.Remove(filepath.Join(l.dir, liveFile))
		_ = os.Remove(filepath.Join(l.dir, queueFile))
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
	// Steps is what it is, or was, working on. Queued ones come first, and may have started or ended since.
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
	if live, found := readActivities(filepath.Join(local, liveFile)); found {
		queue, _ := readActivities(filepath.Join(local, queueFile))
		liveness.Died, liveness.Started, liveness.Steps = free, true, append(queue, live...)
	}
	return liveness, nil
}

func readActivities(file string) (steps []Activity, found bool) {
	text, err := os.ReadFile(file)
	_ = json.Unmarshal(text, &steps) // a power cut can leave it empty
	return steps, err == nil
}

// ownerFile is locked by the process that runs a run. Unlike the run's own
// lock, this kind lets the system name that process, so no process id is stored
// that could go stale.
const ownerFile = "holder"

// lockOwnerFile makes this process known as the run's until the file is closed.
func lockOwnerFile(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, ownerFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return file, nil
}

// Wake continues the job that is running a run, in case it is suspended.
func (t *Trail) Wake(id ID) error {
	file, err := os.Open(filepath.Join(t.Local(id), ownerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("find the process of run %s: %w", id, err)
	}
	defer file.Close()
	owner := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &owner); err != nil {
		return fmt.Errorf("find the process of run %s: %w", id, err)
	}
	if owner.Type == unix.F_UNLCK || owner.Pid <= 0 {
		return nil // there is none, or it is this one, or it is in another container
	}
	// Ctrl-Z suspends the whole process group. Group 1 cannot be named: kill
	// takes -1 for every process.
	target := int(owner.Pid)
	if group, err := unix.Getpgid(target); err == nil && group > 1 {
		target = -group
	}
	if err := unix.Kill(target, unix.SIGCONT); err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("continue process %d of run %s: %w", owner.Pid, id, err)
	}
	return nil
}
