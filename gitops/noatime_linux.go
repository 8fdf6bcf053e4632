package gitops

import "golang.org/x/sys/unix"

// noAccessTime opens a file without noting that it was read, which only its owner may ask.
const noAccessTime = unix.O_NOATIME
