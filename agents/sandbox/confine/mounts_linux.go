package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gitbaton/gitops/disk"
)

// newRoot is the file system that commands will see. It starts empty and in
// memory, so all that is not mounted in it is private.
type newRoot struct {
	policy Policy
	dir    *os.Root
	// readOnly are the mounts that become so once all is mounted: Closed folders, and the kernel's settings.
	readOnly []string
}

// enterRoot makes the policy the whole of this mount namespace.
func enterRoot(policy Policy) error {
	top := policy.StandIn("/")
	if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), os.MkdirAll(top, 0o700)); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	root := &newRoot{policy: policy}
	mounts, err := root.mounts()
	if err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", top, "tmpfs", unix.MS_NOSUID, "mode=755"); err != nil {
		return fmt.Errorf("mount the root: %w", err)
	}
	if root.dir, err = os.OpenRoot(top); err != nil {
		return err
	}
	defer root.dir.Close()
	if err := root.fill(mounts); err != nil {
		return err
	}
	// The old root ends up on top of the new one, from where it is detached.
	if err := cmp.Or(unix.Chdir(top), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH)); err != nil {
		return fmt.Errorf("enter the new root: %w", err)
	}
	return raiseLoopback()
}

func (r *newRoot) fill(mounts []mount) error {
	if err := r.mountSystem(); err != nil {
		return err
	}
	for _, m := range mounts {
		if err := m.attach(); err != nil {
			return fmt.Errorf("mount %s: %w", m.path, err)
		}
	}
	for path, target := range r.policy.Links {
		r.link(path, target)
	}
	for _, path := range r.readOnly {
		if err := unix.MountSetattr(unix.AT_FDCWD, r.policy.StandIn(path), 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("close %s: %w", path, err)
		}
	}
	return nil
}

type mount struct {
	path   string
	attach func() error
}

// mounts takes hold of every source before a mount can hide one, and returns
// them parents first.
func (r *newRoot) mounts() ([]mount, error) {
	var mounts []mount
	var wider Policy
	for _, rule := range r.policy.Rules {
		around := wider.Access(rule.Path)
		wider.Rules = append(wider.Rules, rule)
		overlaid := slices.ContainsFunc(r.policy.Overlays, func(overlay Overlay) bool { return disk.Within(rule.Path, overlay.Target) })
		if rule.Source == "" && rule.Access == Read && (around == Read || overlaid) {
			continue
		}
		if overlaid {
			around = Write
		}
		attach, err := r.prepare(rule, around)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", rule.Path, err)
		}
		mounts = append(mounts, mount{rule.Path, attach})
	}
	for _, overlay := range r.policy.Overlays {
		mounts = append(mounts, mount{overlay.Target, func() error { return r.mountOverlay(overlay) }})
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	return mounts, nil
}

// prepare returns what mounts a rule, given the access around its path.
func (r *newRoot) prepare(rule Rule, around Access) (attach func() error, err error) {
	source := cmp.Or(rule.Source, rule.Path)
	if rule.Access == Private {
		source = r.policy.StandIn(rule.Path)
		if err := os.MkdirAll(source, 0o700); err != nil {
			return nil, err
		}
	}
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	var flags uint64 = unix.MOUNT_ATTR_NOSUID
	switch {
	case rule.Access == Closed && info.IsDir():
		r.readOnly = append(r.readOnly, rule.Path)
		return func() error { return r.mountNew("tmpfs", rule.Path, "mode=755") }, nil
	case rule.Access == Closed && !around.Open():
		return func() error { return nil }, nil
	case rule.Access == Closed: // a device that cannot be opened
		source, flags = "/dev/null", unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_RDONLY
	case rule.Access == Read, rule.Access == Granted, info.Mode()&(fs.ModeDevice|fs.ModeSocket) != 0:
		// Devices and sockets take writes all the same, and keep their mode.
		flags |= unix.MOUNT_ATTR_RDONLY
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: flags})
	return func() error {
		defer unix.Close(tree)
		if err := r.makePoint(rule.Path, info.IsDir()); err != nil {
			return err
		}
		return unix.MoveMount(tree, "", unix.AT_FDCWD, r.policy.StandIn(rule.Path), unix.MOVE_MOUNT_F_EMPTY_PATH)
	}, err
}

// makePoint makes something to mount on. Going through the root keeps a link
// in the worktree from leading out of it.
func (r *newRoot) makePoint(path string, folder bool) error {
	name := "." + path
	if _, err := r.dir.Stat(name); err == nil {
		return nil
	}
	if folder {
		return r.dir.MkdirAll(name, 0o755)
	}
	return cmp.Or(r.dir.MkdirAll(filepath.Dir(name), 0o755), r.dir.WriteFile(name, nil, 0o644))
}

// link repeats one of the user's links, unless a mount already shows it.
func (r *newRoot) link(path, target string) {
	_ = r.dir.MkdirAll("."+filepath.Dir(path), 0o755)
	_ = r.dir.Symlink(target, "."+path)
}

func (r *newRoot) mountNew(kind, path, options string) error {
	if err := r.makePoint(path, true); err != nil {
		return err
	}
	return unix.Mount(kind, r.policy.StandIn(path), kind, unix.MS_NOSUID, options)
}

func (r *newRoot) mountOverlay(overlay Overlay) error {
	// Descriptors stand for the folders, whose names may be long or hold commas.
	var names []string
	for _, folder := range append(slices.Clone(overlay.Lower), overlay.Upper, overlay.Work) {
		if folder == "" {
			continue
		}
		file, err := os.Open(folder)
		if err != nil {
			return err
		}
		defer file.Close()
		names = append(names, descriptorPath(file))
	}
	lower := len(overlay.Lower)
	options := "userxattr,lowerdir=" + strings.Join(names[:lower], ":")
	if overlay.Upper != "" {
		// Without volatile, unmounting waits for the whole disk to be flushed.
		options += fmt.Sprintf(",volatile,upperdir=%s,workdir=%s", names[lower], names[lower+1])
	}
	return r.mountNew("overlay", overlay.Target, options)
}

// mountSystem gives the step processes, terminals and temporary folders of its own.
func (r *newRoot) mountSystem() error {
	if err := r.mountNew("proc", "/proc", ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if os.Geteuid() == 0 { // who owns the kernel's settings, with or without capabilities
		for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs"} {
			path := r.policy.StandIn("/proc/" + name)
			if err := unix.Mount(path, path, "", unix.MS_BIND, ""); !errors.Is(err, unix.ENOENT) {
				r.readOnly = append(r.readOnly, "/proc/"+name)
			}
		}
	}
	if err := r.mountNew("devpts", "/dev/pts", "newinstance,ptmxmode=0666"); err != nil {
		return fmt.Errorf("mount /dev/pts: %w", err)
	}
	r.link("/dev/ptmx", "pts/ptmx")
	r.link("/dev/fd", "/proc/self/fd")
	for number, name := range []string{"stdin", "stdout", "stderr"} {
		r.link("/dev/"+name, "/proc/self/fd/"+strconv.Itoa(number))
	}
	return errors.Join(r.makePoint("/tmp", true), r.makePoint("/var/tmp", true), r.makePoint("/dev/shm", true))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("bring up the loopback: %w", err)
	}
	defer unix.Close(socket)
	request, _ := unix.NewIfreq("lo") // fails only for a long name
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bring up the loopback: %w", err)
	}
	return nil
}
