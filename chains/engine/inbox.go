package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// Other processes reach a run through a file that they append to: there is no
// daemon, and no process id that could have gone stale.
const inboxFile = "inbox.jsonl"

// message is one line of the inbox.
type message struct {
	Stop bool `json:"stop,omitempty"`
	// Step is whom Text is for; empty means every running agent.
	Step string `json:"step,omitempty"`
	Text string `json:"text,omitempty"`

	delivered bool
}

// Steer sends text to a run's agents, or to one step, for their next turn.
func Steer(ctx context.Context, t *trail.Trail, id trail.ID, step, text string) error {
	liveness, err := t.Liveness(id)
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(text) == "":
		return errors.New("the message is empty")
	case liveness.Alive && step != "" && !slices.ContainsFunc(liveness.Steps, func(a trail.Activity) bool { return !a.Queued() && a.ID.GoesBy(step) }):
		return fmt.Errorf("no step %q of run %s is running; see `git baton status %s`", step, id, id.Short())
	}
	ctx, cancel := withAnswerTimeout(ctx, id)
	defer cancel()
	return send(ctx, t, id, message{Step: step, Text: text})
}

// Tell steers a run that this process is about to run.
func (x *Execution) Tell(text string) {
	x.inbox.mu.Lock()
	defer x.inbox.mu.Unlock()
	x.inbox.messages = append(x.inbox.messages, message{Text: text})
}

// Stop asks a run to commit its work and end, and waits until it has. A run
// that is suspended is continued, so that it can.
func Stop(ctx context.Context, t *trail.Trail, id trail.ID) error {
	ctx, cancel := withAnswerTimeout(ctx, id)
	defer cancel()
	if err := t.Wake(id); err != nil {
		return err
	}
	if err := send(ctx, t, id, message{Stop: true}); err != nil {
		return err
	}
	return Wait(ctx, t, id)
}

// withAnswerTimeout bounds the wait for a process that no signal continues: one in
// a debugger, or in a paused container.
func withAnswerTimeout(ctx context.Context, id trail.ID) (context.Context, context.CancelFunc) {
	silent := fmt.Errorf("run %s has not answered for a minute; its process is busy or frozen, so follow it with `git baton status %s --wait`", id, id.Short())
	return context.WithTimeoutCause(ctx, time.Minute, silent)
}

// Wait returns once no process is running a run.
func Wait(ctx context.Context, t *trail.Trail, id trail.ID) error {
	_, err := await(ctx, t, id, func(trail.Liveness) bool { return false })
	return err
}

// await returns a run's liveness once no process is running it, or enough holds.
func await(ctx context.Context, t *trail.Trail, id trail.ID, enough func(trail.Liveness) bool) (trail.Liveness, error) {
	for {
		liveness, err := t.Liveness(id)
		if err != nil || !liveness.Alive || enough(liveness) {
			return liveness, err
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return liveness, err
		}
	}
}

// ErrNotRunning means that no process is running a run.
var ErrNotRunning = errors.New("is not running")

func send(ctx context.Context, t *trail.Trail, id trail.ID, m message) error {
	// A process that has only just taken the run is yet to empty its inbox.
	if liveness, err := await(ctx, t, id, func(p trail.Liveness) bool { return p.Started }); err != nil {
		return err
	} else if !liveness.Alive {
		return fmt.Errorf("run %s %w", id, ErrNotRunning)
	}
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(t.Local(id), inboxFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// inbox is the run's end of that file.
type inbox struct {
	path string

	mu       sync.Mutex
	read     int
	messages []message
}

// openInbox starts empty: what was sent to an earlier process has lapsed.
func openInbox(run *trail.Run) *inbox {
	in := &inbox{path: filepath.Join(run.Local(), inboxFile)}
	_ = os.Remove(in.path)
	return in
}

func (in *inbox) readNew() {
	text, _ := os.ReadFile(in.path) // it exists only once something was sent
	for line := range bytes.Lines(text[min(in.read, len(text)):]) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			return
		}
		in.read += len(line)
		var m message
		if json.Unmarshal(line, &m) == nil {
			in.messages = append(in.messages, m)
		}
	}
}

func (in *inbox) stopRequested() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.readNew()
	return slices.ContainsFunc(in.messages, func(m message) bool { return m.Stop })
}

// subscribe returns a function that gives a step each of its messages once. It
// also gets those sent before it started, if no other step has.
func (in *inbox) subscribe(step chains.StepID) func() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	next := slices.IndexFunc(in.messages, func(m message) bool { return !m.delivered && m.Step == "" })
	if next < 0 {
		next = len(in.messages)
	}
	return func() (texts []string) {
		in.mu.Lock()
		defer in.mu.Unlock()
		for in.readNew(); next < len(in.messages); next++ {
			if m := &in.messages[next]; m.Text != "" && (m.Step == "" || step.GoesBy(m.Step)) {
				texts, m.delivered = append(texts, m.Text), true
			}
		}
		return texts
	}
}
