//go:build !linux

package proctree

import (
	"crypto/rand"
	"os/exec"
)

// mark is part of the name of an environment variable, which ps shows.
type mark string

func newMark() mark { return mark(rand.Text()) }

func (m mark) String() string { return string(m) }

func (m mark) start(cmd *exec.Cmd) error {
	cmd.Env = append(cmd.Environ(), "BATON_STEP_"+string(m)+"=1")
	return cmd.Start()
}
