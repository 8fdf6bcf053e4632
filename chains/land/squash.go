package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// What a squash commit's message has room for, in characters.
const (
	squashedTask     = 1000
	squashedHandoff  = 6000
	squashedHandoffs = 24000
)

// squash describes the run for a commit of tree that stands in for the run's own.
func (l *landing) squash(ctx context.Context, plan plan, tree gitops.Hash) (trail.Squash, error) {
	lines, err := l.linesByStep(ctx, plan, tree)
	if err != nil {
		return trail.Squash{}, err
	}
	s := trail.Squash{Run: l.run.ID, Task: trail.Brief(l.run.Task, squashedTask), Texts: map[trail.Handoff]string{}}
	var read []trail.Handoff
	for _, step := range l.run.Steps() {
		if !step.InTip || step.Status == trail.Skipped || step.Agent == "" && lines[step.ID] == nil {
			continue
		}
		task, err := l.run.StepText(step, trail.TaskFile)
		if err != nil {
			return s, err
		}
		s.Steps = append(s.Steps, trail.SquashedStep{
			ID: step.ID, Agent: step.Agent, Model: step.Model, Task: trail.Brief(cmp.Or(task, step.Title()), squashedTask),
			Decisions: step.Decisions, Read: step.Read, Lines: lines[step.ID],
		})
		if lines[step.ID] != nil {
			read = append(read, step.Read...)
		}
	}
	// Plans get their room first.
	isPlan := func(h trail.Handoff) int { return min(1, strings.Count(h.Name, "plan")) }
	slices.SortStableFunc(read, func(a, b trail.Handoff) int { return isPlan(b) - isPlan(a) })
	room := squashedHandoffs
	for _, handoff := range read {
		if _, copied := s.Texts[handoff]; copied || room <= 0 {
			continue
		}
		text, err := l.repo.ReadBlob(handoff.Blob)
		if err != nil {
			return s, fmt.Errorf("read the handoff %s: %w", handoff.Name, err)
		}
		runes, limit := []rune(strings.TrimSpace(string(text))), min(room, squashedHandoff)
		if len(runes) > limit {
			runes = append(runes[:limit], []rune("\n[cut here]")...)
		}
		s.Texts[handoff], room = string(runes), room-len(runes)
	}
	return s, nil
}

// linesByStep returns the lines of tree that each step wrote, by path. It blames
// the commit that would have landed without a squash.
func (l *landing) linesByStep(ctx context.Context, plan plan, tree gitops.Hash) (map[chains.StepID]map[string][]trail.LineRange, error) {
	parents, err := l.parents(ctx, plan, false, l.repo.WriteCommit)
	if err != nil {
		return nil, err
	}
	whole, err := l.repo.WriteCommit(gitops.Commit{Tree: tree, Parents: parents, Message: l.subject("Land")})
	if err != nil {
		return nil, err
	}
	changes, err := l.repo.Changes(l.onto.Tree, tree)
	if err != nil {
		return nil, err
	}
	lines := map[chains.StepID]map[string][]trail.LineRange{}
	for _, change := range changes {
		if !change.New.IsFile() {
			continue
		}
		spans, err := l.repo.Authorship(ctx, l.onto.Hash, whole, change.Path)
		if err != nil {
			return nil, err
		}
		for _, span := range spans {
			commit, err := l.repo.ReadCommit(span.Commit)
			if err != nil {
				return nil, err
			}
			step := trail.StepIn(commit)
			if step == "" || trail.RunOf(commit) != l.run.ID {
				continue
			}
			if lines[step] == nil {
				lines[step] = map[string][]trail.LineRange{}
			}
			lines[step][change.Path] = append(lines[step][change.Path], trail.LineRange{First: span.First, Last: span.Last})
		}
	}
	return lines, nil
}
