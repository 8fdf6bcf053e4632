package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// site is where a contender runs: a checkout, and a home that starts empty.
type site struct{ home, dir string }

func (at *site) pi() string { return filepath.Join(at.home, ".pi", "agent") }

// command runs with none of the caller's keys, settings or caches.
func (at *site) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = at.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + at.home, "TMPDIR=" + filepath.Join(at.home, "tmp"),
		"GIT_CONFIG_NOSYSTEM=1", "PI_OFFLINE=1", "PI_TELEMETRY=0",
	}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	return cmd
}

func (at *site) shell(ctx context.Context, script string, args ...string) *exec.Cmd {
	return at.command(ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...)
}

// output runs a command, and puts what it said in its error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%.2000s%.2000s", filepath.Base(cmd.Path), err, &stderr, out)
	}
	return string(out), err
}

// memory is the summed PSS of some processes, in bytes.
type memory struct {
	all uint64
	// own leaves out the pages of mapped files, programs among them, which the kernel can drop.
	own uint64
}

func (m memory) plus(other memory) memory { return memory{m.all + other.all, m.own + other.own} }

func (m memory) orHigher(other memory) memory {
	return memory{max(m.all, other.all), max(m.own, other.own)}
}

// sample is what one run cost.
type sample struct {
	wall, cpu       time.Duration
	memory          memory
	requests, bytes int
	// messageBytes leaves out the definitions of tools. The peers' are the longer,
	// so this count is the kinder to them.
	messageBytes int
	// arrivals are the times at which its requests reached the model.
	arrivals []time.Time
}

// result is a contender's runs of a workload.
type result struct {
	contender contender
	site      *site
	// first found an empty home: no worktrees, and no compiled code.
	first sample
	// warm is the median by time of the later runs (of two, the quicker), with
	// the highest memory of them all.
	warm sample
}

// series runs a workload once in a new home, and then again and again.
func (b *bench) series(ctx context.Context, c contender, w workload) (result, error) {
	dir, err := b.checkout(ctx, w.repository)
	if err != nil {
		return result{}, err
	}
	at := &site{home: filepath.Join(b.scratch, c.String()+"-"+w.name), dir: dir}
	if err := errors.Join(
		b.server.WriteHome(at.pi()), os.Mkdir(filepath.Join(at.home, "tmp"), 0o700), os.Mkdir(filepath.Join(at.pi(), "chains"), 0o700),
		os.WriteFile(filepath.Join(at.pi(), "chains", "bench.chain.json"), []byte(w.chainFile()), 0o600),
	); err != nil {
		return result{}, err
	}
	repeats := b.repeats
	if _, isPeer := c.(*peer); isPeer {
		repeats = b.peerRepeats
	}
	samples := make([]sample, 1+repeats)
	for i := range samples {
		if samples[i], err = b.trial(ctx, c, w, at, lightly); err != nil {
			return result{}, fmt.Errorf("%s, %s: %w", c.title(), w.title, err)
		}
	}
	r := result{contender: c, site: at, first: samples[0], warm: medianOf(samples[1:])}
	log.Printf("%s, %s: %s, at first %s", w.title, c.title(), duration(r.warm.wall), duration(r.first.wall))
	return r, nil
}

// worstMemory runs a warm workload again, with the binary just installed in
// each of the two ways. The runs are watched closely: they are so short that a
// light watch could miss the peak.
func (b *bench) worstMemory(ctx context.Context, ours *baton, w workload, at *site) (worst memory, err error) {
	if err := ours.install(ctx, b); err != nil {
		return worst, err
	}
	unpacked, err := ours.unpacked(ctx, at.home)
	if err != nil {
		return worst, err
	}
	for _, c := range []*baton{ours, unpacked} {
		// A new binary's first run also probes the sandbox.
		if _, err := b.trial(ctx, c, w, at, lightly); err != nil {
			return worst, err
		}
		s, err := b.trial(ctx, c, w, at, closely)
		if err != nil {
			return worst, err
		}
		worst = worst.orHigher(s.memory)
	}
	return worst, nil
}

func medianOf(samples []sample) sample {
	slices.SortFunc(samples, func(a, b sample) int { return int(a.wall - b.wall) })
	median := samples[(len(samples)-1)/2]
	for _, s := range samples {
		median.memory = median.memory.orHigher(s.memory)
	}
	return median
}

// trial measures one run, checks it, and clears away what it left in the checkout.
func (b *bench) trial(ctx context.Context, c contender, w workload, at *site, how watch) (sample, error) {
	m := &model{workload: w, faults: map[string]error{}}
	b.server.Handle(m.reply)
	cmd, err := c.start(ctx, at, m)
	if err != nil {
		return sample{}, err
	}
	s, out, err := watched(cmd, how)
	if err != nil {
		return s, err
	}
	if err := c.check(ctx, at, m, out); err != nil {
		return s, fmt.Errorf("the work was not done: %w\n%.2000s", err, out)
	}
	s.requests, s.bytes, s.arrivals = m.requests, m.bytes, m.arrivals
	s.messageBytes = m.bytes - m.toolBytes
	_, err = output(at.shell(ctx, "git clean -fdxq"))
	return s, err
}

// watch is how long the sampling of memory rests, as a multiple of the time that a sample takes.
type watch int

const lightly, closely watch = 10, 0

// timed runs a command while it watches the memory of all its processes.
func timed(cmd *exec.Cmd) (s sample, out string, err error) { return watched(cmd, lightly) }

func watched(cmd *exec.Cmd, how watch) (s sample, out string, err error) {
	peak, err := watchMemory(how)
	if err != nil {
		return s, "", err
	}
	began := time.Now()
	out, err = output(cmd)
	s.wall, s.memory = time.Since(began), peak()
	if err == nil {
		s.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return s, out, err
}
