//go:build !darwin

package deps

func cloneFile(from, to string) error { return copyFile(from, to) }
