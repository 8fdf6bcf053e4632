package confine

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// The calls that newer architectures have only in their forms with a folder's descriptor.
var (
	oldRemoveCalls = []uint32{unix.SYS_RMDIR, unix.SYS_RENAME}
	oldChangeCalls = []uint32{unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN}
	oldTimeCalls   = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
)

// modernize rewrites one of those as the call that replaced it.
func (c *call) modernize() {
	cwd, a := unix.AT_FDCWD, c.Args
	switch c.Number {
	case unix.SYS_RMDIR:
		c.Number, c.Args = unix.SYS_UNLINKAT, [6]uint64{uint64(cwd), a[0], unix.AT_REMOVEDIR}
	case unix.SYS_RENAME:
		c.Number, c.Args = unix.SYS_RENAMEAT, [6]uint64{uint64(cwd), a[0], uint64(cwd), a[1]}
	case unix.SYS_CHMOD:
		c.Number, c.Args = unix.SYS_FCHMODAT, [6]uint64{uint64(cwd), a[0], a[1]}
	case unix.SYS_CHOWN:
		c.Number, c.Args = unix.SYS_FCHOWNAT, [6]uint64{uint64(cwd), a[0], a[1], a[2]}
	case unix.SYS_LCHOWN:
		c.Number, c.Args = unix.SYS_FCHOWNAT, [6]uint64{uint64(cwd), a[0], a[1], a[2], unix.AT_SYMLINK_NOFOLLOW}
	}
}
