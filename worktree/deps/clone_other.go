//go:build !darwin

package deps

import "gitbaton/gitops/disk"

func cloneFile(from, to string) error { return disk.CopyFile(from, to) }
