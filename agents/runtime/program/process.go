package program

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/tools"
)

// tether runs its arguments, and kills their process group once file 3 closes.
// That happens however git-baton ends; a program left alone would go on making requests.
const tether = `(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-`

const (
	// pipeGrace is how long what a program left running may hold its output open.
	pipeGrace = 2 * time.Second
	// callGrace is how long a reply may be silent once the program has passed on
	// one of its calls. If the stream broke there, the program only waits for the result.
	callGrace = 45 * time.Second
)

// ErrSilent means that a program waits for a call of a reply that has not ended.
var ErrSilent = fmt.Errorf("%w after a call", ErrBroken)

// Object is JSON written in place, where a struct for each frame would hide its shape.
type Object = map[string]any

// A Process is a program that speaks in lines of JSON. Its pipes are also the
// only way to the job's tools, so no other process can call them.
type Process struct {
	setup  Setup
	cmd    *exec.Cmd
	in     io.Writer
	stderr tools.Tail
	lines  chan string
	stop   context.CancelFunc
	exited chan struct{}

	// A call is answered once the program has asked and we have its result, in either order.
	asked   map[string]func(result models.Message)
	results map[string]models.Message
}

// Start runs the setup's program in a folder.
func Start(ctx context.Context, setup Setup, dir string, args ...string) (*Process, error) {
	ctx, stop := context.WithCancel(ctx)
	p := &Process{
		setup: setup, lines: make(chan string), stop: stop, exited: make(chan struct{}),
		asked: map[string]func(models.Message){}, results: map[string]models.Message{},
	}
	p.cmd = exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", tether, "git-baton", setup.Program.Path}, args...)...)
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr = dir, setup.Env, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Asked to stop, a program tells the model that its call failed, in one more request.
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	p.cmd.WaitDelay = pipeGrace
	if err := p.launch(ctx); err != nil {
		stop()
		return nil, fmt.Errorf("start %s: %w", setup.Program.Title, err)
	}
	return p, nil
}

func (p *Process) launch(ctx context.Context) error {
	theirs, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	out, stdout := io.Pipe()
	p.cmd.ExtraFiles, p.cmd.Stdout = []*os.File{theirs}, stdout
	if p.in, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return errors.Join(err, lifeline.Close())
	}
	go func() {
		_ = p.cmd.Wait() // Next tells of an early end
		lifeline.Close()
		stdout.Close()
		close(p.exited)
	}()
	go func() {
		defer close(p.lines)
		for reader := bufio.NewReader(out); ; {
			line, err := reader.ReadString('\n')
			if line == "" && err != nil {
				return
			}
			select {
			case p.lines <- line:
			case <-ctx.Done():
			}
		}
	}()
	return nil
}

// Close ends the program and all that it started.
func (p *Process) Close() {
	p.stop()
	<-p.exited
}

// Send writes a line. That fails only when the program has gone, which Next reports.
func (p *Process) Send(frame Object) { _ = json.NewEncoder(p.in).Encode(frame) }

// Next returns the program's next line that is a JSON object.
func (p *Process) Next(ctx context.Context) (gjson.Result, error) {
	var stalled, silent <-chan time.Time
	idle := p.setup.Job.Registry.IdleLimit()
	if idle > 0 {
		stalled = time.After(idle)
	}
	if len(p.asked) > 0 {
		silent = time.After(callGrace)
	}
	for {
		select {
		case line, open := <-p.lines:
			if !open {
				<-p.exited
				why := fmt.Sprintf("%s ended (%s): %s", p.setup.Program.Title, p.cmd.ProcessState, p.stderr.String())
				return gjson.Result{}, cmp.Or(ctx.Err(), p.setup.Failed(why))
			}
			if frame := gjson.Parse(line); frame.IsObject() {
				return frame, nil
			}
		case <-stalled:
			return gjson.Result{}, p.setup.Failed(fmt.Sprintf("stalled: nothing arrived from %s for %s", p.setup.Program.Title, idle))
		case <-silent:
			return gjson.Result{}, ErrSilent
		case <-ctx.Done():
			return gjson.Result{}, ctx.Err()
		}
	}
}

// Asked notes that the program waits for a call's result, which answer passes on.
func (p *Process) Asked(callID string, answer func(result models.Message)) {
	p.asked[callID] = answer
	p.match(callID)
}

// Give lets the program have the results among the messages, now or when it asks.
func (p *Process) Give(messages []models.Message) {
	for _, m := range messages {
		if m.Role == models.ToolResult {
			p.results[m.CallID] = m
			p.match(m.CallID)
		}
	}
}

// CheckGiven fails if the program has gone on without asking for a result, as
// it does when a policy of its own forbids the tool.
func (p *Process) CheckGiven() error {
	for _, result := range p.results {
		return p.setup.Failed(fmt.Sprintf("%s did not take the result of %s; its managed settings may forbid the tool", p.setup.Program.Title, result.ToolName))
	}
	return nil
}

func (p *Process) match(callID string) {
	answer, asked := p.asked[callID]
	if result, known := p.results[callID]; asked && known {
		delete(p.asked, callID)
		delete(p.results, callID)
		answer(result)
	}
}
