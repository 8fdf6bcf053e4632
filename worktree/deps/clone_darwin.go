package deps

import (
	"golang.org/x/sys/unix"

	"gitbaton/gitops/disk"
)

// cloneFile shares the file's blocks, which only APFS can, within one volume.
func cloneFile(from, to string) error {
	if unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) == nil {
		return nil
	}
	return disk.CopyFile(from, to)
}
