package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gitbaton/chains/engine"
	"gitbaton/gitops"
)

// detach starts this program with args in a session of its own, which outlives
// the caller and the terminal. What it prints replaces the file at logPath.
func detach(repo *gitops.Repo, logPath string, args ...string) (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find git-baton's own program: %w", err)
	}
	if err := os.MkdirAll(filepath.Dir(logPath), 0o777); err != nil {
		return nil, fmt.Errorf("make the folder of the background log: %w", err)
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, fmt.Errorf("make the background log: %w", err)
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = repo.Dir, log, log
	cmd.Env = repo.Environ()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start a background process: %w", err)
	}
	return cmd, nil
}

// runInBackground releases a run for a detached process to resume, and returns
// once that process is running it.
func runInBackground(ctx context.Context, e *engine.Engine, x *engine.Execution, mode Mode) error {
	err := x.Accept()
	x.Release()
	if err != nil {
		return err
	}
	id := x.Trail.ID
	logPath := filepath.Join(x.Trail.Local(), "background.log")
	args := []string{"resume", "--timeout", mode.Timeout.String(), string(id)}
	switch mode.Missing {
	case engine.AwaitShards:
		args = append(args, "--wait")
	case engine.DoHere:
		args = append(args, "--here")
	}
	cmd, err := detach(e.Repo, logPath, args...)
	if err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case err := <-exited:
			// Any other code is how a quick run ended, which its commits tell.
			const exitBadInput = 2
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitBadInput {
				said, _ := os.ReadFile(logPath)
				return fmt.Errorf("run %s could not go on in the background: %s", id, strings.TrimSpace(string(said)))
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(2 * time.Millisecond):
			if liveness, err := e.Runs.Liveness(id); err != nil || liveness.Alive && liveness.Started {
				return err
			}
		}
	}
}
