package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// probe is a measurement that needs no peer. It gives lines of one table.
type probe struct {
	name    string
	measure func(w *wide, ctx context.Context) error
}

func (p probe) String() string { return p.name }

func probes() []probe {
	return []probe{
		{"commands", (*wide).commands}, {"turns", (*wide).turns}, {"latency", (*wide).latency},
		{"tools", (*wide).tools}, {"fan-out", (*wide).fanOut}, {"huge", (*wide).huge}, {"spread", (*wide).spread},
		{"sandbox", (*wide).sandbox}, {"push", (*wide).push}, {"first-review", (*wide).firstReview},
		{"results", (*wide).results}, {"history", (*wide).history}, {"mcp", (*wide).mcp},
	}
}

// wide collects the probes' lines.
type wide struct {
	bench *bench
	baton baton
	lines [][]string
}

func (b *bench) runProbes(ctx context.Context, what string) error {
	chosen, err := pick(probes(), what)
	if err != nil {
		return err
	}
	w := &wide{bench: b}
	if err := w.baton.install(ctx, b); err != nil {
		return err
	}
	for _, p := range chosen {
		if err := p.measure(w, ctx); err != nil {
			return err
		}
	}
	fmt.Print(table(2, []string{"work", "beside", "time", "peak memory"}, w.lines))
	return nil
}

func (w *wide) note(work, beside string, s sample) {
	w.lines = append(w.lines, []string{work, beside, duration(s.wall), mebibytes(s.memory.all)})
}

// repeat times a command that calls no model.
func (w *wide) repeat(ctx context.Context, at *site, program string, args ...string) (s sample, err error) {
	samples := make([]sample, w.bench.repeats)
	for i := range samples {
		if samples[i], _, err = timed(at.command(ctx, program, args...)); err != nil {
			return s, err
		}
	}
	// So short a process may end before its memory is seen.
	return sample{wall: medianOf(samples).wall}, nil
}

func (w *wide) commands(ctx context.Context) error {
	r, err := w.bench.series(ctx, &w.baton, compared()[0])
	if err != nil {
		return err
	}
	for _, line := range []string{
		"--version", "agents list", "chains check", "models", "run-chain bench --dry-run -- login",
		"status", "log", "show last", "diff last", "verify last", "cost",
		// With no input, these start and find nothing to do.
		"mcp", "hooks run pre-push --from-git origin origin",
	} {
		s, err := w.repeat(ctx, r.site, w.baton.binary, strings.Fields(line)...)
		if err != nil {
			return err
		}
		w.note("`git baton "+line+"`", "", s)
	}
	return nil
}

func (w *wide) turns(ctx context.Context) error {
	const turns = 200
	s := reviewer("1")
	for i := range turns - 2 { // an agent that repeats itself is stopped
		s.calls = append(s.calls, call{toolCall("read", arguments{"path": generatedName(i), "limit": 1}), "package"})
	}
	r, err := w.bench.series(ctx, &w.baton, workload{name: "turns", title: "a step of 200 turns", repository: small(), stages: [][]step{{s}}})
	if err == nil {
		w.note("a step of 200 turns", fmt.Sprintf("%.0f MB sent", float64(r.warm.bytes)/1e6), r.warm)
	}
	return err
}

func (w *wide) latency(ctx context.Context) error {
	for _, n := range []int{1, 8} {
		title := fmt.Sprintf("%d at once, large, 2 s a reply", n)
		r, err := w.bench.series(ctx, &w.baton, workload{
			name: fmt.Sprint("latency-", n), title: title, repository: large(), stages: [][]step{group(n, reviewer)}, latency: 2 * time.Second,
		})
		if err != nil {
			return err
		}
		w.note(title, "the model alone: 4.0 s; first run: "+duration(r.first.wall), r.warm)
	}
	return nil
}

