package main

import (
	"cmp"
	"os"
)

// The test binary is also the git-baton that the tests run, so this keeps every
// test from a Claude Code or a Codex that the machine happens to have.
func init() { os.Setenv("BATON_PROGRAMS", cmp.Or(os.Getenv("BATON_PROGRAMS"), "none")) }
