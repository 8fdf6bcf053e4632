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
	// heartbeat repeats the last news, since hosts give up on a silent call and
	// a model may think for minutes.
	heartbeat = 10 * time.Second
	// backlog is how much news waits for a slow client before some is dropped.
	backlog = 256
)

// progress tells a client how one call is getting on, without ever making the
// run wait for it.
type progress struct {
	news    chan string
	sending sync.WaitGroup
}

func startProgress(ctx context.Context, session *sdk.ServerSession, token any) *progress {
	p := &progress{news: make(chan string, backlog)}
	p.sending.Go(func() {
		message, open := "waiting", true
		for count := 1.0; ; count++ {
			select {
			case message, open = <-p.news:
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
	close(p.news)
	p.sending.Wait()
}

// tell sends one line, which holds nothing that a host's terminal would obey.
func (p *progress) tell(subject, text string) {
	const longest = 200
	select {
	case p.news <- trail.Brief(subject+": "+text, longest):
	default:
	}
}

func (p *progress) watch(run *trail.Run) (show func(engine.Event), done func()) {
	p.tell("run", string(run.ID))
	doing := map[string]string{}
	return func(event engine.Event) {
		switch step := event.Step; event.Kind {
		case engine.StepStarted:
			p.tell(string(step.ID), "started")
		case engine.StepChanged:
			if step.Doing != "" && step.Doing != doing[string(step.ID)] {
				p.tell(string(step.ID), step.Doing)
			}
			doing[string(step.ID)] = step.Doing
		case engine.StepEnded:
			p.tell(string(step.ID), string(event.Status))
		case engine.Notice:
			p.tell(string(step.ID), event.Text)
		case engine.Warning:
			p.tell("warning", event.Text)
		}
	}, func() {}
}
