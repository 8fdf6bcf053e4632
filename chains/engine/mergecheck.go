package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// mergeCheck runs the verify commands of a group's members again on their
// merged code. Each has the folder, the variables and the handoffs that it had
// in its own step. They run in a worktree of their own, so that they see
// nothing but what will be committed, and nothing that they write is kept.
type mergeCheck struct {
	run     *Execution
	group   assignment
	members []assignment
	// settled holds the checks that need not run again.
	settled map[checkedCode]bool
}

// checkedCode is one command, with its variables filled in, on one tree of code.
type checkedCode struct {
	code        gitops.Hash
	cwd, script string
}

// mergeChecker returns the test of a group's merge, or nil if no member has a check.
func (x *Execution) mergeChecker(group assignment, members []assignment) merge.Checker {
	if !slices.ContainsFunc(members, func(member assignment) bool { return len(member.step.Verify) > 0 }) {
		return nil
	}
	c := &mergeCheck{run: x, group: group, members: members, settled: map[checkedCode]bool{}}
	return c.check
}

// memberChecks is one member's verify commands.
type memberChecks struct {
	assignment
	lookup chains.Lookup
	// own is the tree that the member left, on which they passed.
	own gitops.Hash
	// scripts are the commands with their variables filled in.
	scripts []string
}

func (m memberChecks) on(code gitops.Hash, command int) checkedCode {
	return checkedCode{code, path.Clean(m.step.Cwd), m.scripts[command]}
}

// check is a merge.Checker. done is the first of the group's members.
func (c *mergeCheck) check(ctx context.Context, done []trail.Step, tree gitops.Hash) (failure, err error) {
	code, err := merge.WithNotesOf(c.run.Trail, tree, c.group.base.Tree)
	if err != nil {
		return nil, err
	}
	members, err := c.checksOf(ctx, done)
	if err != nil {
		return nil, err
	}
	place := &checkPlace{run: c.run, group: c.group, merged: tree, steps: slices.Concat(done, c.resolvers())}
	defer func() { err = errors.Join(err, place.close(ctx, cmp.Or(err, failure))) }()
	for _, member := range members {
		if failure, err := c.checkMember(ctx, place, member, code); failure != nil || err != nil {
			return failure, err
		}
		c.settle(member, code)
	}
	return nil, nil
}

// resolvers returns the group's resolvers so far. The last may be at work, or
// never come to be, and has only its id.
func (c *mergeCheck) resolvers() (steps []trail.Step) {
	for number := 1; ; number++ {
		id := resolverPosition(c.group, number).Step(resolverAgent)
		step, _ := c.run.Trail.Step(id)
		if !step.Finished() {
			return append(steps, trail.Step{ID: id})
		}
		steps = append(steps, step)
	}
}

// checksOf fills in the members' commands, and notes that they have passed on
// each member's own code: a merge that equals it needs no second run.
func (c *mergeCheck) checksOf(ctx context.Context, done []trail.Step) (members []memberChecks, err error) {
	for i, step := range done {
		member := memberChecks{assignment: c.members[i], own: step.Commit.Tree}
		if len(member.step.Verify) == 0 {
			continue
		}
		if member.lookup, err = (&attempt{Execution: c.run, assignment: member.assignment}).variables(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", step.ID, err)
		}
		for _, command := range member.step.Verify {
			script, err := chains.ExpandShell(command, member.lookup)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", step.ID, err)
			}
			member.scripts = append(member.scripts, script)
		}
		code, err := merge.WithNotesOf(c.run.Trail, member.own, c.group.base.Tree)
		if err != nil {
			return nil, err
		}
		c.settle(member, code)
		members = append(members, member)
	}
	return members, nil
}

func (c *mergeCheck) settle(member memberChecks, code gitops.Hash) {
	for i := range member.scripts {
		c.settled[member.on(code, i)] = true
	}
}

// checkMember runs a member's commands on code. It returns a failure only if
// the merge is the cause: a check that also fails on the member's own commit
// needs something that no commit holds, such as an ignored build folder.
func (c *mergeCheck) checkMember(ctx context.Context, place *checkPlace, member memberChecks, code gitops.Hash) (failure, err error) {
	all := member.step.Verify
	var due []string
	for i, command := range all {
		if !c.settled[member.on(code, i)] {
			due = append(due, command)
		}
	}
	if len(due) == 0 {
		return nil, nil
	}
	tree, err := merge.WithNotesOf(c.run.Trail, code, member.own)
	if err != nil {
		return nil, err
	}
	merged, err := place.verify(ctx, member, due, tree)
	if cmp.Or(merged...) != nil && len(due) < len(all) {
		// It may need what one of the commands that were left out builds.
		merged, err = place.verifyAfresh(ctx, member, tree)
	}
	if cmp.Or(merged...) == nil {
		return nil, err
	}
	alone, err := place.verifyAfresh(ctx, member, member.own)
	if err != nil {
		return nil, err
	}
	for i, failure := range merged {
		if failure == nil {
			continue
		}
		if alone[i] == nil {
			return fmt.Errorf("the merge breaks %s%s: %w", member.id(), inFolder(member.step.Cwd), failure), nil
		}
		c.run.board.warn("%s: a check cannot be repeated on the merge, since it fails on a fresh checkout of the step's own commit too: %s",
			member.id(), trail.Title(alone[i].Error()))
	}
	return nil, nil
}

