package engine

import (
	"gitbaton/chains/list"

	"context"
	"slices"

	"gitbaton/gitops"
)

// leftOut is the judge's test that an agent has heard, once, of each path that
// its commit will lack.
func (j *judge) leftOut(ctx context.Context, _ string) (string, error) {
	if j.options.Review { // nothing that a reviewer writes is kept
		return "", nil
	}
	look := j.capture
	if len(j.step.Verify) > 0 && j.touched() {
		look = j.glance // the checks may need a server that the agent has started
	}
	captured, err := look(ctx)
	if err != nil {
		return "", err
	}
	if j.files.told == nil {
		j.files.told = map[string]bool{}
	}
	var news []string
	for _, left := range captured.Left {
		if !j.files.told[left.Path] {
			news = append(news, left.Path+" ("+left.Reason()+")")
		}
		j.files.told[left.Path] = true
	}
	if len(news) == 0 {
		return "", nil
	}
	const most = 50
	return prompt("left-out.md", list.UpTo(most, news)), nil
}

// leftBehind returns what to tell an agent that goes on from an earlier attempt's
// commit, in a conversation in which the paths that it lacks are still there.
func (t *attempt) leftBehind() (news []string) {
	if gone := t.stillLeftOut(t.prior.LeftOut, t.files.start); len(gone) > 0 {
		return []string{prompt("left-behind.md", list.Brief(gone))}
	}
	return nil
}

// stillLeftOut returns those of an earlier attempt's left-out paths that tree lacks too.
func (e *Engine) stillLeftOut(earlier []string, tree gitops.Hash) []string {
	return slices.DeleteFunc(slices.Clone(earlier), func(name string) bool {
		entry, err := e.Repo.Lookup(tree, name)
		return name == wholeWorktree || err == nil && entry.Exists()
	})
}
