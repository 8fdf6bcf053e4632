package step

import (
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"time"

	"gitbaton/chains/overview"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// facts is what prompts/facts.md tells an agent of the place where it works.
// All of it is as at the run's start, so that providers can cache it across steps.
type facts struct {
	System, Date, Branch, Base, Cwd string
	overview.Overview
	// Shell says that the agent can run commands, and the rest how those run.
	Shell, Root, Sandboxed bool
	// MoreHosts says that settings open more than the package registries.
	MoreHosts bool
}

// facts returns nothing for an agent that has no tool to use them with, nor for
// one of the review gate that runs no command, whose diff is all that it needs.
func (t *attempt) facts() (string, error) {
	agent, settings := t.resolved.Agent, t.runner.Settings
	if len(agent.Tools) == 0 || t.runner.Options.Review && !agent.Has("bash") {
		return "", nil
	}
	f := facts{
		System: runtime.GOOS + "/" + runtime.GOARCH, Date: t.run.Created.Format(time.DateOnly), Branch: t.run.Branch,
		Base:  fmt.Sprintf("%.*s", shortHash, t.run.First().Base),
		Shell: agent.Has("bash"), Root: os.Geteuid() == 0, Sandboxed: !settings.Sandbox.Off, MoreHosts: len(settings.NetworkRules()) > 0,
	}
	folder := gitops.Entry{Mode: gitops.ModeDir, Hash: t.run.Start.Tree}
	var err error
	if cwd := path.Clean(t.spec.Step.Cwd); cwd != "." {
		f.Cwd = cwd
		folder, err = t.run.Repo.Lookup(folder.Hash, cwd)
	}
	if err == nil && (f.Shell || agent.Has("read") || agent.Has("ls")) {
		f.Overview, err = overview.Read(t.run.Repo, folder.Subtree())
	}
	if err != nil {
		return "", fmt.Errorf("list the project's files: %w", err)
	}
	if t.isBriefed() {
		f.Listing = ""
	}
	return prompt("facts.md", f), nil
}

// isBriefed reports whether the agent works from handoffs, and comes after
// another agent, which has told it better than a listing could where to look.
func (t *attempt) isBriefed() bool {
	byAgent := func(earlier trail.Step) bool { return earlier.Agent != "" }
	return len(t.resolved.Agent.DefaultReads) > 0 && t.spec.Outputs != nil && slices.ContainsFunc(t.spec.Outputs.Previous.From, byAgent)
}
