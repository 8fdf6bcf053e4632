// Package proctree makes processes die with the step that started them: daemons
// that left their session too, and also when git-baton itself is killed.
//
// Each process gets a mark that its descendants inherit. A small shell process,
// the reaper, kills whatever bears the mark when it is told to, or when the pipe
// from us closes. So a crash is cleaned up by the same code as an orderly end.
package proctree

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

//go:embed reaper.sh
var reaperScript string

// Tree is some processes and all their descendants.
type Tree struct {
	mark    mark
	reaper  *exec.Cmd
	orders  io.WriteCloser
	replies io.Reader

	mu      sync.Mutex
	groups  []int // process groups that may have members
	started bool  // since the last Kill
	closed  bool
}

// New starts a reaper. Should this process die before Close, the reaper also
// removes the folders in leftovers.
func New(leftovers ...string) (*Tree, error) {
	t := &Tree{mark: newMark()}
	t.reaper = exec.Command("/bin/sh", append([]string{"-c", reaperScript, "git-baton-reaper", runtime.GOOS, t.mark.String()}, leftovers...)...)
	t.reaper.Dir, t.reaper.Env = "/", []string{"LC_ALL=C", "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	// In its own session it outlives Ctrl-C and a closed terminal.
	t.reaper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var err error
	if t.orders, err = t.reaper.StdinPipe(); err != nil {
		return nil, err
	}
	if t.replies, err = t.reaper.StdoutPipe(); err != nil {
		return nil, errors.Join(err, t.orders.Close())
	}
	if err := t.reaper.Start(); err != nil {
		return nil, err
	}
	return t, nil
}

// Start starts cmd as a member of the tree. It leads a new
// session, so it cannot prompt on our terminal, and its pid names its group.
func (t *Tree) Start(cmd *exec.Cmd) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return errors.New("the step has ended")
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	if err := t.mark.start(cmd); err != nil {
		return err
	}
	t.started = true
	t.groups = append(t.groups, cmd.Process.Pid)
	t.report()
	return nil
}

// Wait waits for a command that Start started.
func (t *Tree) Wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report()
	return err
}

// report tells the reaper which groups are left. An empty one is forgotten,
// because its number may go to a stranger.
func (t *Tree) report() {
	t.groups = slices.DeleteFunc(t.groups, func(group int) bool { return syscall.Kill(-group, 0) != nil })
	var line strings.Builder
	for _, group := range t.groups {
		line.WriteString(" -" + strconv.Itoa(group))
	}
	fmt.Fprintln(t.orders, line.String())
}

// Kill kills every member. More may be started afterwards.
func (t *Tree) Kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kill()
}

func (t *Tree) kill() {
	if !t.started {
		return
	}
	t.report()
	fmt.Fprintln(t.orders, "kill")
	if _, err := t.replies.Read(make([]byte, 1)); err != nil {
		// Something has killed the reaper; the groups are still within reach.
		for _, group := range t.groups {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
	t.started, t.groups = false, nil
}

// Close kills every member and the reaper. It may be called more than once.
func (t *Tree) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return
	}
	t.closed = true
	t.kill()
	_ = t.reaper.Process.Kill()
	_ = t.reaper.Wait()
}
