package trail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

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
