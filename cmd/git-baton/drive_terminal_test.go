package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/term"

	"gitbaton/gitops/gittest"
)

// TestTerminal runs the scripts that need a person at a terminal of 80 by 24:
//
//	terminal COMMAND   starts a shell command there
//	see PATTERN        waits for more output to match, colours aside
//	press KEYS         types, with Go's escapes
//	ends CODE          waits for the end, checks that the terminal is as it was,
//	                   and prints all that was sent to it
func TestTerminal(t *testing.T) {
	var terminals sync.Map
	with := func(act func(*scriptTerminal, *testscript.TestScript, string)) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, _ bool, args []string) {
			terminal, _ := terminals.Load(ts)
			act(terminal.(*scriptTerminal), ts, args[0])
		}
	}
	runScripts(t, "testdata/terminal", scriptCommands{
		"terminal": func(ts *testscript.TestScript, _ bool, args []string) { terminals.Store(ts, openTerminal(ts, args[0])) },
		"see":      with((*scriptTerminal).see), "press": with((*scriptTerminal).press), "ends": with((*scriptTerminal).ends),
	})
}

type scriptTerminal struct {
	keyboard *os.File
	modes    *term.State
	cmd      *exec.Cmd
	drained  chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
	seen   int
}

func openTerminal(ts *testscript.TestScript, command string) *scriptTerminal {
	keyboard, tty, err := pty.Open()
	ts.Check(err)
	defer tty.Close()
	ts.Check(pty.Setsize(keyboard, &pty.Winsize{Cols: 80, Rows: 24}))
	t := &scriptTerminal{keyboard: keyboard, cmd: exec.Command("sh", "-c", command), drained: make(chan struct{})}
	t.modes, err = term.GetState(int(keyboard.Fd()))
	ts.Check(err)
	t.cmd.Env = append(gittest.Environ(ts.Getenv("HOME")), "PATH="+ts.Getenv("PATH"), "TERM=xterm-256color")
	t.cmd.Dir, t.cmd.Stdin, t.cmd.Stdout, t.cmd.Stderr = ts.MkAbs("."), tty, tty, tty
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	ts.Check(t.cmd.Start())
	ts.Defer(func() { _ = t.cmd.Process.Kill(); keyboard.Close() })
	go func() {
		defer close(t.drained)
		_, _ = io.Copy(t, keyboard) // it ends in an error when the last user closes the terminal
	}()
	return t
}

func (t *scriptTerminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.Write(p)
}

func (t *scriptTerminal) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return ansi.Strip(t.output.String())
}

func (t *scriptTerminal) see(ts *testscript.TestScript, pattern string) {
	want := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if at := want.FindStringIndex(t.text()[t.seen:]); at != nil {
			t.seen += at[1]
			return
		}
	}
	ts.Fatalf("the terminal never showed %q, only:\n%s", pattern, t.text()[t.seen:])
}

func (t *scriptTerminal) press(ts *testscript.TestScript, keys string) {
	keys, err := strconv.Unquote(`"` + keys + `"`)
	ts.Check(err)
	_, err = t.keyboard.WriteString(keys)
	ts.Check(err)
}

func (t *scriptTerminal) ends(ts *testscript.TestScript, code string) {
	select {
	case <-t.drained:
	case <-time.After(30 * time.Second):
		ts.Fatalf("it never ended:\n%s", t.text())
	}
	_ = t.cmd.Wait() // its code is checked below
	if got := strconv.Itoa(t.cmd.ProcessState.ExitCode()); got != code {
		ts.Fatalf("exit code %s, want %s:\n%s", got, code, t.text())
	}
	modes, err := term.GetState(int(t.keyboard.Fd()))
	ts.Check(err)
	if *modes != *t.modes {
		ts.Fatalf("the terminal's modes were not restored")
	}
	_, err = ts.Stdout().Write(t.output.Bytes())
	ts.Check(err)
}
