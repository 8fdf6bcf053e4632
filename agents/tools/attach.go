package tools

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"gitbaton/agents/sandbox/confine"
)

// Attachment is a program for a person to work with, and their streams. The
// program gets pipes or a terminal of its own, never a file of theirs.
type Attachment struct {
	// Words are the program and its arguments. One word is a script, and none a shell.
	Words []string
	// Prompt is the shell's.
	Prompt string
	// In may be nil. A read from it may still be waiting when Attach returns.
	In       *os.File
	Out, Err io.Writer
	// Terminal says that In and Out are the person's terminal.
	Terminal bool
}

func (a Attachment) args() []string {
	shell := confine.Shell()
	switch {
	case len(a.Words) > 1:
		return throughPath(a.Words)
	case len(a.Words) == 1:
		return []string{shell, "-c", a.Words[0]}
	case filepath.Base(shell) == "bash": // the system's bashrc would replace the prompt
		return []string{shell, "--norc"}
	}
	return []string{shell}
}

// Attach runs a program in the sandbox with no time limit, and returns its exit
// code. What it leaves running is killed. Its output is not masked.
func (w *Workspace) Attach(ctx context.Context, a Attachment) (int, error) {
	if err := w.ready(ctx); err != nil {
		return 0, err
	}
	box, err := w.openSandbox(ctx)
	if err != nil {
		return 0, fmt.Errorf("cannot prepare to run commands: %w", err)
	}
	dir := filepath.Join(w.config.Root, w.config.Cwd)
	command := confine.Command{Args: a.args(), Dir: dir, Env: box.Env.With("PWD=" + dir)}
	connect := a.onPipes
	if a.Terminal {
		connect = a.onTerminal
		command.Env = box.Env.Without("NO_COLOR").With("PWD="+dir, "PS1="+a.Prompt, "HISTFILE=", "TERM="+os.Getenv("TERM"))
	}
	var said Tail
	status, err := connect(ctx, box.Commands, command, &said)
	if err != nil {
		return 0, fmt.Errorf("cannot run a command in %s: %w", dir, err)
	}
	w.refusals(box, said.String())
	if status.Signaled() {
		err = context.Cause(ctx)
	}
	return exitCode(status), err
}

// onPipes runs a command with the person's streams copied to and from it, and its stderr to said too.
func (a Attachment) onPipes(ctx context.Context, box confine.Box, command confine.Command, said io.Writer) (syscall.WaitStatus, error) {
	var p pipes
	input, feed := p.add()
	stdout, stdoutEnd := p.add()
	stderr, stderrEnd := p.add()
	command.Files = []*os.File{input, stdoutEnd, stderrEnd}
	wait, err := p.start(ctx, box, command)
	if err != nil {
		return 0, err
	}
	go func() {
		defer feed.Close()
		if a.In != nil {
			_, _ = io.Copy(feed, a.In) // fails if the command reads no more
		}
	}()
	var copying sync.WaitGroup
	defer copying.Wait()
	defer box.KillAll()
	for pipe, out := range map[*os.File]io.Writer{stdout: a.Out, stderr: io.MultiWriter(a.Err, said)} {
		copying.Go(func() {
			defer pipe.Close() // so a reader that goes away ends the command, as in a pipeline
			_, _ = io.Copy(out, pipe)
		})
	}
	return wait()
}
