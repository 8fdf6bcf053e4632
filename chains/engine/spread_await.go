package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// The remote is looked at often while reports come, and ever more seldom while none do.
const (
	shortestLook = 500 * time.Millisecond
	longestLook  = 5 * time.Second
	// mostFailedLooks in a row end the wait.
	mostFailedLooks = 10
)

// launchGrace is how long spread.command has to end by itself once all the items
// are in, and again once it is told to.
const launchGrace = 10 * time.Second

func isPause(err error) bool { return errors.As(err, new(step.Pause)) }

// await looks at the remote until nothing more is to come. While a launched
// command runs it may start a shard again, so no worker's failure is then the end.
func (s *spreader) await(ctx context.Context, g *gathering, launched <-chan error) error {
	s.notice(g, fmt.Sprintf("waiting for %d items from %s", len(g.open()), g.exchange.Remote()))
	var failure error
	for pause, failedLooks := shortestLook, 0; len(g.open()) > 0 && failure == nil && (launched != nil || !g.over()); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case failure = <-launched:
			launched = nil
		case <-time.After(pause):
		}
		news, err := g.look(ctx)
		switch {
		case err == nil && !g.offered():
			return step.Pause("its offer is gone from " + g.exchange.Remote() + "; resuming finds out why, or makes another")
		case err == nil:
			failedLooks = 0
		case ctx.Err() != nil || failedLooks == mostFailedLooks:
			return err
		default:
			failedLooks++
			s.progress.Warn("%v", err)
		}
		if pause = min(pause*3/2, longestLook); news {
			pause = shortestLook
		}
	}
	return failure
}

func (s *spreader) notice(g *gathering, text string) {
	s.progress.Notice(trail.Activity{ID: g.fan.position.ID()}, text)
}

// startAndAwait runs the user's spread.command. One that ends well may only have
// submitted the shards, so the wait goes on after it.
func (s *spreader) startAndAwait(ctx context.Context, g *gathering, command string) error {
	logPath := filepath.Join(g.run.Local(), "spread.log")
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd, err := g.launch(running, command, logPath)
	if err != nil {
		return fmt.Errorf("start spread.command: %w", err)
	}
	s.notice(g, "started spread.command, whose output goes to "+logPath)
	launched, ended := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(ended)
		if err := cmd.Wait(); err != nil {
			launched <- step.Pause(fmt.Sprintf("spread.command failed (%v): %s", err, lastLines(logPath)))
		}
		close(launched)
	}()
	err = s.await(ctx, g, launched)
	if err == nil {
		select {
		case <-ended:
		case <-ctx.Done():
		case <-time.After(launchGrace):
		}
	}
	stop()
	<-ended
	return err
}

// launch starts the command, with the command of each shard that has open items on a line of its input.
func (g *gathering) launch(ctx context.Context, command, logPath string) (*exec.Cmd, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	var input strings.Builder
	for _, open := range g.openByShard() {
		input.WriteString(share.Command(g.run, open.shard) + "\n")
	}
	// Neither value has a character that a shell would heed.
	id, shards := string(g.run.ID), strconv.Itoa(g.seen.Offer.Shards)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", strings.NewReplacer("{run}", id, "{shards}", shards).Replace(command))
	cmd.Dir, cmd.Env = g.run.Repo.Dir, append(g.run.Repo.Environ(), "BATON_RUN="+id, "BATON_SHARDS="+shards)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input.String()), log, log
	// In a session of its own it cannot stop on the terminal, and all of it can be told to end.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = launchGrace
	return cmd, cmd.Start()
}

// lastLines returns the end of a log, as one line.
func lastLines(path string) string {
	const most = 3
	text, _ := os.ReadFile(path) // the failure is told without it
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return trail.Brief(strings.Join(lines[max(len(lines)-most, 0):], "\n"), trail.LongestTrailer)
}
