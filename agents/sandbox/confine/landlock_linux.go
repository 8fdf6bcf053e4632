package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/gitops/disk"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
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
	readRights = ll.AccessFSReadFile | ll.AccessFSReadDir
	// fileRights are those that a rule on a single file can carry.
	fileRights  = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSResolveUnix
	writeRights = readRights | fileRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	// deviceRights are granted nowhere: a device node would be a way to the disk.
	deviceRights = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// landlockABI is 0 without Landlock.
func landlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// scopesSignals reports whether a thread can be kept from signalling other
// processes and still signal its own, as Go's runtime must.
func scopesSignals() bool {
	const ownThreadsErratum = 1 << 1
	errata, err := ll.LandlockGetErrata()
	return err == nil && landlockABI() >= scopeABI && errata&ownThreadsErratum != 0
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
	attr := ll.RulesetAttr{HandledAccessFS: writeRights | deviceRights}
	if abi < truncateABI {
		attr.HandledAccessFS &^= ll.AccessFSTruncate
	}
	if abi < socketABI {
		attr.HandledAccessFS &^= ll.AccessFSResolveUnix
	}
	if abi >= scopeABI {
		attr.Scoped = ll.ScopeAbstractUnixSocket
	}
	if scopesSignals() {
		attr.Scoped |= ll.ScopeSignal
	}
	fd, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return fmt.Errorf("make Landlock's rules: %w", err)
	}
	defer unix.Close(fd)
	r := ruleset{fd: fd, handled: attr.HandledAccessFS}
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
	if err := errors.Join(r.err, ll.LandlockRestrictSelf(fd, 0)); err != nil {
		return fmt.Errorf("apply Landlock's rules: %w", err)
	}
	return nil
}

// ruleset is a Landlock ruleset that is being filled.
type ruleset struct {
	fd      int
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
	err = ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights & r.handled, ParentFd: fd}, 0)
	// EBADFD is for kernel objects such as namespaces, which Landlock leaves alone.
	if err != nil && !errors.Is(err, unix.EBADFD) {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", path, err))
	}
}
