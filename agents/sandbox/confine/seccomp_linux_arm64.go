package confine

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// This architecture has only the calls that take a folder's descriptor.
var oldRemoveCalls, oldChangeCalls, oldTimeCalls []uint32

func (*call) modernize() {}
