package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"gitbaton/gitops/disk"
)

// The versions of Landlock that brought what the policy needs.
const (
	// referABI lets files move between folders, without which compilers fail.
	referABI    = 2
	truncateABI = 3
	scopeABI    = 6
	socketABI   = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// fileRights are those that a rule on a single file can carry.
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	writeRights = readRights | fileRights |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	// deviceRights are granted nowhere: a device node would be a way to the disk.
	deviceRights = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// askLandlock returns what a flag of landlock_create_ruleset(2) asks for, or 0
// if the kernel does not know. The three system calls are made directly because
// go-landlock links C code, which slows the start of every command.
func askLandlock(flag uintptr) int {
	answer, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, flag)
	if errno != 0 {
		return 0
	}
	return int(answer)
}

// landlockABI is 0 without Landlock.
func landlockABI() int { return askLandlock(unix.LANDLOCK_CREATE_RULESET_VERSION) }

// scopesSignals reports whether a thread can be kept from signalling other
// processes and still signal its own, as Go's runtime must.
func scopesSignals() bool {
	const ownThreadsErratum = 1 << 1
	return landlockABI() >= scopeABI && askLandlock(unix.LANDLOCK_CREATE_RULESET_ERRATA)&ownThreadsErratum != 0
}

// landlockGaps says what this kernel's Landlock lacks of the newest.
func landlockGaps() []string {
	if scopesSignals() {
		return nil
	}
	return []string{"commands can signal your other processes"}
}

// applyLandlock holds the calling thread to the policy's rules.
func applyLandlock(policy Policy) error {
	abi := landlockABI()
	if abi < referABI {
		return errors.New("the kernel has no usable Landlock, which needs Linux 5.19 with landlock in its lsm= list")
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeRights | deviceRights}
	if abi < truncateABI {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < socketABI {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if abi >= scopeABI {
		attr.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if scopesSignals() {
		attr.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("make Landlock's rules: %w", errno)
	}
	defer unix.Close(int(fd))
	r := ruleset{fd: fd, handled: attr.Handled_access_fs}
	r.allow("/proc", readRights)
	r.allow("/dev/shm", writeRights) // for semaphores, which have no other place
	for i, rule := range policy.Rules {
		if !rule.Access.Open() {
			continue
		}
		rights := uint64(readRights)
		if rule.Access == Write {
			rights = writeRights
		}
		var holes []string
		for _, inner := range policy.Rules[i+1:] {
			if !inner.Access.Open() || rule.Access == Write && inner.Access != Write {
				holes = append(holes, inner.Path)
			}
		}
		r.allowExcept(rule.Path, rights, holes)
	}
	if r.err != nil {
		return fmt.Errorf("make Landlock's rules: %w", r.err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return fmt.Errorf("apply Landlock's rules: %w", errno)
	}
	return nil
}

// ruleset is a Landlock ruleset that is being filled.
type ruleset struct {
	fd      uintptr
	handled uint64
	err     error
}

// allowExcept grants rights on path, leaving out the holes in it. Landlock has
// no rule that denies, so a folder with a hole in it gets no rule of its own:
// each of its other entries gets one.
func (r *ruleset) allowExcept(path string, rights uint64, holes []string) {
	if slices.Contains(holes, path) {
		return
	}
	holes = slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !disk.Within(hole, path) })
	if len(holes) == 0 {
		r.allow(path, rights)
		return
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			r.allowExcept(filepath.Join(path, entry.Name()), rights, holes)
		}
	}
}

// allow grants rights on path and all below it, if it exists.
func (r *ruleset) allow(path string, rights uint64) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	// EBADFD is for kernel objects such as namespaces, which Landlock leaves alone.
	if errno != 0 && errno != unix.EBADFD {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", path, errno))
	}
}
