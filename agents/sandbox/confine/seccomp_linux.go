package confine

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filterRule gives a system call an action. With a mask, that holds only if
// the argument has one of its bits, and with a value only if it equals that.
type filterRule struct {
	call        uint32
	action      uint32
	argument    uint32
	mask, value uint32
}

const notify = unix.SECCOMP_RET_USER_NOTIF

func failWith(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func each(action uint32, calls ...uint32) []filterRule {
	rules := make([]filterRule, len(calls))
	for i, call := range calls {
		rules[i] = filterRule{call: call, action: action}
	}
	return rules
}

// alwaysRefused reaches past any namespace: the user's keyring, a virtual
// machine's host, and io_uring, which makes calls that no filter sees.
func alwaysRefused() []filterRule {
	return append(each(failWith(unix.ENOSYS), unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP),
		filterRule{call: unix.SYS_SOCKET, value: unix.AF_VSOCK, action: failWith(unix.EAFNOSUPPORT)})
}

// namespaceWatched is what the supervisor sees in namespaces, where it only helps.
func namespaceWatched() []filterRule {
	return append(each(notify, append(oldRemoveCalls, unix.SYS_CONNECT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2)...),
		filterRule{call: unix.SYS_UNLINKAT, argument: 2, mask: unix.AT_REMOVEDIR, action: notify})
}

// landlockWatched is what Landlock leaves open: addresses, files' modes, owners,
// times and attributes.
func landlockWatched() []filterRule {
	rules := slices.Concat(
		each(notify, unix.SYS_SOCKET, unix.SYS_CONNECT, unix.SYS_SENDMSG, unix.SYS_SENDMMSG),
		[]filterRule{{call: unix.SYS_SENDTO, argument: 5, mask: ^uint32(0), action: notify}},
		each(notify, append(oldChangeCalls, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT)...),
		each(failWith(unix.EPERM), oldTimeCalls...),
		// An access list is a mode by another name. Programs expect this answer of some file systems.
		each(failWith(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT),
		[]filterRule{{call: unix.SYS_IOCTL, argument: 1, value: unix.FS_IOC_SETFLAGS, action: failWith(unix.EOPNOTSUPP)}},
	)
	if landlockABI() < truncateABI {
		rules = append(rules, each(failWith(unix.EPERM), unix.SYS_TRUNCATE)...)
	}
	return rules
}

// filterThread installs the filter on the calling thread, and starts to supervise.
func (s *supervisor) filterThread() error {
	watched, foreign := namespaceWatched(), uint32(unix.SECCOMP_RET_ALLOW)
	if s.backend == Landlock {
		watched, foreign = landlockWatched(), failWith(unix.ENOSYS)
	}
	listener, err := install(program(append(alwaysRefused(), watched...), foreign), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	switch {
	case err == nil:
		go s.serve(listener)
	case s.backend == Namespaces && errors.Is(err, unix.EBUSY):
		// A process has one supervisor at most, and here that is an outer sandbox's.
		_, err = install(program(alwaysRefused(), foreign), 0)
	}
	if err != nil {
		return fmt.Errorf("install a seccomp filter: %w", err)
	}
	return nil
}

// program compiles rules. The calls of another ABI, which has other numbers,
// get the action foreign.
func program(rules []filterRule, foreign uint32) []unix.SockFilter {
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		jump   = unix.BPF_JMP | unix.BPF_K
		finish = unix.BPF_RET | unix.BPF_K
		// Offsets in struct seccomp_data, on a little-endian machine.
		callAt, archAt, argumentsAt = 0, 4, 16
		x32Bit                      = 1 << 30
	)
	code := []unix.SockFilter{
		{Code: load, K: archAt}, {Code: jump | unix.BPF_JEQ, K: auditArch, Jf: 2},
		{Code: load, K: callAt}, {Code: jump | unix.BPF_JSET, K: x32Bit, Jf: 1},
		{Code: finish, K: foreign},
	}
	for _, rule := range rules {
		var test []unix.SockFilter
		argument := unix.SockFilter{Code: load, K: argumentsAt + 8*rule.argument}
		if rule.mask != 0 {
			test = append(test, argument, unix.SockFilter{Code: jump | unix.BPF_JSET, K: rule.mask, Jf: 1})
		} else if rule.value != 0 {
			test = append(test, argument, unix.SockFilter{Code: jump | unix.BPF_JEQ, K: rule.value, Jf: 1})
		}
		code = append(code, unix.SockFilter{Code: load, K: callAt}, unix.SockFilter{Code: jump | unix.BPF_JEQ, K: rule.call, Jf: uint8(len(test) + 1)})
		code = append(append(code, test...), unix.SockFilter{Code: finish, K: rule.action})
	}
	return append(code, unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ALLOW})
}

func install(code []unix.SockFilter, flags uintptr) (listener int, err error) {
	filter := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Older kernels would otherwise slow every command down, against attacks on the filter itself.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
