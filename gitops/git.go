// Package gitops is the only code that runs git. One function starts it;
// above that are typed methods, so no caller builds arguments.
package gitops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Checkout is one working tree and its administrative folder. Naming both
// means that git never reads the tree's own .git file, which an agent can write.
type Checkout struct {
	Dir    string
	GitDir string

	// config gives the user's settings. It is nil outside a known repository.
	config func() (map[string]string, error)
	// original is the user's checkout, if this is one that a step may write.
	original *Checkout
}

// call is one run of git.
type call struct {
	args   []string
	stdin  *strings.Reader
	stdout io.Writer // when nil, the output is returned
	stderr io.Writer // gets a copy of what git says
	env    []string
	config []string // "key=value"
	// asUser runs git as the user would: with their hooks, reflogs and
	// terminal. Otherwise it is plumbing, which has none of those.
	asUser bool
}

// plumbingConfig keeps the user's hooks and daemons out of our calls, and
// waits for locks that another run or the user holds for a moment.
var plumbingConfig = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.logAllRefUpdates=false",
	"hook.post-checkout.enabled=false", "hook.post-index-change.enabled=false", "hook.reference-transaction.enabled=false",
	"core.filesRefLockTimeout=2000", "core.packedRefsTimeout=10000", "reftable.lockTimeout=10000",
	"gc.auto=0", "maintenance.auto=false", "color.ui=false", "core.quotePath=false",
}

var findGit = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return "", errors.New("git is not on PATH; install git 2.39 or newer")
	}
	return path, nil
})

// Program returns the path of the git binary.
func Program() (string, error) { return findGit() }

// command builds every git process that this package starts.
func (c *Checkout) command(ctx context.Context, call call) *exec.Cmd {
	config, env := call.config, c.Environ()
	if !call.asUser {
		config = slices.Concat(plumbingConfig, config)
		env = append(env, "LC_ALL=C", "GIT_LITERAL_PATHSPECS=1", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
	}
	args := []string{"--no-pager"}
	for _, setting := range config {
		args = append(args, "-c", setting)
	}
	var overrides []setting
	var configErr error
	if !call.asUser {
		overrides, configErr = c.programOverrides(call.args[0])
	}
	// Unlike -c, this takes any key and keeps the value out of the process list.
	for i, override := range overrides {
		variable := fmt.Sprint("BATON_SETTING_", i)
		args = append(args, "--config-env="+override.key+"="+variable)
		env = append(env, variable+"="+override.value)
	}
	if c.original != nil {
		env = append(env, c.original.filterEnv()...)
	}
	program, err := findGit()
	cmd := exec.CommandContext(ctx, program, append(args, call.args...)...)
	if err := errors.Join(err, configErr); err != nil {
		cmd.Err = err
	}
	cmd.Dir, cmd.Env = c.Dir, append(env, call.env...)
	if call.stdin != nil {
		cmd.Stdin = io.NewSectionReader(call.stdin, 0, call.stdin.Size()) // from its start, on each try
	}
	// Plumbing is out of Ctrl-C's reach, since it must still commit the work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !call.asUser}
	// On SIGTERM git removes its lock files; on SIGKILL it could not.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 3 * time.Second
	return cmd
}

// git runs one call. The output is returned with the error too, since some
// commands answer with an exit code of 1.
func (c *Checkout) git(ctx context.Context, call call) ([]byte, error) {
	for try := 1; ; try++ {
		out, err := c.runOnce(ctx, call)
		failed, ok := errors.AsType[*Error](err)
		if !ok || !lostFolder(failed.Stderr) || call.asUser || call.stdout != nil || try == maxTries {
			return out, err
		}
	}
}

// maxTries bounds how often a call is repeated after [lostFolder].
const maxTries = 5

// lostFolder reports whether git could not store an object because the user's
// `git gc` removed its folder, which was still empty.
func lostFolder(said string) bool {
	return strings.Contains(said, "No such file or directory") &&
		(strings.Contains(said, "unable to create temporary file") || strings.Contains(said, "unable to write file"))
}

func (c *Checkout) runOnce(ctx context.Context, call call) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := c.command(ctx, call)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if call.stdout != nil {
		cmd.Stdout = call.stdout
	}
	if call.stderr != nil {
		cmd.Stderr = io.MultiWriter(&stderr, call.stderr)
	}
	defer traceExit(cmd, call.args, time.Now())
	// A hook may leave a daemon holding the pipes; git itself has succeeded.
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return stdout.Bytes(), &Error{Command: call.args[0], Stderr: strings.TrimSpace(stderr.String()), Err: err}
	}
	return stdout.Bytes(), nil
}

// run makes a call whose output is not needed.
func (c *Checkout) run(ctx context.Context, call call) error {
	_, err := c.git(ctx, call)
	return err
}

// line runs git with args and returns its one line of output.
func (c *Checkout) line(ctx context.Context, args ...string) (string, error) {
	out, err := c.git(ctx, call{args: args})
	return strings.TrimSuffix(string(out), "\n"), err
}

// Error is a git command that failed, with what it said.
type Error struct {
	Command string
	Stderr  string
	Err     error
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: %v", e.Command, e.Err)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

func (e *Error) Unwrap() error { return e.Err }

// answeredNo reports whether err is git's exit code of 1, an answer and no failure.
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// splitZ splits the output of a command run with -z.
func splitZ(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// joinZ makes the input of a command run with -z.
func joinZ(names []string) *strings.Reader {
	return strings.NewReader(strings.Join(names, "\x00") + "\x00")
}

// unquotePath reads a path that git may have quoted as C would.
func unquotePath(path string) string {
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}
