package gitops

import (
	"bufio"
	"bytes"
	"context"
	"io"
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
	call     call

	mu      sync.Mutex
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	stderr  bytes.Buffer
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
		if said != "" || try > 1 {
			return &Error{Command: b.call.args[0], Stderr: said, Err: err}
		}
	}
}

// prepare starts the process ahead of its first request, which says what is wrong if that fails.
func (b *batch) prepare() { _ = b.ask(func(*batch) error { return nil }) }

func (b *batch) start() (err error) {
	cmd := b.checkout.command(context.Background(), b.call)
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
		traceExit(cmd, b.call.args, b.started)
		return err
	}
	b.cmd, b.out = cmd, bufio.NewReaderSize(out, 32<<10)
	return nil
}

// stop ends the process and returns what it said on stderr.
func (b *batch) stop() (said string) {
	if b.cmd == nil {
		return ""
	}
	_ = b.in.Close()
	_, _ = io.Copy(io.Discard, b.out)
	_ = b.cmd.Wait()
	traceExit(b.cmd, b.call.args, b.started)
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
	defer func(started time.Time) { traceRequest(b.call.args[0], text, answer, started) }(time.Now())
	if _, err := io.WriteString(b.in, text); err != nil {
		return "", err
	}
	answer, err = b.out.ReadString('\n')
	return strings.TrimSuffix(answer, "\n"), err
}

// confirm sends text and waits for so many lines, from a git that exits rather than say no.
func (b *batch) confirm(text string, lines int) error {
	_, err := b.request(text)
	for ; err == nil && lines > 1; lines-- {
		_, err = b.out.ReadString('\n')
	}
	return err
}
