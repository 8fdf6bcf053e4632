package confine

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A mount point can be neither removed nor renamed, yet tools do both to
// node_modules, .venv and target. This file makes overlays act as folders do.

// overlayAt returns the path that a call names, if an overlay is mounted
// there. Only those in writable folders count, since nothing is hidden below them.
func (s *supervisor) overlayAt(c call, folder, name uint64) string {
	file, err := c.open(folder, name, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return ""
	}
	defer file.Close()
	path := pathOf(file)
	if !slices.ContainsFunc(s.policy.Overlays, func(overlay Overlay) bool { return overlay.Target == path }) || s.policy.Access(path) != Write {
		return ""
	}
	var stat unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, 0, &stat) != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return ""
	}
	return path
}

// releaseOverlay unmounts an empty overlay that a call is about to remove.
func (s *supervisor) releaseOverlay(path string) error {
	if path == "" {
		return errProceed
	}
	if entries, _ := os.ReadDir(path); len(entries) > 0 {
		return unix.ENOTEMPTY
	}
	_ = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // if it stays, the call says that it is busy
	return errProceed
}

// rename answers for an overlay as for another disk, upon which mv copies and removes it.
func (s *supervisor) rename(c call) error {
	if s.overlayAt(c, c.Args[0], c.Args[1]) != "" {
		return unix.EXDEV
	}
	if c.Number == unix.SYS_RENAMEAT2 && uint32(c.Args[4]) != 0 { // it does not simply replace
		return errProceed
	}
	return s.releaseOverlay(s.overlayAt(c, c.Args[2], c.Args[3]))
}
