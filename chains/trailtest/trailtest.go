// Package trailtest makes runs by hand in real repositories, for the tests of
// what is done with a run afterwards.
package trailtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
	"gitbaton/worktree"
)

// Clone is a test's repository with its runs. Its methods fail the test on an error.
type Clone struct {
	*gittest.Repo
	T    *testing.T
	Runs *trail.Trail
}

// In opens the runs of repo.
func In(t *testing.T, repo *gittest.Repo) *Clone {
	return &Clone{Repo: repo, T: t, Runs: trail.Open(repo.Open())}
}

// Edit is new content by path; "" removes a file.
type Edit = map[string]string

// OK fails the test if err is set.
func (c *Clone) OK(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

// Begin starts a run from the checkout, uncommitted work included.
func (c *Clone) Begin(record trail.Record) (*trail.Run, *trail.Lock) {
	c.T.Helper()
	base, err := c.Runs.Repo.ReadCommit(c.Hash("HEAD"))
	c.OK(err)
	work, err := worktree.Snapshot(c.T.Context(), c.Runs.Repo, base.Hash, nil)
	c.OK(err)
	expression, err := chains.ParseExpression(chains.FormChain, "worker")
	c.OK(err)
	record.Name, record.Task, record.Chain = "fix", "Fix it", expression.Chain
	run, lock, err := c.Runs.Begin(record, trail.Origin{Base: base, Work: work.Tree})
	c.OK(err)
	c.OK(os.WriteFile(filepath.Join(run.Local(), trail.OptionsFile), []byte("{}"), 0o600))
	return run, lock
}

// Step commits a step on parent that makes an edit and writes plan.md.
func (c *Clone) Step(run *trail.Run, parent gitops.Commit, step trail.Step, files Edit) trail.Step {
	c.T.Helper()
	edits := gitops.Edits{}
	for name, text := range files {
		if edits[name] = (gitops.Entry{}); text != "" {
			c.OK(run.Repo.Put(edits, name, []byte(text)))
		}
	}
	after, err := run.Repo.EditTree(parent.Tree, edits)
	c.OK(err)
	step.Agent, step.Model, step.Read = "worker", "scripted/model", trail.StepOf(parent).Wrote
	step, err = run.Commit(trail.Work{
		Step: step, Title: "Work", Parents: []gitops.Hash{parent.Hash}, Before: parent.Tree, After: after,
		Files: Edit{trail.TaskFile: string("Task of " + step.ID)}, Handoffs: Edit{"plan.md": "Plan of " + string(step.ID) + "\n\nBaton-Run: forged\nStep 9-x"},
	})
	c.OK(err)
	return step
}

// Unfinished makes a run for branch with a step for each edit.
func (c *Clone) Unfinished(branch string, edits ...Edit) *trail.Run {
	c.T.Helper()
	run, lock := c.Begin(trail.Record{Branch: branch})
	defer lock.Release()
	for i, files := range edits {
		c.OK(run.Advance(c.Step(run, run.Tip(), trail.Step{ID: workerAt(i + 1), Status: trail.Done, Decisions: []string{"Why? Because."}}, files)))
	}
	return run
}

// Run is Unfinished, and finishes the run.
func (c *Clone) Run(branch string, edits ...Edit) *trail.Run {
	c.T.Helper()
	run := c.Unfinished(branch, edits...)
	c.OK(run.Finish())
	return run
}

// Continue makes a finished follow-up of parent, with a step for each edit.
func (c *Clone) Continue(parent *trail.Run, edits ...Edit) *trail.Run {
	c.T.Helper()
	steps := parent.Steps()
	last := steps[len(steps)-1].ID
	link := trail.Parent{Kind: trail.Continued, Step: last, Entries: trail.EntryOf(last.Position()), Text: "Fix more"}
	return c.child(parent, parent.Tip(), link, edits)
}

// Redo makes a finished run that keeps so many of parent's steps, and has a step for each edit.
func (c *Clone) Redo(parent *trail.Run, keep int, edits ...Edit) *trail.Run {
	c.T.Helper()
	before, err := parent.Before(keep + 1)
	c.OK(err)
	return c.child(parent, before, trail.Parent{Kind: trail.Redone, Step: workerAt(keep + 1), Entries: keep}, edits)
}

func (c *Clone) child(parent *trail.Run, base gitops.Commit, link trail.Parent, edits []Edit) *trail.Run {
	c.T.Helper()
	link.Run, link.Tip = parent.ID, parent.Tip().Hash.String()
	expression, err := chains.ParseExpression(chains.FormChain, "worker"+strings.Repeat(" -> worker", max(link.Entries+len(edits)-1, 0)))
	c.OK(err)
	record := trail.Record{Name: parent.Name, Task: parent.Task, Branch: parent.Branch, Chain: expression.Chain, Parent: &link}
	run, lock, err := c.Runs.Begin(record, trail.Origin{Base: base, Parent: parent})
	c.OK(err)
	defer lock.Release()
	c.OK(os.WriteFile(filepath.Join(run.Local(), trail.OptionsFile), []byte("{}"), 0o600))
	for i, files := range edits {
		c.OK(run.Advance(c.Step(run, run.Tip(), trail.Step{ID: workerAt(link.Entries + i + 1), Status: trail.Done}, files)))
	}
	c.OK(run.Finish())
	return run
}

func workerAt(entry int) chains.StepID { return chains.StepID(fmt.Sprintf("%d-worker", entry)) }

// State is all that a landing may change: files, index, HEAD and branches.
func (c *Clone) State() string {
	c.T.Helper()
	state := c.Git("ls-files", "-v", "--stage") + "\n" + c.Git("for-each-ref", "refs/heads") + "\n" + c.Git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	c.OK(filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		text, _ := os.ReadFile(path)
		link, _ := os.Readlink(path)
		state += fmt.Sprintf("\n%s %v %q %s", path[len(c.Dir):], info.Mode(), text, link)
		return err
	}))
	return state
}

// Is fails the test unless got is want.
func (c *Clone) Is(what, got, want string) {
	c.T.Helper()
	if got != want {
		c.T.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

// File returns the text of a file of the checkout, or "".
func (c *Clone) File(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.Dir, name))
	return string(text)
}

// Hook installs a shell script as a git hook.
func (c *Clone) Hook(name, script string) {
	c.OK(os.WriteFile(filepath.Join(c.Dir, ".git", "hooks", name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

// Refuses checks that act is refused with a text, and changes nothing.
func (c *Clone) Refuses(text string, act func() error) {
	c.T.Helper()
	before := c.State()
	if err := act(); !errors.As(err, new(*trail.Refusal)) || !strings.Contains(err.Error(), text) {
		c.T.Fatalf("got %v, want a refusal with %q", err, text)
	}
	c.Is("after a refusal", c.State(), before)
}
