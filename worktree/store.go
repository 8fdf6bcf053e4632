package worktree

import (
	"context"
	"errors"

	"gitbaton/gitops"
)

// storeTries bounds how often objects are written again after a gc took them.
const storeTries = 3

// store brings the index and the record's tree up to date with c, and returns
// how that tree differs from the claim's commit.
//
// Until our index is published, nothing tells `git gc --prune=now` that the new
// objects are wanted. So they are looked for afterwards, and written again.
func (s *slot) store(ctx context.Context, c *changes) ([]gitops.Change, error) {
	base, err := s.pool.repo.ReadCommit(s.commit())
	if err != nil {
		return nil, err
	}
	// An earlier capture may have been killed between the index and the record.
	write := !c.empty() || s.Claim.Staging
	for range storeTries {
		if write {
			if err := s.writeTree(ctx, c); err != nil {
				return nil, err
			}
		}
		diff, missing, err := s.pool.repo.StoredChanges(base.Tree, s.tree())
		if len(missing) == 0 && !errors.Is(err, gitops.ErrNotFound) {
			return diff, err
		}
		if err := errors.Join(s.stage(), s.index().ForgetTrees()); err != nil {
			return nil, err
		}
		// Git stores a file again only for a new entry.
		c, write = &changes{add: missing, remove: missing}, true
		s.pool.repo.AwaitPruning()
	}
	return nil, errors.New("its files keep disappearing from the repository; wait for `git gc` to end, then resume the run")
}

func (s *slot) writeTree(ctx context.Context, c *changes) error {
	if err := s.stage(); err != nil {
		return err
	}
	tree, err := c.write(ctx, s.index())
	if err != nil {
		return err
	}
	s.Tree, s.Claim.Staging = tree.String(), false
	return s.publishIndex()
}

// stage records that the index is about to get ahead of the record's tree.
func (s *slot) stage() error {
	if s.Claim.Staging {
		return nil
	}
	s.Claim.Staging = true
	return s.save()
}
