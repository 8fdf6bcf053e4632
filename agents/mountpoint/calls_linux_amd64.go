package mountpoint

import "golang.org/x/sys/unix"

func withOlderCalls(calls map[int32]call) map[int32]call {
	calls[unix.SYS_RMDIR] = call{removed: &operand{cwd, 0}}
	calls[unix.SYS_RENAME] = call{moved: &operand{cwd, 0}, removed: &operand{cwd, 1}}
	return calls
}
