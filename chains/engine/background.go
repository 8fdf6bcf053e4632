package engine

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

	"gitbaton/gitops"
)

// Detach hands the run to a process of its own, which outlives the terminal,
// and returns once that is running it. The process is this program, resuming.
func (x *Execution) Detach(ctx context.Context, timeout time.Duration) error {
	err := x.Accept()
	x.Release()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	logPath := filepath.Join(x.Trail.Local(), "background.log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(self, "resume", "--timeout", timeout.String(), string(x.Trail.ID))
	cmd.Dir, cmd.Stdout, cmd.Stderr = x.Repo.Dir, log, log
	cmd.Env = append(gitops.Environ(), "GIT_DIR="+x.Repo.GitDir, "GIT_WORK_TREE="+x.Repo.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case err := <-exited:
			// Any other code is how a quick run ended, which its commits tell.
			const refused = 2
			if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == refused {
				said, _ := os.ReadFile(logPath)
				return fmt.Errorf("run %s could not go on in the background: %s", x.Trail.ID, strings.TrimSpace(string(said)))
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(2 * time.Millisecond):
			if liveness, err := x.Runs.Liveness(x.Trail.ID); err != nil || liveness.Alive && liveness.Started {
				return err
			}
		}
	}
}
