package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitbaton/gitops/disk"
)

// The files of a linked worktree's administrative folder are those that
// gitrepository-layout(5) describes.

// AddWorktree registers a linked worktree, detached at commit, and leaves its
// files alone. scratch is a folder to work in. Callers must hold a lock.
//
// `git worktree add` makes its entry in several steps, with a null HEAD at
// first in git 2.39, and a `git gc` of the user's dies on meeting that. So the
// entry is made aside and renamed into place, unless it needs a config of its
// own, or its refs are stored in a way that is unknown here.
func (r *Repo) AddWorktree(ctx context.Context, worktree *Checkout, commit Hash, scratch string) error {
	storage, err := r.Config("extensions.refstorage")
	if err != nil {
		return err
	}
	ownConfig, _ := r.ConfigBool("extensions.worktreeconfig") // the settings have just been read
	if ownConfig || !slices.Contains([]string{"", "files", "reftable"}, storage) {
		return r.addWorktreeWithGit(ctx, worktree, commit, scratch)
	}
	// In a shared repository, the other users add their worktrees to the same folder.
	rules, err := r.loose()
	aside := r.worktreeAside()
	err = errors.Join(err, os.RemoveAll(aside), os.MkdirAll(aside, 0o777), rules.makeFolder(filepath.Dir(worktree.GitDir)))
	files := map[string]string{"commondir": "../..", "gitdir": filepath.Join(worktree.Dir, ".git")}
	if storage == "reftable" {
		// Its format asks for these, so that older gits see a repository and refuse it.
		files["HEAD"], files["refs/heads"] = "ref: refs/heads/.invalid", ""
		err = errors.Join(err, rules.makeFolder(filepath.Join(aside, "reftable")))
	}
	for name, text := range files {
		err = errors.Join(err, disk.WriteFile(filepath.Join(aside, name), []byte(text+"\n"), 0o666))
	}
	if err == nil {
		err = r.Detach(ctx, r.Linked(worktree.Dir, aside), commit)
	}
	// The .git file comes first, or `git worktree prune` could take the entry.
	if err = errors.Join(err, worktree.LeadTo(worktree.GitDir)); err != nil {
		return err
	}
	return os.Rename(aside, worktree.GitDir)
}

func (r *Repo) addWorktreeWithGit(ctx context.Context, worktree *Checkout, commit Hash, scratch string) error {
	// Git names the entry after the folder, and wants that folder empty.
	dir := filepath.Join(scratch, filepath.Base(worktree.GitDir))
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	err := r.run(ctx, call{
		args: []string{"worktree", "add", "--quiet", "--no-checkout", "--detach", "--", dir, commit.String()},
		// Relative paths would add an extension to the repository's config.
		config: []string{"worktree.useRelativePaths=false"},
	})
	if err != nil {
		return err
	}
	return errors.Join(worktree.Relink(), os.RemoveAll(dir))
}

// ForgetWorktree removes a linked worktree's entry, all at once, and leaves
// its files alone. Callers must hold a lock.
func (r *Repo) ForgetWorktree(worktree *Checkout) error {
	aside := r.worktreeAside()
	if err := errors.Join(os.RemoveAll(aside), os.MkdirAll(filepath.Dir(aside), 0o777)); err != nil {
		return err
	}
	if err := os.Rename(worktree.GitDir, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(aside)
}

func (r *Repo) worktreeAside() string { return filepath.Join(r.CommonDir, "baton", "worktree.tmp") }

// RegisteredDir is where the repository believes a linked worktree to be.
func (c *Checkout) RegisteredDir() (string, error) {
	data, err := os.ReadFile(filepath.Join(c.GitDir, "gitdir"))
	if err != nil {
		return "", err
	}
	dotGit := strings.TrimSuffix(string(data), "\n")
	if !filepath.IsAbs(dotGit) {
		dotGit = filepath.Join(c.GitDir, dotGit)
	}
	return filepath.Dir(dotGit), nil
}

// Registered reports whether git can use a linked worktree's administrative folder.
func (c *Checkout) Registered() bool {
	head := strings.TrimSpace(readOptional(filepath.Join(c.GitDir, "HEAD")))
	validHead := strings.HasPrefix(head, "ref: refs/") || !ParseHash(head).IsZero()
	return validHead && readOptional(filepath.Join(c.GitDir, "commondir")) == "../..\n"
}

// Relink points a linked worktree and its administrative folder at each other.
// `git worktree repair` would do that to the user's worktrees as well.
func (c *Checkout) Relink() error {
	return errors.Join(c.LeadTo(c.GitDir), ensureFile(filepath.Join(c.GitDir, "gitdir"), filepath.Join(c.Dir, ".git")+"\n"))
}

// ensureFile makes path a regular file with that text, and follows no link.
func ensureFile(path, text string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(text)) {
		if data, err := os.ReadFile(path); err == nil && string(data) == text {
			return nil
		}
	}
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}

