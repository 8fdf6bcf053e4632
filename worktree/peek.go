package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Peeked is the files that a leased worktree held at one moment.
type Peeked struct {
	Captured
	Dir, Owner string
}

// Peek stores as a tree the files of each leased worktree whose owner want
// accepts. It takes no lock and writes nothing there, so a step goes on as if
// nobody had looked. A worktree with neither its files nor a written draft is passed over.
func (p *Pool) Peek(ctx context.Context, want func(owner string) bool) (all []Peeked, err error) {
	slots, err := p.existingSlots()
	if err != nil {
		return nil, err
	}
	wanted := func(s *slot) bool {
		return s.Claim != nil && want(s.Claim.Owner) && (!s.Claim.Ready.IsZero() || s.writtenDraft() != nil)
	}
	for _, s := range slots {
		// Git fails on a file that is removed as it is read, and the step may end meanwhile.
		for tries := 1; wanted(s); tries++ {
			ready := s.Claim.Ready
			captured, err := s.peek(ctx)
			s.load()
			if err == nil && wanted(s) && s.Claim.Ready.Equal(ready) {
				all = append(all, Peeked{Captured: captured, Dir: s.git.Dir, Owner: s.Claim.Owner})
				break
			}
			if err != nil && wanted(s) && tries >= storeTries {
				return nil, fmt.Errorf("read the worktree %s: %w", s.git.Dir, err)
			}
		}
	}
	return all, nil
}

// peek is a capture on a copy of the index. It does not look for what a step
// has staged or moved to an ignored path.
func (s *slot) peek(ctx context.Context) (Captured, error) {
	scratch, err := os.MkdirTemp("", "git-baton-")
	if err != nil {
		return Captured{}, err
	}
	defer os.RemoveAll(scratch)
	if draft := s.writtenDraft(); draft != nil {
		draft.slot.dir = scratch
		tree, _, err := draft.capture(ctx)
		return Captured{Tree: tree}, err
	}
	index := s.git.PrivateIndex(filepath.Join(scratch, "index"), s.Sparse.On())
	if err := copyIndex(s.index().File, index.File); err != nil {
		return Captured{}, err
	}
	scan, err := index.Scan(ctx)
	if err != nil {
		return Captured{}, err
	}
	c := &changes{root: s.git.Dir, status: scan.Status}
	if err := c.tracked(s.untouched(ctx, index)); err != nil {
		return Captured{}, err
	}
	fresh, err := s.newFiles(ctx, c, nil, nil)
	if err != nil {
		return Captured{}, err
	}
	if err := c.untracked(fresh); err != nil {
		return Captured{}, err
	}
	tree, err := c.write(ctx, index)
	return Captured{Tree: tree, Left: c.left}, err
}
