package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gitbaton/agents/sandbox/confine"
)

const (
	// defaultTimeout ends a command that was given no time-out.
	defaultTimeout = 10 * time.Minute
	// exitTimedOut is the status that timeout(1) uses.
	exitTimedOut = 124
	// outputGrace is how long output is awaited from what a command left running.
	outputGrace = 100 * time.Millisecond
)

// Outcome is how a command ended.
type Outcome struct {
	// Output is stdout and stderr together, masked, with the middle cut if long.
	Output string
	// ExitCode is 124 after a time-out, and 128 plus the number of a fatal signal.
	ExitCode int
	// Whole is Output with nothing cut, from Transcribe alone. Past MaxWhole it
	// is cut all the same, and Overflowed is set.
	Whole      string
	Overflowed bool
}

// MaxWhole is the most output that Transcribe keeps whole.
const MaxWhole = 16 << 20

type bashArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout"`
}

func (w *Workspace) bash(ctx context.Context, args bashArgs) (string, error) {
	visit(ctx, filepath.Clean(w.config.Cwd))
	seconds := min(args.Timeout, (24 * time.Hour).Seconds())
	var outcome Outcome
	var err error
	memoryErr := w.config.Memory.Around(ctx, args.Command, func() {
		outcome, err = w.Shell(ctx, w.sparingRunFolder(args.Command), time.Duration(seconds*float64(time.Second)))
	})
	err = cmp.Or(err, memoryErr)
	if err == nil && outcome.ExitCode != 0 {
		err = errors.New(withNote(outcome.Output, fmt.Sprintf("Exit code %d", outcome.ExitCode)))
	}
	return cmp.Or(outcome.Output, "(no output)"), err
}

// Shell runs a script with bash, in the sandbox; a timeout of zero means ten
// minutes. A script that fails or times out is an Outcome. An error means that
// it could not start or that ctx ended.
func (w *Workspace) Shell(ctx context.Context, script string, timeout time.Duration) (Outcome, error) {
	return w.execute(ctx, script, timeout, &output{})
}

// Transcribe is Shell for a command whose output is kept, not shown to a model.
func (w *Workspace) Transcribe(ctx context.Context, script string) (Outcome, error) {
	out := &output{keep: true}
	outcome, err := w.execute(ctx, script, 0, out)
	outcome.Whole, outcome.Overflowed = outcome.Output, out.total > MaxWhole
	if err == nil && !outcome.Overflowed {
		outcome.Whole = strings.ToValidUTF8(w.mask(string(out.whole)), "\uFFFD")
	}
	return outcome, err
}

func (w *Workspace) execute(ctx context.Context, script string, timeout time.Duration, out *output) (Outcome, error) {
	if err := cmp.Or(context.Cause(ctx), w.ready(ctx)); err != nil {
		return Outcome{}, err
	}
	box, err := w.openSandbox(ctx)
	if err == nil && w.config.Running != nil {
		err = w.config.Running(script)
	}
	if err != nil {
		return Outcome{}, Halt{fmt.Errorf("cannot prepare to run commands: %w", err)}
	}
	if timeout <= 0 {
		timeout = defaultTimeout
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	dir := filepath.Join(w.config.Root, w.config.Cwd)
	out.temp = w.temp()
	var printed io.Writer = out
	if w.config.Printed != nil {
		lastLine := WatchLastLine(w.mask, w.config.Printed)
		defer lastLine.Close()
		printed = io.MultiWriter(out, lastLine)
	}
	status, err := run(limited, box.Commands, confine.Command{Args: interpreter(), Dir: dir, Env: box.Env.With("PWD=" + dir)}, script, printed)
	if err != nil {
		return Outcome{}, Halt{fmt.Errorf("cannot run a command in %s: %w", dir, err)}
	}
	outcome := Outcome{Output: out.finish(w.mask), ExitCode: exitCode(status)}
	if status.Signaled() && ctx.Err() == nil && limited.Err() != nil {
		outcome = Outcome{Output: withNote(outcome.Output, fmt.Sprintf("Timed out after %v", timeout)), ExitCode: exitTimedOut}
	}
	// A refused connection is often only telemetry, or a test of offline use.
	if told := w.refusals(box, outcome.Output); told != outcome.Output && outcome.ExitCode != 0 {
		outcome.Output = withNote(told, "That explains the failure only if the output says so")
	} else {
		outcome.Output = told
	}
	return outcome, context.Cause(ctx)
}

// exitCode is a status as a shell reports it.
func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// throughPath has a shell find a program on the PATH that the command has, which is not ours.
func throughPath(words []string) []string {
	return append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, words...)
}

