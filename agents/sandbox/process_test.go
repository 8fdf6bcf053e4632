package sandbox_test

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"gitbaton/agents/sandbox/confine"
)

// startDaemon leaves a process that has shed its session and its variables.
// It keeps held open for as long as it lives.
func startDaemon(t *testing.T, s step, held *os.File) {
	script := `setsid -f env -i sh -c 'echo $$ >pid; exec sleep 600'; until test -s pid; do sleep 0.01; done`
	wait, err := s.Commands.Start(t.Context(), confine.Command{Args: []string{"/bin/sh", "-c", script}, Env: s.Env, Dir: s.work, Files: []*os.File{held, held, held}})
	if err == nil {
		_, err = wait()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestDaemonsEndWithTheStep(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs setsid")
	}
	eachBackend(t, func(t *testing.T, m *machine) {
		if os.Getenv("CRASH") != "" {
			startDaemon(t, m.step(), os.Stdout)
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		s, other := m.step(), m.step()
		ended, held, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer ended.Close()
		startDaemon(t, s, held)
		held.Close()
		startDaemon(t, other, os.Stderr)
		s.can("kill -0 $(<pid)")
		s.Commands.KillAll()
		if _, err := io.ReadAll(ended); err != nil {
			t.Error(err)
		}
		s.cannot("kill -0 $(<pid)")
		other.can("kill -0 $(<pid)")

		// This returns only once nothing holds the output open.
		crash := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		crash.Env = append(os.Environ(), "CRASH=1", "TMPDIR="+t.TempDir())
		if printed, err := crash.Output(); err == nil || len(printed) > 0 {
			t.Errorf("the crash did not come: %v: %s", err, printed)
		}
	})
}
