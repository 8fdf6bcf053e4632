package worktree

import (
	"context"
	"fmt"
	"path"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Redate dates every tracked file now, except those in the Always folders, so
// that build output from elsewhere is older than all of them. Edits made so far
// are still captured. Nothing may write in the worktree meanwhile.
func (l *Lease) Redate(ctx context.Context) error {
	if err := l.Ready(ctx); err != nil {
		return err
	}
	return l.locked(func(s *slot) error {
		s.scanned = time.Time{}
		if err := s.redate(ctx, s.index(), "", time.Now()); err != nil {
			return fmt.Errorf("cannot date the files of %s: %w", s.git.Dir, err)
		}
		return s.ready()
	})
}

func (s *slot) redate(ctx context.Context, index *gitops.Index, dir string, to time.Time) error {
	modules, err := index.Redate(ctx, to, func(name string) bool { return dir == "" && disk.Within(name, s.Claim.Always...) })
	if err != nil {
		return err
	}
	for _, module := range modules {
		inner := path.Join(dir, module.Path)
		index := s.moduleIndex(ctx, inner)
		if index == nil || !disk.Exists(index.File) || disk.Resolve(s.path(inner)) != s.path(inner) || !disk.IsDir(s.path(inner)) {
			continue
		}
		if err := s.redate(ctx, index, inner, to); err != nil {
			return err
		}
	}
	return nil
}