// interpreter reads its script from descriptor 3, which has no limit of size
// and, unlike arguments and the environment, is not shown to other processes.
func interpreter() []string {
	if shell := confine.Shell(); filepath.Base(shell) == "bash" {
		return []string{shell, "-c", `eval "$(</dev/fd/3)" 3<&-`, "bash"}
	}
	return []string{"/bin/sh", "-c", `eval "$(cat <&3)" 3<&-`}
}

// run starts a command, feeds it the script and collects its output until it exits.
func run(ctx context.Context, box confine.Box, command confine.Command, script string, out io.Writer) (syscall.WaitStatus, error) {
	nothing, err := os.Open(os.DevNull)
	p := pipes{ends: []*os.File{nothing}, err: err}
	scriptEnd, feed := p.add()
	results, outputEnd := p.add()
	defer feed.Close()
	command.Files = []*os.File{nothing, outputEnd, outputEnd, scriptEnd}
	wait, err := p.start(ctx, box, command)
	if err != nil {
		return 0, err
	}
	finish := collect(results, out)
	defer finish()
	_, _ = feed.WriteString(script) // fails only if the shell died, which wait reports
	feed.Close()
	return wait()
}

// pipes are those of a command that is about to start.
type pipes struct {
	ends []*os.File
	err  error
}

func (p *pipes) add() (read, write *os.File) {
	read, write, err := os.Pipe()
	p.ends, p.err = append(p.ends, read, write), errors.Join(p.err, err)
	return read, write
}

// start starts the command and closes its ends of the pipes or, if it fails, all.
func (p *pipes) start(ctx context.Context, box confine.Box, command confine.Command) (wait confine.Wait, err error) {
	if err = p.err; err == nil {
		wait, err = box.Start(ctx, command)
	}
	for _, end := range p.ends {
		if err != nil || slices.Contains(command.Files, end) {
			end.Close()
		}
	}
	return wait, err
}

// collect copies a pipe to out. Call finish once the command has exited: it
// waits a moment for the rest. The pipe is drained after that too, so that a
// server left in the background lives until the step ends.
func collect(pipe *os.File, out io.Writer) (finish func()) {
	collected := make(chan struct{})
	go func() {
		defer pipe.Close()
		copyOutput(out, pipe)
		close(collected)
		_, _ = io.Copy(io.Discard, pipe)
	}()
	return func() {
		_ = pipe.SetReadDeadline(time.Now().Add(outputGrace)) // fails once all is read
		<-collected
	}
}

// copyOutput copies a pipe until its end or its deadline.
func copyOutput(out io.Writer, pipe *os.File) {
	if _, err := io.Copy(out, pipe); !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	_ = pipe.SetReadDeadline(time.Time{})
	// On a busy machine the deadline can pass with output still unread.
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			rest := make([]byte, 64<<10)
			n, _ := syscall.Read(int(fd), rest)
			_, _ = out.Write(rest[:max(n, 0)])
		})
	}
}

func withNote(output, note string) string {
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output + "[" + note + "]"
}

// grepInSandbox runs a search where the dependency folders are mounted.
func (w *Workspace) grepInSandbox(ctx context.Context, args, env []string, stdout io.Writer) error {
	box, err := w.openSandbox(ctx)
	if err != nil {
		return err
	}
	var p pipes
	results, resultsEnd := p.add()
	stderr, stderrEnd := p.add()
	command := confine.Command{Args: args, Env: box.Env.With(env...), Dir: w.config.Root, Files: []*os.File{resultsEnd, resultsEnd, stderrEnd}}
	wait, err := p.start(ctx, box.Commands, command)
	if err != nil {
		return err
	}
	defer stderr.Close()
	_, _ = io.Copy(stdout, results) // it stops early once the reader has had enough
	results.Close()
	message, _ := io.ReadAll(stderr)
	const noMatch = 1
	if status, err := wait(); err != nil || status.ExitStatus() <= noMatch {
		return err
	}
	return errors.New(strings.TrimSpace(string(message)))
}
