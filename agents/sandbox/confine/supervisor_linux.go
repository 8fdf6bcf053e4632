package confine

import (
	"bytes"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervisor answers the system calls that the filter hands it.
type supervisor struct {
	backend Backend
	policy  Policy

	mu      sync.Mutex
	sockets map[uint64]bool // the step's own, by inode
	served  map[uint16]bool // ports that were seen to have a server in the namespace
	refused []netip.AddrPort
}

func newSupervisor(backend Backend, policy Policy) *supervisor {
	return &supervisor{backend: backend, policy: policy, sockets: map[uint64]bool{}, served: map[uint16]bool{}}
}

// call is the kernel's struct seccomp_notif.
type call struct {
	ID         uint64
	Pid, Flags uint32
	Number     int32
	Arch       uint32
	Address    uint64
	Args       [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	ID    uint64
	Value int64
	Error int32
	Flags uint32
}

// The answers to a call that are neither success nor an errno.
var (
	errProceed  = errors.New("the kernel is to carry the call out")
	errAnswered = errors.New("the call has its answer")
)

func (s *supervisor) serve(listener int) {
	for {
		var c call
		err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) { // the caller was interrupted
			continue
		} else if err != nil {
			unix.Close(listener) // which fails every later call
			return
		}
		c.modernize()
		answer := response{ID: c.ID}
		switch err := s.decide(listener, c); {
		case errors.Is(err, errAnswered):
			continue
		case errors.Is(err, errProceed):
			answer.Flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		case err != nil:
			errno := unix.EPERM
			errors.As(err, &errno)
			answer.Error = -int32(errno)
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // fails if the caller has died
	}
}

func (s *supervisor) decide(listener int, c call) error {
	switch c.Number {
	case unix.SYS_SOCKET:
		return s.socket(listener, c)
	case unix.SYS_CONNECT:
		return s.reach(c, c.Args[1], c.Args[2])
	case unix.SYS_SENDTO:
		return s.reach(c, c.Args[4], c.Args[5])
	case unix.SYS_SENDMSG:
		return s.send(c, 1)
	case unix.SYS_SENDMMSG:
		return s.send(c, c.Args[2])
	case unix.SYS_UNLINKAT:
		return s.releaseOverlay(s.overlayAt(c, c.Args[0], c.Args[1]))
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		return s.rename(c)
	}
	return s.changeFile(c)
}

func ioctl[T any](fd int, request uintptr, argument *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
		return errno
	}
	return nil
}

// proc returns a path in the caller's folder in /proc.
func (c call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.Pid)) + "/" + name }

// read returns the caller's memory at an address, up to size bytes.
func (c call) read(address uint64, size int) ([]byte, error) {
	memory, err := os.Open(c.proc("mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	data := make([]byte, size)
	n, _ := memory.ReadAt(data, int64(address)) // it stops short at the end of a mapping
	if n == 0 {
		return nil, unix.EFAULT
	}
	return data[:n], nil
}

// text returns a string of the caller's.
func (c call) text(address uint64) (string, error) {
	data, err := c.read(address, unix.PathMax)
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(data), err
}
