package confine

import (
	"encoding/binary"
	"os"
	"path/filepath"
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
