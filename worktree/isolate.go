package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// PrivateGit is the git directory that a step's commands see in place of the
// user's. Its paths stay the same for the whole lease.
type PrivateGit struct {
	// Dir must be writable for commands.
	Dir string
	// Objects are the user's object folders, which must be readable for them.
	Objects []string
	// GlobalConfig is a file in Dir that stands in for ~/.gitconfig.
	GlobalConfig string
}

// Isolate makes the worktree's .git file lead to a git directory of the step's
// own. Call it before every command, since a capture leads the file back.
func (l *Lease) Isolate(ctx context.Context) (private PrivateGit, err error) {
	if err := l.Ready(ctx); err != nil {
		return private, err
	}
	err = l.locked(func(s *slot) error {
		template, err := s.pool.privateTemplate()
		if err != nil {
			return err
		}
		dir := s.privateDir()
		private = PrivateGit{Dir: dir, Objects: template.Objects, GlobalConfig: filepath.Join(dir, gitops.PrivateGlobalConfig)}
		if !l.isolated {
			if err := s.writePrivateGit(ctx, template); err != nil {
				return err
			}
			l.isolated = true
		}
		return s.git.LeadTo(dir)
	})
	if err != nil {
		return PrivateGit{}, fmt.Errorf("cannot give the worktree %s a git directory of its own: %w", l.Dir(), err)
	}
	return private, nil
}

func (s *slot) privateDir() string { return filepath.Join(s.dir, "git") }

func (s *slot) privateIndexFile() string { return filepath.Join(s.privateDir(), "index") }

// writePrivateGit fills the private git directory anew. No command may be
// running. The folder itself stays, since a sandbox holds on to it.
func (s *slot) writePrivateGit(ctx context.Context, template *gitops.PrivateTemplate) error {
	dir := s.privateDir()
	if err := errors.Join(realDir(dir), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	if err := disk.Clear(dir); err != nil {
		return err
	}
	head := gitops.PrivateHead{Branch: s.Claim.Branch, Commit: s.commit()}
	if err := template.Write(ctx, dir, head, s.index()); err != nil {
		return err
	}
	return errors.Join(s.excludeInPrivateGit(hiddenFromStatus), copyIndex(s.index().File, s.privateIndexFile()))
}

// dropPrivateGit removes the private git directory, so that no git of the
// user's is led to settings that a command wrote.
func (s *slot) dropPrivateGit() error {
	if !disk.Exists(s.privateDir()) {
		return nil
	}
	if disk.IsDir(s.git.Dir) && !s.movedByUser() && s.git.Registered() {
		if err := s.git.Relink(); err != nil {
			return err
		}
	}
	return disk.RemoveAll(s.privateDir())
}
