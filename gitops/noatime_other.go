//go:build !linux

package gitops

const noAccessTime = 0
