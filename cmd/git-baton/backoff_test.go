package main

import (
	"bufio"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
)

func TestParallelStepsShareABackOff(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, map[string]string{"a.txt": "a\n"})
	var mu sync.Mutex
	var refused, next time.Time
	var backingOff atomic.Bool
	p.server.Handle(func(r modeltest.Request) modeltest.Reply {
		other := strings.Contains(modeltest.OwnText(r.Messages[0].Text), "the other")
		if other && r.Turn == 0 {
			return modeltest.Reply{Until: backingOff.Load, Calls: []modeltest.Call{{Name: "ls", Args: "{}"}}}
		}
		mu.Lock()
		defer mu.Unlock()
		if other {
			next = time.Now()
		} else if refused.IsZero() {
			refused = time.Now()
			return modeltest.Reply{Status: 429, Error: "slow down", RetryAfter: "1"}
		}
		return modeltest.Reply{Text: "Found."}
	})
	cmd := p.command("parallel", `scout "the one" -> scout "the other"`)
	stderr, err := cmd.StderrPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		t.Log(lines.Text())
		if strings.Contains(lines.Text(), "slow down") {
			backingOff.Store(true)
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	if waited := next.Sub(refused); waited < time.Second {
		t.Errorf("the other step asked again %v after a Retry-After of 1 s", waited)
	}
}
