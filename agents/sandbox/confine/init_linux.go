package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// initName is the name under which this program is a box's init.
const initName = "git-baton-sandbox"

// Taking over here, and not in main, lets every program that holds this
// package make boxes, and spares init the rest of the program's start.
func init() {
	if len(os.Args) == 1 && os.Args[0] == initName {
		serveBox()
		os.Exit(0)
	}
}

// boxInit is the first process of a box: it confines, starts and reaps commands.
type boxInit struct {
	setUp      setUp
	supervisor *supervisor
	// confined runs functions on the one thread that is restricted. Landlock,
	// seccomp and capabilities belong to a thread, and pass to what it forks.
	confined chan func()

	mu      sync.Mutex
	waiting map[int]chan syscall.WaitStatus // by process id
}

// serveBox answers requests until the process that made the box closes it or dies.
func serveBox() {
	control, err := connOf(os.NewFile(3, "control"))
	if err != nil {
		return
	}
	b := &boxInit{confined: make(chan func()), waiting: map[int]chan syscall.WaitStatus{}}
	// With handlers, a command's `kill 1` does not end the box, and commands
	// start with the default ones even under nohup.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGCHLD, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	go func() {
		for range signals {
			b.reap()
		}
	}()
	for {
		files, err := receiveFiles(control)
		if err != nil {
			break
		}
		go b.serve(files[0], files[1:])
	}
	b.killAll()
}

func (b *boxInit) serve(socket *os.File, files []*os.File) {
	conn, err := connOf(socket)
	if err != nil {
		return
	}
	defer conn.Close()
	var r request
	var answer reply
	switch err = json.NewDecoder(conn).Decode(&r); {
	case err != nil:
	case r.SetUp != nil:
		err = b.confine(*r.SetUp)
	case r.Start != nil:
		r.Start.Files = files
		answer.Status, err = b.run(*r.Start, conn)
	case r.Listen != nil:
		err = b.listen(r.Listen.Network, r.Listen.Address, files[0])
	case r.Refused:
		answer.Refused = b.supervisor.takeRefused()
	case r.KillAll:
		b.killAll()
	}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(answer) // nobody is left to tell
}

func (b *boxInit) confine(s setUp) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setUp = s
	policy := s.Policy
	b.supervisor = newSupervisor(s.Backend, policy)
	// Commands run as the same user, and must not reach into this process.
	err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	if err == nil && s.Backend == Namespaces {
		err = enterRoot(policy)
	}
	if err != nil {
		return err
	}
	restricted := make(chan error)
	go func() {
		runtime.LockOSThread()
		restricted <- b.restrictThread(policy)
		for f := range b.confined {
			f()
		}
	}()
	return <-restricted
}

func (b *boxInit) restrictThread(policy Policy) error {
	if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), dropCapabilities()); err != nil {
		return fmt.Errorf("give up privileges: %w", err)
	}
	if b.setUp.Backend == Landlock {
		if err := applyLandlock(policy); err != nil {
			return err
		}
	}
	return b.supervisor.filterThread()
}

func capabilities() (unix.CapUserData, error) {
	var held [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0])
	return held[0], err
}

// dropCapabilities leaves root, as in a container, with what builds need and
// nothing that reads other processes or reaches around the file system.
func dropCapabilities() error {
	const kept = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
		1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
	held, err := capabilities()
	if err != nil {
		return err
	}
	left := [2]unix.CapUserData{{Effective: held.Effective & kept, Permitted: held.Permitted & kept}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &left[0])
}

// run starts a command, says so on conn, and waits for it. The end of conn's
// input kills it.
func (b *boxInit) run(command Command, conn *net.UnixConn) (syscall.WaitStatus, error) {
	pid, ended, err := b.start(command)
	if err != nil {
		return 0, err
	}
	_ = json.NewEncoder(conn).Encode(reply{}) // if nobody listens, the input ends too
	cancelled := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		close(cancelled)
	}()
	select {
	case status := <-ended:
		return status, nil
	case <-cancelled:
		_ = unix.Kill(-pid, unix.SIGKILL)
		return <-ended, nil
	}
}

func (b *boxInit) start(command Command) (pid int, ended chan syscall.WaitStatus, err error) {
	attr := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: command.Terminal}}
	for _, file := range command.Files {
		defer file.Close()
		attr.Files = append(attr.Files, file.Fd())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	forked := make(chan struct{})
	b.confined <- func() {
		defer close(forked)
		pid, err = syscall.ForkExec(command.Args[0], command.Args, attr)
	}
	<-forked
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", command.Args[0], err)
	}
	b.waiting[pid] = make(chan syscall.WaitStatus, 1)
	return pid, b.waiting[pid], nil
}

// reap collects the children that have ended, and reports whether any is left.
func (b *boxInit) reap() (more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
		if ended, ok := b.waiting[pid]; ok {
			ended <- status
			delete(b.waiting, pid)
		}
	}
}

// killAll kills its children until it has none. Every orphan becomes its
// child, so that is the end of all descendants, daemons included.
func (b *boxInit) killAll() {
	for b.reap() {
		stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
		for _, file := range stats {
			text, _ := os.ReadFile(file) // the process may have ended
			// The state and the parent follow the name, which can hold anything.
			fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
			if len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid()) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				_ = unix.Kill(-pid, unix.SIGKILL)
				_ = unix.Kill(pid, unix.SIGKILL)
			}
		}
		runtime.Gosched()
	}
}

func (b *boxInit) listen(network, address string, to *os.File) error {
	conn, err := connOf(to)
	if err != nil {
		return err
	}
	defer conn.Close()
	socket, _, err := listen(network, address)
	if err != nil {
		return err
	}
	defer socket.Close()
	b.supervisor.own(int(socket.Fd()))
	return sendFiles(conn, socket)
}
