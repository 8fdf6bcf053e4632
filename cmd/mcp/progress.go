package mcp

import (
	"context"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

const (
	// heartbeat repeats the last message, since hosts give up on a silent call and
	// a model may think for minutes.
	heartbeat = 10 * time.Second
	// backlog is how many messages wait for a slow client before some are dropped.
	backlog = 256
)

// progress tells a client how one call is getting on, without ever making the
// run wait for it.
type progress struct {
	messages chan string
	sending  sync.WaitGroup
}

func startProgress(ctx context.Context, session *sdk.ServerSession, token any) *progress {
	p := &progress{messages: make(chan string, backlog)}
	p.sending.Go(func() {
		message, open := "waiting", true
		for count := 1.0; ; count++ {
			select {
			case message, open = <-p.messages:
			case <-time.After(heartbeat):
			}
			if !open || session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message}) != nil {
				return
			}
		}
	})
	return p
}

// stop returns once all is sent: no notification may follow the result.
func (p *progress) stop() {
	close(p.messages)
	p.sending.Wait()
}

// tell sends one line, which holds nothing that a host's terminal would obey.
func (p *progress) tell(subject, text string) {
	const longest = 200
	select {
	case p.messages <- trail.Brief(subject+": "+text, longest):
	default:
	}
}

func (p *progress) watch(run *trail.Run) (host engine.Host, done func()) {
	p.tell("run", string(run.ID))
	doing := map[string]string{}
	host.OnEvent = func(event engine.Event) {
		step := string(event.Step.ID)
		switch event.Kind {
		case engine.StepStarted:
			p.tell(step, "started")
		case engine.StepChanged:
			if event.Step.Doing != "" && event.Step.Doing != doing[step] {
				p.tell(step, event.Step.Doing)
			}
			doing[step] = event.Step.Doing
		case engine.StepEnded:
			p.tell(step, string(event.Status))
		case engine.Notice:
			p.tell(step, event.Text)
		case engine.Warning:
			p.tell("warning", event.Text)
		}
	}
	return host, func() {}
}