// ClearState drops what commands left in the administrative folder of a linked
// worktree that nobody is using: locks, reflogs, a merge or rebase under way.
func (c *Checkout) ClearState() error {
	err := disk.Clear(c.GitDir, "HEAD", "commondir", "gitdir", "index", "locked", "config.worktree", "info", "refs", "reftable")
	return errors.Join(err, os.RemoveAll(filepath.Join(c.GitDir, "reftable", "tables.list.lock")))
}

// Detach points a linked worktree's HEAD at commit. It touches no file of the
// worktree.
func (r *Repo) Detach(ctx context.Context, worktree *Checkout, commit Hash) error {
	if worktree.usesReftable() {
		return r.Linked(r.Dir, worktree.GitDir).run(ctx, call{args: []string{"update-ref", "--no-deref", "HEAD", commit.String()}})
	}
	return worktree.writeHead(commit.String())
}

// EnterBranch points branch at commit and a linked worktree's HEAD at branch.
// It touches no file of the worktree.
func (r *Repo) EnterBranch(ctx context.Context, worktree *Checkout, branch Ref, commit Hash) error {
	if err := r.UpdateRefs(RefUpdate{Ref: branch, To: commit, Force: true}); err != nil {
		return err
	}
	if worktree.usesReftable() {
		return worktree.run(ctx, call{args: []string{"symbolic-ref", "HEAD", string(branch)}})
	}
	return worktree.writeHead("ref: " + string(branch))
}

// writeHead does what update-ref or symbolic-ref would, without a process for every step.
func (c *Checkout) writeHead(target string) error {
	head := filepath.Join(c.GitDir, "HEAD")
	if err := ensureFile(head+".lock", target+"\n"); err != nil {
		return err
	}
	return os.Rename(head+".lock", head)
}

func (c *Checkout) usesReftable() bool { return disk.Exists(filepath.Join(c.GitDir, "reftable")) }

// Submodule returns the checkout of the submodule at path, or nil if the user
// has not populated it.
func (r *Repo) Submodule(ctx context.Context, path string) *Checkout {
	dir := filepath.Join(r.Dir, path)
	dotGit := filepath.Join(dir, ".git")
	if !disk.Exists(dotGit) {
		return nil
	}
	gitDir, err := r.line(ctx, "rev-parse", "--resolve-git-dir", dotGit)
	if err != nil {
		return nil
	}
	module := &Checkout{Dir: dir, GitDir: gitDir}
	module.config = sync.OnceValues(func() (map[string]string, error) { return lastValues(module.readSettings()) })
	return module
}

// HasEdits reports whether the checkout differs from its HEAD, ignored files aside.
func (c *Checkout) HasEdits(ctx context.Context) (bool, error) {
	out, err := c.git(ctx, call{args: []string{"status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"}})
	return len(out) > 0, err
}

// WorktreeDirs returns the folders of the repository's working trees.
func (r *Repo) WorktreeDirs() (dirs []string) {
	if filepath.Base(r.CommonDir) == ".git" {
		dirs = append(dirs, filepath.Dir(r.CommonDir))
	}
	for _, c := range r.linkedCheckouts() {
		dirs = append(dirs, c.Dir)
	}
	return dirs
}

// linkedCheckouts returns the linked worktrees whose entry names a folder.
func (r *Repo) linkedCheckouts() (checkouts []Checkout) {
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees")) // there may be none
	for _, entry := range entries {
		c := Checkout{GitDir: filepath.Join(r.CommonDir, "worktrees", entry.Name())}
		var err error
		if c.Dir, err = c.RegisteredDir(); err == nil {
			checkouts = append(checkouts, c)
		}
	}
	return checkouts
}
