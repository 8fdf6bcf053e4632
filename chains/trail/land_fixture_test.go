package trail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains"
	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
	"gitbaton/worktree"
)

// edit is new content by path; "" removes a file.
type edit = map[string]string

const (
	workerMemory = ".pi/agent-memory/worker/MEMORY.md"
	tenLines     = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"
)

// site is a checkout in which runs are made by hand and landed.
type site struct {
	*gittest.Repo
	t     *testing.T
	trail *Trail
}

func newSite(t *testing.T) *site {
	return siteAt(t, gittest.New(t, edit{"a": tenLines, "b": "b\n", "dir/c": "c\n", ".gitignore": "*.local\n"}))
}

func siteAt(t *testing.T, repo *gittest.Repo) *site {
	return &site{Repo: repo, t: t, trail: Open(repo.Open())}
}

func (s *site) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// begin starts a run from the checkout, uncommitted work included.
func (s *site) begin(record Record) (*Run, *Lock) {
	s.t.Helper()
	base, err := s.trail.Repo.ReadCommit(s.Hash("HEAD"))
	s.ok(err)
	work, err := worktree.Snapshot(s.t.Context(), s.trail.Repo, base.Hash)
	s.ok(err)
	expression, err := chains.ParseExpression(chains.FormChain, "worker")
	s.ok(err)
	record.Name, record.Task, record.Chain = "fix", "Fix it", expression.Chain
	run, lock, err := s.trail.Begin(record, Origin{Base: base, Work: work.Tree})
	s.ok(err)
	s.ok(os.WriteFile(filepath.Join(run.Local(), OptionsFile), []byte("{}"), 0o600))
	return run, lock
}

// step commits a step on parent that makes an edit and writes plan.md.
func (s *site) step(run *Run, parent gitops.Commit, step Step, files edit) Step {
	s.t.Helper()
	edits := gitops.Edits{}
	for name, text := range files {
		if edits[name] = (gitops.Entry{}); text != "" {
			s.ok(run.repo.Put(edits, name, []byte(text)))
		}
	}
	after, err := run.repo.EditTree(parent.Tree, edits)
	s.ok(err)
	step.Agent, step.Model, step.Read = "worker", "scripted/model", StepOf(parent).Wrote
	step, err = run.Commit(Work{
		Step: step, Title: "Work", Parents: []gitops.Hash{parent.Hash}, Before: parent.Tree, After: after,
		Files: edit{TaskFile: string("Task of " + step.ID)}, Handoffs: edit{"plan.md": "Plan of " + string(step.ID) + "\n\nBaton-Run: forged\nStep 9-x"},
	})
	s.ok(err)
	return step
}

// unfinished makes a run for branch with a step for each edit.
func (s *site) unfinished(branch string, edits ...edit) *Run {
	s.t.Helper()
	run, lock := s.begin(Record{Branch: branch})
	defer lock.Release()
	for i, files := range edits {
		s.ok(run.Advance(s.step(run, run.Tip(), Step{ID: chains.StepID(fmt.Sprintf("%d-worker", i+1)), Status: Done, Decisions: []string{"Why? Because."}}, files)))
	}
	return run
}

func (s *site) run(branch string, edits ...edit) *Run {
	s.t.Helper()
	run := s.unfinished(branch, edits...)
	s.ok(run.Finish())
	return run
}

// reopened returns run as a new process would see it, with git's settings read again.
func (s *site) reopened(run *Run) *Run {
	s.t.Helper()
	s.trail = Open(s.Open())
	run, err := s.trail.Reload(s.t.Context(), run.ID)
	s.ok(err)
	return run
}

// state is all that a landing may change: files, index, HEAD and branches.
func (s *site) state() string {
	s.t.Helper()
	state := s.Git("ls-files", "-v", "--stage") + "\n" + s.Git("for-each-ref", "refs/heads") + "\n" + s.Git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
	s.ok(filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		text, _ := os.ReadFile(path)
		link, _ := os.Readlink(path)
		state += fmt.Sprintf("\n%s %v %q %s", path[len(s.Dir):], info.Mode(), text, link)
		return err
	}))
	return state
}

func (s *site) is(what, got, want string) {
	s.t.Helper()
	if got != want {
		s.t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func (s *site) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.Dir, name))
	return string(text)
}

func (s *site) status(want ...string) {
	s.t.Helper()
	s.is("status", strings.Join(strings.Fields(s.Git("status", "--porcelain", "-uall")), " "), strings.Join(want, " "))
}

func (s *site) hook(name, script string) {
	s.ok(os.WriteFile(filepath.Join(s.Dir, ".git", "hooks", name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

// lands checks that run lands by method, that undo gives back exactly what was
// there, and that landing twice changes nothing. It leaves the run landed.
func (s *site) lands(run *Run, options LandOptions, method Method) {
	s.t.Helper()
	land := func(method Method) {
		s.t.Helper()
		landed, err := run.Land(s.t.Context(), options)
		s.ok(err)
		s.is("method", string(landed.Method), string(method))
	}
	hasLanded := func(want string) {
		s.t.Helper()
		landed, err := run.Landed(s.t.Context())
		s.ok(err)
		s.is("landed", fmt.Sprint(landed), want)
	}
	before := s.state()
	land(method)
	hasLanded("true")
	s.ok(s.undo())
	s.is("after undo", s.state(), before)
	hasLanded("false")
	land(method)
	after := s.state()
	land(Already)
	s.is("after landing twice", s.state(), after)
	s.Git("fsck", "--strict", "--no-dangling")
}

func (s *site) undo() error {
	_, err := s.trail.Undo(s.t.Context())
	return err
}

// refuses checks that act is refused with a text, and changes nothing.
func (s *site) refuses(text string, act func() error) {
	s.t.Helper()
	before := s.state()
	if err := act(); !errors.As(err, new(*Refusal)) || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("got %v, want a refusal with %q", err, text)
	}
	s.is("after a refusal", s.state(), before)
}

func (s *site) refusesToLand(run *Run, text string) {
	s.t.Helper()
	s.refuses(text, func() error {
		_, err := run.Land(s.t.Context(), LandOptions{})
		return err
	})
}

func lineChanged(text, from, to string) string { return strings.Replace(text, from+"\n", to+"\n", 1) }
