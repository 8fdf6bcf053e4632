package gitops

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// batch is a long-lived git that answers one request at a time: a round trip
// costs microseconds where a process costs milliseconds. It starts on first
// use, and again after a request that made it exit.
type batch struct {
	checkout *Checkout
	args     []string
	// spooled gives git a nameless file as /dev/fd/3, for content that it
	// only takes from a path.
	spooled bool

	mu      sync.Mutex
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	stderr  bytes.Buffer
	spool   *os.File
	started time.Time
}

// ask runs one exchange. Any error ends the process, whose state is unknown.
func (b *batch) ask(exchange func(*batch) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for try := 1; ; try++ {
		var err error
		if b.cmd == nil {
			err = b.start()
		}
		if err == nil {
			err = exchange(b)
		}
		if err == nil {
			return nil
		}
		// A git that was killed has said nothing; one that refused says why.
		said := b.stop()
		if again := said == "" && try == 1 || lostFolder(said) && try < maxTries; !again {
			return &Error{Command: b.args[0], Stderr: said, Err: err}
		}
	}
}

func (b *batch) start() (err error) {
	cmd := b.checkout.command(context.Background(), call{args: b.args})
	if b.spooled {
		if b.spool, err = os.CreateTemp("", "git-baton-object-"); err != nil {
			return err
		}
		if err := os.Remove(b.spool.Name()); err != nil {
			return err
		}
		cmd.ExtraFiles = []*os.File{b.spool}
	}
	b.stderr.Reset()
	cmd.Stderr = &b.stderr
	if b.in, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	b.started = time.Now()
	if err := cmd.Start(); err != nil {
		traceExit(cmd, b.args, b.started)
		return err
	}
	b.cmd, b.out = cmd, bufio.NewReaderSize(out, 32<<10)
	return nil
}

// stop ends the process and returns what it said on stderr.
func (b *batch) stop() (said string) {
	if b.spool != nil {
		_ = b.spool.Close()
		b.spool = nil
	}
	if b.cmd == nil {
		return ""
	}
	_ = b.in.Close()
	_, _ = io.Copy(io.Discard, b.out)
	_ = b.cmd.Wait()
	traceExit(b.cmd, b.args, b.started)
	b.cmd = nil
	return strings.TrimSpace(b.stderr.String())
}

func (b *batch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}

// request sends text and returns the first line of the answer.
func (b *batch) request(text string) (answer string, err error) {
	defer func(started time.Time) { traceRequest(b.args[0], text, answer, started) }(time.Now())
	if _, err := io.WriteString(b.in, text); err != nil {
		return "", err
	}
	answer, err = b.out.ReadString('\n')
	return strings.TrimSuffix(answer, "\n"), err
}
