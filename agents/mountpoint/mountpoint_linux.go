package mountpoint

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AllowRemoval makes the mounts at targets act like ordinary folders for this
// process and all that it starts from now on. The kernel would refuse to remove
// or rename them, with EBUSY. Instead:
//
//   - removing an empty one unmounts it, and removes the folder beneath;
//   - removing one that is not empty fails with ENOTEMPTY;
//   - renaming one fails with EXDEV, upon which mv copies and removes it.
//
// This is no guard: commands get to see what lies beneath the targets. The
// process must go on running, with /proc and the right to unmount.
func AllowRemoval(targets []string) error {
	if len(targets) == 0 {
		return nil
	}
	s := &server{mounts: map[uint64]bool{}}
	for _, target := range targets {
		id, err := mountAt(unix.AT_FDCWD, target)
		if err != nil {
			return fmt.Errorf("find the mount at %s: %w", target, err)
		}
		s.mounts[id] = true
		s.names = append(s.names, filepath.Base(target))
	}
	listener, err := listen()
	if err != nil {
		return fmt.Errorf("watch for the removal of mount points: %w", err)
	}
	go s.serve(listener)
	return nil
}

var errNoMount = errors.New("nothing is mounted there")

// mountAt returns the id of the mount whose root is name, or dir if name is "".
func mountAt(dir int, name string) (uint64, error) {
	var stat unix.Statx_t
	if err := unix.Statx(dir, name, unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat); err != nil {
		return 0, err
	}
	if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return 0, errNoMount
	}
	return stat.Mnt_id, nil
}

// A call tells which arguments of a system call hold its paths.
type call struct {
	// moved is a folder that it renames, and removed one that it removes or replaces.
	moved, removed *operand
	// flags is the place of flags with which it does not simply replace; 0 if none.
	flags int
}

// An operand is the places of a path and of the folder that it starts from.
type operand struct{ dir, path int }

// cwd is the dir of an operand that starts from the working directory.
const cwd = -1

// listen has the kernel hold each call that may remove a folder until the
// returned descriptor has answered it.
func listen() (int, error) {
	const (
		numberAt = 0
		thirdAt  = 16 + 2*8 // the low half of the third argument, on a little-endian machine
		load     = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual  = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		ifSet    = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
	)
	notify := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	filter := []unix.SockFilter{
		{Code: load, K: numberAt},
		{Code: ifEqual, K: unix.SYS_UNLINKAT, Jf: 4},
		{Code: load, K: thirdAt},
		{Code: ifSet, K: unix.AT_REMOVEDIR, Jf: 1},
		notify,
		allow,
	}
	for number := range calls {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: uint32(number), Jf: 1}, notify)
	}
	filter = append(filter, allow)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	runtime.KeepAlive(filter)
	if errno != 0 {
		return 0, errno
	}
	return int(listener), nil
}

// request and response are seccomp_notif and seccomp_notif_resp of seccomp_unotify(2).
type request struct {
	id         uint64
	pid, _     uint32
	number, _  int32
	_          uint64
	parameters [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

type server struct {
	mounts map[uint64]bool
	names  []string // the last elements of their paths
}

// serve answers for as long as the process lives. If it cannot, it closes the
// listener, so that calls fail rather than hang.
func (s *server) serve(listener int) {
	defer unix.Close(listener)
	for {
		var r request
		switch ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&r)) {
		case 0:
		case unix.EINTR, unix.ENOENT: // the caller was interrupted or killed
			continue
		default:
			return
		}
		answer := response{id: r.id, errno: -int32(s.handle(r))}
		if answer.errno == 0 {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		for ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer)) == unix.EINTR {
		}
	}
}

func ioctl(fd int, operation uintptr, argument unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), operation, uintptr(argument))
	return errno
}

// handle returns the error of a call, or 0 to let the kernel carry it out.
func (s *server) handle(r request) unix.Errno {
	c := calls[r.number]
	if dir, _ := s.open(r, c.moved); dir != nil {
		_ = dir.Close()
		return unix.EXDEV
	}
	if c.flags != 0 && uint32(r.parameters[c.flags]) != 0 {
		return 0
	}
	dir, id := s.open(r, c.removed)
	if dir == nil {
		return 0
	}
	defer dir.Close()
	if names, _ := dir.Readdirnames(1); len(names) > 0 {
		return unix.ENOTEMPTY
	}
	// Should this fail, the kernel tells the caller that the folder is busy.
	if unix.Unmount(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()), unix.MNT_DETACH) == nil {
		delete(s.mounts, id)
	}
	return 0
}

// open returns the folder that an operand names, if it is one of the mounts.
func (s *server) open(r request, o *operand) (*os.File, uint64) {
	if o == nil {
		return nil, 0
	}
	name := readString(r.pid, r.parameters[o.path])
	if !slices.Contains(s.names, filepath.Base(name)) {
		return nil, 0
	}
	from := "cwd"
	if filepath.IsAbs(name) {
		from = "root"
	} else if o.dir != cwd && int32(r.parameters[o.dir]) != unix.AT_FDCWD {
		from = fmt.Sprintf("fd/%d", int32(r.parameters[o.dir]))
	}
	dir, err := os.OpenFile(fmt.Sprintf("/proc/%d/%s/%s", r.pid, from, name), unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, 0
	}
	id, err := mountAt(int(dir.Fd()), "")
	if err != nil || !s.mounts[id] {
		_ = dir.Close()
		return nil, 0
	}
	return dir, id
}

// readString returns a path from the memory of a process, or "".
func readString(pid uint32, address uint64) string {
	var buffer [unix.PathMax]byte
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(len(buffer))
	// A read ends only between two ranges, and the next page may not be mapped.
	first := len(buffer) - int(address%unix.PathMax)
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	if _, err := unix.ProcessVMReadv(int(pid), local, remote, 0); err != nil {
		return ""
	}
	name, _, _ := bytes.Cut(buffer[:], []byte{0})
	return string(name)
}

// calls are the system calls that remove or rename a folder, by their numbers.
var calls = withOlderCalls(map[int32]call{
	unix.SYS_UNLINKAT:  {removed: &operand{0, 1}},
	unix.SYS_RENAMEAT:  {moved: &operand{0, 1}, removed: &operand{2, 3}},
	unix.SYS_RENAMEAT2: {moved: &operand{0, 1}, removed: &operand{2, 3}, flags: 4},
})
