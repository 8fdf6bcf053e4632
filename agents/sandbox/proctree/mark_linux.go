package proctree

import (
	"math/rand/v2"
	"os/exec"
	"strconv"

	"golang.org/x/sys/unix"
)

// mark is a random value of RLIMIT_LOCKS, a limit that Linux has not enforced
// since 2.4.25. Unlike a session, a variable or a descriptor, it survives all
// that a daemon does to detach itself, and /proc shows it for every process.
type mark unix.Rlimit

func newMark() mark {
	var inherited unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &inherited) == nil && inherited.Max != unix.RLIM_INFINITY {
		// We run in another step. Its mark stays as the hard limit, so that its
		// end is the end of our processes too.
		return mark{Cur: inherited.Max/2 + rand.Uint64N(inherited.Max/2+1), Max: inherited.Max}
	}
	n := 1<<61 + rand.Uint64N(1<<61)
	return mark{Cur: n, Max: n}
}

// String is the mark as /proc shows it. A limit that an administrator set is
// too small to be unique, so it gives a text that no process shows.
func (m mark) String() string {
	if m.Cur < 1<<48 {
		return "none"
	}
	return strconv.FormatUint(m.Cur, 10)
}

func (m mark) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	// This fails for a process that has ended or changed its user. Its group
	// is on record all the same.
	_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_LOCKS, (*unix.Rlimit)(&m), nil)
	return nil
}
