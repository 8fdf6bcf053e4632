package tools

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"

	"gitbaton/agents/sandbox/confine"
)

// onTerminal runs a command on a terminal of its own, which the person's mirrors.
// On theirs, it could leave keys for their shell to read once it has ended.
func (a Attachment) onTerminal(ctx context.Context, box confine.Box, command confine.Command, said io.Writer) (syscall.WaitStatus, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return 0, fmt.Errorf("open a terminal: %w", err)
	}
	defer ours.Close()
	defer followSize(a.In, ours)()
	command.Files, command.Terminal = []*os.File{theirs, theirs, theirs}, true
	wait, err := box.Start(ctx, command)
	theirs.Close()
	if err != nil {
		return 0, err
	}
	modes, err := term.MakeRaw(int(a.In.Fd()))
	if err != nil {
		return 0, fmt.Errorf("hand the keyboard to the command: %w", err)
	}
	defer term.Restore(int(a.In.Fd()), modes) //nolint:errcheck // fails only if the terminal is gone
	go func() { _, _ = io.Copy(ours, a.In) }()
	shown := make(chan struct{})
	go func() {
		defer close(shown)
		_, _ = io.Copy(io.MultiWriter(a.Out, said), ours) // ends in an error once no process has the terminal
	}()
	status, err := wait()
	box.KillAll()
	awaitBriefly(func() { <-shown })
	return status, err
}

// followSize keeps one terminal the size of another, until stop is called.
func followSize(from, to *os.File) (stop func()) {
	resized, stopped := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(from, to) // some terminals report no size
	go func() {
		defer close(stopped)
		for range resized {
			_ = pty.InheritSize(from, to)
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
		<-stopped
	}
}
