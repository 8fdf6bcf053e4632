//go:build !linux

package main

// watchMemory reports nothing: only Linux divides shared pages among processes.
func watchMemory(watch) (peak func() memory, err error) {
	return func() memory { return memory{} }, nil
}