// tools times a call from the request that it answers to the request that
// carries its result, so the figure includes a round trip to the model.
func (w *wide) tools(ctx context.Context) error {
	inCheckout := reviewer("1")
	inCheckout.calls = []call{{toolCall("bash", arguments{"command": "cat " + needleFile}), needle}}
	return errors.Join(w.toolsOf(ctx, inCheckout, "checkout"), w.toolsOf(ctx, reader("1", "planner"), "draft"))
}

// toolsOf adds the calls to a step whose first has given it a checkout, or only a draft.
func (w *wide) toolsOf(ctx context.Context, s step, in string) error {
	cases := []struct {
		call
		beside []string
	}{
		{call{toolCall("grep", arguments{"pattern": "func CheckPassword"}), needle}, []string{"rg", "-n", "func CheckPassword", "."}},
		{call{toolCall("grep", arguments{"pattern": `Check\w+\(user, \w+`}), needle}, []string{"rg", "-n", `Check\w+\(user, \w+`, "."}},
		{call{toolCall("find", arguments{"pattern": "**/password.go"}), needleFile}, []string{"rg", "--files", "-g", "password.go"}},
		{call{toolCall("read", arguments{"path": "net/http/server.go"}), "package http"}, []string{"cat", "net/http/server.go"}},
	}
	for _, c := range cases {
		s.calls = append(s.calls, c.call)
	}
	r, err := w.bench.series(ctx, &w.baton, workload{name: "tools-" + in, title: "tools", repository: large(), stages: [][]step{{s}}})
	if err != nil {
		return err
	}
	for i, c := range cases {
		other, err := w.repeat(ctx, r.site, c.beside[0], c.beside[1:]...)
		if err != nil {
			return err
		}
		w.note(fmt.Sprintf("`%s %s`, large, in a %s", c.Name, c.Args, in), c.beside[0]+": "+duration(other.wall), sample{wall: r.warm.arrivals[i+2].Sub(r.warm.arrivals[i+1])})
	}
	return nil
}

// sandbox times commands as tools does. A step's first also makes its sandbox.
func (w *wide) sandbox(ctx context.Context) error {
	const script, later = "cat " + needleFile, 10
	s := reviewer("1")
	s.calls = append(s.calls, slices.Repeat([]call{{toolCall("bash", arguments{"command": script}), needle}}, 1+later)...)
	r, err := w.bench.series(ctx, &w.baton, workload{name: "sandbox", title: "commands", repository: large(), stages: [][]step{{s}}})
	if err != nil {
		return err
	}
	bare, err := w.repeat(ctx, r.site, "bash", "-c", script)
	if err != nil {
		return err
	}
	at, beside := r.warm.arrivals[1:], "bash: "+duration(bare.wall)
	w.note("a step's first command, `"+script+"`, large", beside, sample{wall: at[1].Sub(at[0]), memory: r.warm.memory})
	w.note("each later one", beside, sample{wall: at[1+later].Sub(at[1]) / later})
	return nil
}

func (w *wide) fanOut(ctx context.Context) error {
	for _, n := range []int{20, 200} {
		title := fmt.Sprint("a fan-out of ", n)
		r, err := w.bench.series(ctx, &w.baton, workload{
			name: fmt.Sprint("fan-out-", n), title: title, repository: small(), stages: [][]step{{reviewer("1")}, group(n, reviewer)}, fanOut: true,
		})
		if err != nil {
			return err
		}
		w.note(title, duration(r.warm.wall/time.Duration(n))+" an item", r.warm)
	}
	return nil
}

func (w *wide) huge(ctx context.Context) error {
	work := workload{name: "huge", title: "chain of 4, 100,000 files", repository: huge(), stages: chainOfFour()}
	ours, err := w.bench.series(ctx, &w.baton, work)
	if err != nil {
		return err
	}
	bare, err := w.bench.series(ctx, bareGit{}, work)
	if err == nil {
		w.note(work.title, "bare git commands: "+duration(bare.warm.wall), ours.warm)
		w.note(work.title+", first run", "bare git commands: "+duration(bare.first.wall), ours.first)
	}
	return err
}
