package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// mergeCheck runs the verify commands of a group's members again on their
// merged code. Each has the folder, the variables and the handoffs that it had
// in its own step. They run in a worktree of their own, so that they see
// nothing but what will be committed, and nothing that they write is kept.
type mergeCheck struct {
	runner  *step.Runner
	group   step.Spec
	members map[chains.StepID]step.Spec
	// settled holds the checks that need not run again.
	settled map[checkedCode]bool
}

// checkedCode is one command, with its variables filled in, on one tree of code.
type checkedCode struct {
	code        gitops.Hash
	cwd, script string
}

// memberChecks is one member's verify commands.
type memberChecks struct {
	spec step.Spec
	// own is the tree that the member left, on which they passed.
	own gitops.Hash
	// scripts are the commands with their variables filled in.
	scripts []string
	// due are the commands that have yet to run on the merge.
	due []string
}

func (m memberChecks) on(code gitops.Hash, command int) checkedCode {
	return checkedCode{code, path.Clean(m.spec.Step.Cwd), m.scripts[command]}
}

// mergeChecker returns the test of a group's merge, or nil if no member has a check.
func mergeChecker(runner *step.Runner, group step.Spec, members []step.Spec) merge.Checker {
	if !slices.ContainsFunc(members, func(member step.Spec) bool { return len(member.Step.Verify) > 0 }) {
		return nil
	}
	c := &mergeCheck{runner: runner, group: group, members: map[chains.StepID]step.Spec{}, settled: map[checkedCode]bool{}}
	for _, member := range members {
		c.members[member.ID()] = member
	}
	return c.check
}

// check is a merge.Checker. done holds the commits of the members whose checks are due.
func (c *mergeCheck) check(ctx context.Context, done []trail.Step, tree gitops.Hash) (failure, err error) {
	code, err := merge.WithNotesOf(c.runner.Run, tree, c.group.Base.Tree)
	if err != nil {
		return nil, err
	}
	members, err := c.checksOf(ctx, done)
	if err != nil {
		return nil, err
	}
	members = c.withDue(members, code)
	failures, errs := make([]error, len(members)), make([]error, c.width(members))
	queue := &checkQueue{count: len(members)}
	var running sync.WaitGroup
	for lane := range errs {
		running.Go(func() {
			scratch := c.scratch(lane, done, tree)
			failure, err := queue.work(func(i int) (failure, err error) {
				failures[i], err = c.checkMember(ctx, scratch, members[i], code)
				if err != nil {
					return nil, fmt.Errorf("check the merge for %s: %w", members[i].spec.ID(), err)
				}
				return failures[i], nil
			})
			status, reason := step.Outcome(ctx, cmp.Or(err, failure))
			errs[lane] = errors.Join(err, scratch.Close(ctx, status, reason))
		})
	}
	running.Wait()
	// The checks start in order, so the first failure is the same however they were timed.
	if failure, err = cmp.Or(failures...), cmp.Or(errs...); failure == nil && err == nil {
		for _, member := range members {
			c.settle(member, code)
		}
	}
	return failure, err
}

// width says how many members are checked at once: as many as worked at once in a fan-out, and otherwise one.
func (c *mergeCheck) width(members []memberChecks) int {
	if len(members) == 0 || members[0].spec.FanOut == nil {
		return 1
	}
	return min(itemsAtOnce(c.runner, members[0].spec.FanOut), len(members))
}

// scratch returns the worktree of one of the lanes that check tree side by side.
func (c *mergeCheck) scratch(lane int, done []trail.Step, tree gitops.Hash) *step.Scratch {
	spec := c.group
	spec.Position, spec.Step = spec.Position.MergeCheck(), &chains.Step{Agent: "check", Sh: "true"}
	if lane > 0 {
		spec.Step.Agent += strconv.Itoa(lane + 1)
	}
	return &step.Scratch{Runner: c.runner, Spec: spec, Title: "Check the merge", Installers: slices.Concat(done, c.resolvers()), Pin: tree}
}

// checkQueue hands out the numbers below count, in order, until a check fails.
type checkQueue struct {
	count  int
	taken  atomic.Int64
	failed atomic.Bool
}

func (q *checkQueue) work(check func(int) (failure, err error)) (failure, err error) {
	for !q.failed.Load() {
		next := int(q.taken.Add(1)) - 1
		if next >= q.count {
			break
		}
		if failure, err = check(next); failure != nil || err != nil {
			q.failed.Store(true)
		}
	}
	return failure, err
}

// withDue returns the members that have commands left to run on code. One that several share is due for the first.
func (c *mergeCheck) withDue(members []memberChecks, code gitops.Hash) (left []memberChecks) {
	taken := map[checkedCode]bool{}
	for _, member := range members {
		for i, command := range member.spec.Step.Verify {
			if check := member.on(code, i); !c.settled[check] && !taken[check] {
				taken[check] = true
				member.due = append(member.due, command)
			}
		}
		if len(member.due) > 0 {
			left = append(left, member)
		}
	}
	return left
}

// resolvers returns the group's resolvers so far. The last may be at work, or
// never come to be, and has only its id.
func (c *mergeCheck) resolvers() (steps []trail.Step) {
	for number := 1; ; number++ {
		id := c.group.Position.In(chains.Merging, number).Step(resolverAgent)
		done, _ := c.runner.Run.Step(id)
		if !done.Finished() {
			return append(steps, trail.Step{ID: id})
		}
		steps = append(steps, done)
	}
}

// checksOf fills in the members' commands, and notes that they have passed on
// each member's own code: a merge that equals it needs no second run.
func (c *mergeCheck) checksOf(ctx context.Context, done []trail.Step) (members []memberChecks, err error) {
	for i := range done {
		member := memberChecks{spec: c.members[done[i].ID], own: done[i].Commit.Tree}
		if len(member.spec.Step.Verify) == 0 {
			continue
		}
		if member.scripts, err = c.runner.Scripts(ctx, member.spec); err != nil {
			return nil, fmt.Errorf("%s: %w", done[i].ID, err)
		}
		code, err := merge.WithNotesOf(c.runner.Run, member.own, c.group.Base.Tree)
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

// checkMember runs a member's commands on code.
func (c *mergeCheck) checkMember(ctx context.Context, scratch *step.Scratch, member memberChecks, code gitops.Hash) (failure, err error) {
	spec, due := member.spec, member.due
	tree, err := merge.WithNotesOf(c.runner.Run, code, member.own)
	if err != nil {
		return nil, err
	}
	merged, err := scratch.Verify(ctx, spec, due, tree)
	if cmp.Or(merged...) != nil && len(due) < len(spec.Step.Verify) {
		// It may need what one of the commands that were left out builds.
		merged, err = scratch.VerifyAfresh(ctx, spec, tree)
	}
	if cmp.Or(merged...) == nil {
		return nil, err
	}
	alone, err := scratch.VerifyAfresh(ctx, spec, member.own)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(merged, func(failure error) bool { return failure != nil })
	if alone[at] != nil {
		return fmt.Errorf("the merge fails a check of %s%s, and so does a fresh checkout of that step's own commit. "+
			"The check may need a file that the step built and git ignores, which it must then build itself: %w",
			spec.ID(), inFolder(spec.Step.Cwd), merged[at]), nil
	}
	return fmt.Errorf("the merge breaks %s%s: %w", spec.ID(), inFolder(spec.Step.Cwd), merged[at]), nil
}

func inFolder(cwd string) string {
	if path.Clean(cwd) == "." {
		return ""
	}
	return " (in " + cwd + ")"
}
