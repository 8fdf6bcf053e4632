package confine

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// changeFile changes a file's mode, owner or times for a command, if it may
// write the file. Doing it here, on the file that was checked, leaves the
// command no moment in which to put another in its place.
func (s *supervisor) changeFile(c call) error {
	a := c.Args
	name, flags := a[1], uint64(0)
	var change func(path string) error
	switch c.Number {
	case unix.SYS_FCHMOD:
		name, change = 0, func(path string) error { return unix.Chmod(path, uint32(a[1])) }
	case unix.SYS_FCHMODAT2:
		flags = a[3]
		fallthrough
	case unix.SYS_FCHMODAT:
		change = func(path string) error { return unix.Chmod(path, uint32(a[2])) }
	case unix.SYS_FCHOWN:
		name, change = 0, func(path string) error { return unix.Chown(path, int(int32(a[1])), int(int32(a[2]))) }
	case unix.SYS_FCHOWNAT:
		flags, change = a[4], func(path string) error { return unix.Chown(path, int(int32(a[2])), int(int32(a[3]))) }
	default:
		flags, change = a[3], func(path string) error { return c.setTimes(path, a[2]) }
	}
	file, err := c.open(a[0], name, flags)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	path := pathOf(file)
	unnamed := !filepath.IsAbs(path) || strings.HasPrefix(path, "/memfd:")
	if !unnamed && (s.policy.Access(path) != Write || info.Mode()&os.ModeDevice != 0) {
		return unix.EPERM
	}
	return change(descriptorPath(file))
}

func (c call) setTimes(path string, address uint64) error {
	if address == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, 0)
	}
	times := make([]unix.Timespec, 2)
	data, err := c.read(address, binary.Size(times))
	if err == nil {
		_, err = binary.Decode(data, binary.NativeEndian, times)
	}
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, 0)
}

// open returns the file that a call names by a folder's descriptor and the
// address of a path. With no path, that is the descriptor's own file.
func (c call) open(folder, name, flags uint64) (*os.File, error) {
	path := ""
	if name != 0 {
		var err error
		if path, err = c.text(name); err != nil {
			return nil, err
		}
		if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return nil, unix.ENOENT
		}
	}
	mode := unix.O_PATH
	if path != "" && flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		mode |= unix.O_NOFOLLOW
	}
	return os.OpenFile(c.locate(int32(folder), path), mode, 0)
}

// locate returns the path by which this process finds what the caller means.
func (c call) locate(folder int32, path string) string {
	if rest, own := strings.CutPrefix(path, "/proc/self/"); own {
		return c.proc(rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	base := c.proc("cwd")
	if folder != unix.AT_FDCWD {
		base = c.proc("fd/" + strconv.Itoa(int(folder)))
	}
	if path == "" {
		return base
	}
	return base + "/" + path
}

func descriptorPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// pathOf returns where an open file lies, or "/", which is never writable.
func pathOf(file *os.File) string {
	path, err := os.Readlink(descriptorPath(file))
	if err != nil {
		return "/"
	}
	return path
}

// A mount point can be neither removed nor renamed, yet tools do both to
// node_modules, .venv and target. What follows makes overlays act as folders do.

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