func inFolder(cwd string) string {
	if path.Clean(cwd) == "." {
		return ""
	}
	return " (in " + cwd + ")"
}

// checkPlace is the worktree of a merge's checks, leased when the first one runs.
type checkPlace struct {
	run   *Execution
	group assignment
	// steps made the merge, and the checks get the dependencies that they installed.
	steps []trail.Step
	// merged is the tree under test. No commit holds it yet, so it is pinned.
	merged   gitops.Hash
	unpin    func()
	lease    *worktree.Lease
	activity trail.Activity
}

// verify runs commands of a member on tree, and returns for each its failure or nil.
func (p *checkPlace) verify(ctx context.Context, member memberChecks, commands []string, tree gitops.Hash) (failures []error, err error) {
	if cwd := path.Clean(member.step.Cwd); cwd != "." {
		entry, err := p.run.Repo.Lookup(tree, cwd)
		if err != nil {
			return nil, err
		}
		if !entry.Exists() || entry.IsFile() {
			return slices.Repeat([]error{errors.New("the folder that its checks run in is gone")}, len(commands)), nil
		}
	}
	if err := p.load(ctx, tree); err != nil {
		return nil, fmt.Errorf("check out the merge for the checks of %s: %w", member.id(), err)
	}
	t := p.attempt()
	t.lookup, t.step.Cwd, t.files.start = member.lookup, member.step.Cwd, tree
	failures, err = t.verifyEach(ctx, commands)
	if t.workspace != nil {
		err = cmp.Or(err, t.workspace.Close())
	}
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, fmt.Errorf("check the merge for %s: %w", member.id(), err)
	}
	return failures, nil
}

// verifyAfresh runs all of a member's commands, without the ignored files that
// earlier ones have left.
func (p *checkPlace) verifyAfresh(ctx context.Context, member memberChecks, tree gitops.Hash) ([]error, error) {
	if err := p.release(ctx); err != nil {
		return nil, err
	}
	return p.verify(ctx, member, member.step.Verify, tree)
}

// attempt stands for the checks where a step is expected. The commands are the
// chain's and not an agent's, so they are confined as an sh step's are.
func (p *checkPlace) attempt() *attempt {
	a := p.group
	a.position, a.step = a.position.MergeCheck(), &chains.Step{Agent: "check", Sh: "true"}
	return &attempt{Execution: p.run, assignment: a, activity: p.activity, lease: p.lease}
}

func (t *attempt) verifyEach(ctx context.Context, commands []string) ([]error, error) {
	if err := t.open(ctx, agents.Prompt{}); err != nil {
		return nil, err
	}
	failures := make([]error, len(commands))
	for i := range commands {
		t.step.Verify = commands[i : i+1]
		failure, err := t.runChecks(ctx)
		if err != nil {
			return nil, err
		}
		if failure != nil {
			failures[i] = errors.New(t.clean(failure.Error()))
		}
	}
	return failures, nil
}

// load makes the worktree hold tree, whatever earlier checks did to its files.
func (p *checkPlace) load(ctx context.Context, tree gitops.Hash) (err error) {
	if p.lease != nil {
		if _, err := p.lease.Capture(ctx); err != nil {
			return err
		}
		return p.lease.Load(ctx, tree)
	}
	t := p.attempt()
	id := t.id()
	if err := t.resetDependencies(); err != nil {
		return err
	}
	if err := t.adoptDependencies(ctx, p.steps); err != nil {
		return err
	}
	if p.activity.ID == "" {
		if p.unpin, err = p.run.Trail.Pin(trail.Step{ID: id, Agent: "sh"}, p.group.base, p.merged); err != nil {
			return err
		}
		p.activity = trail.Activity{ID: id, Agent: "sh", Title: "Check the merge", Started: time.Now()}
		p.run.board.post(Event{Kind: StepStarted, Step: p.activity})
	}
	want := p.run.want(p.run.Trail.ID, owner{Step: id, Scratch: true}, p.group.base.Hash, tree)
	if p.lease, err = p.run.pool.Lease(ctx, want); err != nil {
		return err
	}
	return p.lease.Ready(ctx)
}

// release gives the worktree back, if there is one.
func (p *checkPlace) release(ctx context.Context) error {
	lease := p.lease
	if lease == nil {
		return nil
	}
	p.lease = nil
	// Release takes the last capture for what the worktree holds.
	_, err := lease.Capture(context.WithoutCancel(ctx))
	return errors.Join(err, lease.Release(ctx, worktree.Done{}), p.attempt().resetDependencies())
}

// close reports how the checks ended, if any has run.
func (p *checkPlace) close(ctx context.Context, result error) error {
	if p.activity.ID == "" {
		return nil
	}
	defer p.unpin()
	status, text := outcome(ctx, result)
	p.run.board.post(Event{Kind: StepEnded, Step: p.activity, Status: status, Text: text})
	return p.release(ctx)
}
