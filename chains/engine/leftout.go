package engine

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/gitops"
)

// leftOut is the judge's test that an agent has heard, once, of each path that
// its commit will lack.
func (j *judge) leftOut(ctx context.Context, _ string) (string, error) {
	if j.options.Review { // nothing that a reviewer writes is kept
		return "", nil
	}
	if gone := slices.DeleteFunc(j.leftBehind(), j.inWorktree); len(gone) > 0 && !j.files.toldOfGone {
		j.files.toldOfGone = true
		return prompt("left-behind.md", listed(gone)), nil
	}
	captured, err := j.capture(ctx)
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
	return prompt("left-out.md", listedUpTo(most, news)), nil
}

func (t *attempt) inWorktree(name string) bool {
	_, err := os.Lstat(filepath.Join(t.lease.Dir(), name))
	return err == nil
}

// leftBehind returns what an earlier attempt's commit lacked. An agent goes on
// from that commit, in a conversation in which those paths are still there.
func (t *attempt) leftBehind() []string {
	if t.step.Sh != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.prior.LeftOut), func(name string) bool { return name == wholeWorktree })
}

// stillLeftOut returns those of an earlier attempt's left-out paths that tree lacks too.
func (e *Engine) stillLeftOut(earlier []string, tree gitops.Hash) []string {
	return slices.DeleteFunc(slices.Clone(earlier), func(name string) bool {
		entry, err := e.Repo.Lookup(tree, name)
		return name == wholeWorktree || err == nil && entry.Exists()
	})
}
