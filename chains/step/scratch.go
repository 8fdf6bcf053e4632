package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// Scratch is a worktree for commands that are no step's work. They are confined
// as an sh step's are, and nothing that they write is kept. It is leased, and
// reported as a step, when it is first used.
type Scratch struct {
	Runner *Runner
	// Spec gives it an id and a base. Its step must be a command.
	Spec  Spec
	Title string
	// Installers are steps after Spec.Base whose dependencies it gets too.
	Installers []trail.Step
	// Pin, unless zero, is a tree in no commit, to be kept from git's gc meanwhile.
	Pin gitops.Hash

	// tried says that the user works in it.
	tried    bool
	activity trail.Activity
	lease    *worktree.Lease
	unpin    func()
}

// Verify runs verify commands of member on tree, in its folder and with its
// variables. It returns for each command its failure or nil.
func (s *Scratch) Verify(ctx context.Context, member Spec, commands []string, tree gitops.Hash) ([]error, error) {
	if cwd := path.Clean(member.Step.Cwd); cwd != "." {
		if entry, err := s.Runner.Run.Repo.Lookup(tree, cwd); err != nil {
			return nil, err
		} else if !entry.Exists() || entry.IsFile() {
			return slices.Repeat([]error{errors.New("the folder that its checks run in is gone")}, len(commands)), nil
		}
	}
	failures := make([]error, len(commands))
	err := s.use(ctx, member, tree, func(w *workspace) error {
		for i, command := range commands {
			failure, err := w.runChecks(ctx, command)
			if err != nil {
				return err
			}
			if failure != nil {
				failures[i] = errors.New(w.files.clean(failure.Error()))
			}
		}
		return nil
	})
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	return failures, nil
}

// VerifyAfresh runs all of member's commands, without the ignored files that earlier ones have left.
func (s *Scratch) VerifyAfresh(ctx context.Context, member Spec, tree gitops.Hash) ([]error, error) {
	if err := s.release(ctx); err != nil {
		return nil, err
	}
	return s.Verify(ctx, member, member.Step.Verify, tree)
}

// use calls run with a workspace on tree, which has the folder and the variables of like.
func (s *Scratch) use(ctx context.Context, like Spec, tree gitops.Hash, run func(*workspace) error) error {
	lookup, err := s.Runner.variables(ctx, like)
	if err != nil {
		return err
	}
	if err := s.load(ctx, tree); err != nil {
		return fmt.Errorf("check out the files: %w", err)
	}
	s.Spec.Step.Cwd = like.Step.Cwd
	w := s.Runner.newWorkspace(s.Spec, s.lease, tree, lookup, s.activity)
	if err := w.open(ctx, nil, agents.Prompt{}); err != nil {
		return w.close(err)
	}
	return w.close(run(w))
}

// load makes the worktree hold tree, whatever earlier commands did to its files.
func (s *Scratch) load(ctx context.Context, tree gitops.Hash) (err error) {
	if s.lease != nil {
		if _, err := s.lease.Capture(ctx); err != nil {
			return err
		}
		return s.lease.Load(ctx, tree)
	}
	r, id := s.Runner, s.Spec.ID()
	if err := errors.Join(r.layers.Forget(string(id)), adoptLayers(r.layers, id, s.Installers...)); err != nil {
		return err
	}
	if s.activity.ID == "" {
		if !s.Pin.IsZero() {
			if s.unpin, err = r.Run.Pin(trail.Step{ID: id, Agent: "sh"}, s.Spec.Base, s.Pin); err != nil {
				return err
			}
		}
		s.activity = trail.Activity{ID: id, Agent: "sh", Title: s.Title, Started: time.Now()}
		r.Report.Started(s.activity)
	}
	if s.lease, err = r.lease(ctx, s.Spec, tree, owner{Scratch: true, Try: s.tried, Base: s.Spec.Base.Hash.String()}); err != nil {
		return err
	}
	return s.lease.Ready(ctx)
}

func (s *Scratch) release(ctx context.Context) error {
	lease := s.lease
	if lease == nil {
		return nil
	}
	s.lease = nil
	// The pool wants the worktree back captured, and without its dependency folders.
	_, err := sealLease(context.WithoutCancel(ctx), s.Runner.layers, s.Spec.ID(), lease)
	return errors.Join(err, lease.Release(ctx, worktree.Done{}), s.Runner.layers.Forget(string(s.Spec.ID())))
}

// Close reports how the commands ended, if any has run, and gives the worktree back.
func (s *Scratch) Close(ctx context.Context, status trail.Status, reason string) error {
	if s.activity.ID != "" {
		s.Runner.Report.Ended(s.activity, status, reason)
	}
	if s.unpin != nil {
		defer s.unpin()
	}
	return s.release(ctx)
}
