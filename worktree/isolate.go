package worktree

import (
	"cmp"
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

// View is how a step's own git presents the files that it starts with. The zero
// View has them as the lease's commit.
//
// What differs from Head is staged, not left as edits: `git restore` then takes
// back the step's own edits and never the work that it was given.
type View struct {
	// Head is the commit that HEAD names.
	Head gitops.Hash
	// Hidden is a folder that git ignores, as far as Head lacks its files.
	// What is new there must lie in an Always folder to be captured.
	Hidden string
	// Merge holds the conflicts to show as unmerged.
	Merge gitops.Merged
}

// Isolate makes the worktree's .git file lead to a git directory of the step's
// own. Call it before every command, since a capture leads the file back.
func (l *Lease) Isolate(ctx context.Context, view View) (private PrivateGit, err error) {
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
			if err := s.writePrivateGit(ctx, template, view); err != nil {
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
func (s *slot) writePrivateGit(ctx context.Context, template *gitops.PrivateTemplate, view View) error {
	dir := s.privateDir()
	if err := errors.Join(realDir(dir), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	if err := disk.Clear(dir); err != nil {
		return err
	}
	head := gitops.PrivateHead{Branch: s.Claim.Branch, Commit: cmp.Or(view.Head, s.commit())}
	if err := template.Write(ctx, dir, head, s.index()); err != nil {
		return err
	}
	if err := errors.Join(s.excludeInPrivateGit(hiddenFromStatus), copyIndex(s.index().File, s.privateIndexFile())); err != nil {
		return err
	}
	if view.Head.IsZero() {
		return nil
	}
	return s.present(ctx, view)
}

// The files in a private git directory by which the git guard knows the View.
const (
	// pendingFile exists if work was staged for the step.
	pendingFile = "baton-pending"
	// hiddenFile holds the name of the Hidden folder.
	hiddenFile = "baton-hidden"
)

// present makes a private git directory that has just been written show view.
func (s *slot) present(ctx context.Context, view View) error {
	head, err := s.pool.repo.ReadCommit(view.Head)
	if err != nil {
		return err
	}
	changes, err := s.pool.repo.Changes(head.Tree, s.tree())
	if err != nil {
		return err
	}
	var hidden []string
	pending := false
	for _, change := range changes {
		if disk.Within(change.Path, view.Hidden) && !change.Old.Exists() {
			hidden = append(hidden, change.Path)
		} else if !disk.Within(change.Path, s.Claim.Always...) {
			pending = true
		}
	}
	index := s.git.PrivateIndex(s.privateIndexFile(), s.Sparse.On())
	if err := index.Rearrange(ctx, hidden, view.Merge); err != nil {
		return fmt.Errorf("stage the work so far: %w", err)
	}
	// Where there are conflicts, a plain `git diff` is for showing those.
	if pending && len(view.Merge.Unmerged) == 0 {
		if err := os.WriteFile(filepath.Join(s.privateDir(), pendingFile), nil, 0o666); err != nil {
			return err
		}
	}
	if err := s.excludeInPrivateGit([]string{excludePattern(view.Hidden)}); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.privateDir(), hiddenFile), []byte(view.Hidden+"\n"), 0o666)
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
