//go:build !amd64

package mountpoint

// Newer architectures have only the calls that end in "at".
func withOlderCalls(calls map[int32]call) map[int32]call { return calls }
