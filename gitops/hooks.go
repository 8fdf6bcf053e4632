package gitops

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
)

// HooksDir returns the folder in which git looks for hooks, and whether a
// setting from outside the repository chose it, so that others use it too.
func (r *Repo) HooksDir(ctx context.Context) (dir string, shared bool, err error) {
	dir, err = r.hooksDir(ctx)
	if err != nil {
		return "", false, err
	}
	setting, err := r.git(ctx, call{args: []string{"config", "--show-scope", "--type=path", "--get", "core.hooksPath"}, asUser: true})
	if answeredNo(err) {
		err = nil
	}
	shared = strings.HasPrefix(string(setting), "global\t/") || strings.HasPrefix(string(setting), "system\t/")
	return dir, shared, err
}

func (r *Repo) hooksDir(ctx context.Context) (string, error) {
	out, err := r.git(ctx, call{args: []string{"rev-parse", "--path-format=absolute", "--git-path", "hooks"}, asUser: true})
	return strings.TrimSuffix(string(out), "\n"), err
}

// CommitHooks runs the hooks of `git commit` for a commit that is not made from
// the user's index. `git commit` itself would move the branch before the
// caller could check what a hook has staged.
type CommitHooks struct {
	// Output gets what the hooks print.
	Output io.Writer

	repo     *Repo
	checkout *Checkout
	dir      string // where the hooks are
	present  []string
	scratch  string
}

// HookFailure is a hook that exited with an error.
type HookFailure struct{ Hook string }

func (e *HookFailure) Error() string { return "the " + e.Hook + " hook failed" }

// CommitHooks finds the user's hooks, which will run in their checkout. As with
// git's --no-verify, without verify pre-commit and commit-msg are passed over.
func (r *Repo) CommitHooks(ctx context.Context, verify bool) (*CommitHooks, error) {
	dir, err := r.hooksDir(ctx)
	if err != nil {
		return nil, err
	}
	config, err := r.config()
	if err != nil {
		return nil, err
	}
	// A newer git also takes hooks from its configuration.
	configured := false
	for key := range config {
		configured = configured || strings.HasPrefix(key, "hook.")
	}
	h := &CommitHooks{repo: r, checkout: &r.Checkout, dir: dir}
	names := []string{"prepare-commit-msg", "post-commit"}
	if verify {
		names = append(names, "pre-commit", "commit-msg")
	}
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(h.dir, name)); configured || err == nil && info.Mode()&0o111 != 0 {
			h.present = append(h.present, name)
		}
	}
	if len(h.present) > 0 {
		// Beside the index, since read-tree renames its output from there.
		h.scratch, err = os.MkdirTemp(r.GitDir, "baton-commit-")
	}
	return h, err
}

// Close removes what was made for the hooks.
func (h *CommitHooks) Close() {
	if h.checkout != &h.repo.Checkout {
		_ = os.RemoveAll(h.checkout.Dir)
	}
	_ = os.RemoveAll(h.scratch)
}

// Elsewhere makes the hooks run in a temporary checkout of tree, whose HEAD is
// branch or, if that does not exist yet, detached at onto. It is not registered
// as a worktree, so a crash cannot leave the branch looking checked out.
func (h *CommitHooks) Elsewhere(ctx context.Context, branch Ref, onto, tree Hash) error {
	if len(h.present) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "git-baton-land-")
	if err != nil {
		return err
	}
	h.checkout = h.repo.Linked(dir, h.scratch)
	at, err := h.repo.ReadRef(branch)
	err = errors.Join(err,
		os.Mkdir(filepath.Join(h.scratch, "reftable"), 0o777),
		ensureFile(filepath.Join(h.scratch, "HEAD"), onto.String()+"\n"),
		ensureFile(filepath.Join(h.scratch, "commondir"), h.repo.CommonDir+"\n"),
		h.checkout.LeadTo(h.scratch))
	if err != nil {
		return err
	}
	head := []string{"symbolic-ref", "HEAD", string(branch)}
	if at.IsZero() {
		head = []string{"update-ref", "--no-deref", "HEAD", onto.String()}
	}
	if _, err := h.checkout.line(ctx, head...); err != nil {
		return err
	}
	return h.checkout.PrivateIndex(h.index().File, false).Reset(ctx, tree)
}

func (h *CommitHooks) index() *Index { return h.checkout.IndexCopy(filepath.Join(h.scratch, "index")) }

// PreCommit shows the hooks tree as what is staged, and returns it with
// whatever the pre-commit hook stages on top.
func (h *CommitHooks) PreCommit(ctx context.Context, tree Hash) (Hash, error) {
	if len(h.present) == 0 {
		return tree, nil
	}
	if h.checkout == &h.repo.Checkout {
		// Starting from the user's index keeps what it knows of unchanged files.
		args := []string{"read-tree", "--reset", "-i", "--index-output=" + h.index().File, tree.String()}
		if err := h.repo.run(ctx, call{args: args, config: indexConfig}); err != nil {
			return tree, err
		}
		h.index().Refresh(ctx)
	}
	if err := h.run(ctx, "pre-commit"); err != nil {
		return tree, err
	}
	return h.index().WriteTree(ctx)
}

// Message returns message as the hooks leave it. As in git, edit, unless it is
// nil, comes between prepare-commit-msg and commit-msg.
func (h *CommitHooks) Message(ctx context.Context, message string, edit func(string) (string, error)) (string, error) {
	message, err := h.rewrite(ctx, message, "prepare-commit-msg", "message")
	if err == nil && edit != nil {
		message, err = edit(message)
	}
	if err != nil {
		return "", err
	}
	return h.rewrite(ctx, message, "commit-msg")
}

// rewrite gives a hook the message in a file, and returns what that then holds.
func (h *CommitHooks) rewrite(ctx context.Context, message, hook string, args ...string) (string, error) {
	if !slices.Contains(h.present, hook) {
		return message, nil
	}
	file := filepath.Join(h.scratch, "COMMIT_EDITMSG")
	if err := os.WriteFile(file, []byte(message), 0o666); err != nil {
		return "", err
	}
	if err := h.run(ctx, hook, append([]string{file}, args...)...); err != nil {
		return "", err
	}
	edited, err := os.ReadFile(file)
	return string(bytes.TrimSpace(edited)) + "\n", err
}

// PostCommit tells the hooks that the branch has moved. As in git, nothing that
// they answer matters.
func (h *CommitHooks) PostCommit(ctx context.Context) { _ = h.run(ctx, "post-commit") }

func (h *CommitHooks) run(ctx context.Context, hook string, args ...string) error {
	if !slices.Contains(h.present, hook) {
		return nil
	}
	where, env := *h.checkout, []string{"GIT_EDITOR=:"}
	if hook != "post-commit" {
		env = append(env, "GIT_INDEX_FILE="+h.index().File)
	}
	// A hook that uses other repositories, as tests do, must not inherit GIT_DIR.
	if disk.Exists(filepath.Join(where.Dir, ".git")) {
		where.GitDir = ""
	}
	err := where.run(ctx, call{
		args:   append([]string{"hook", "run", "--ignore-missing", hook, "--"}, args...),
		config: h.config(), env: env, stderr: h.Output, asUser: true,
	})
	if _, failed := errors.AsType[*Error](err); failed {
		return &HookFailure{hook}
	}
	return err
}

// config names the hooks' folder for a temporary checkout, where a relative
// core.hooksPath would lead to another.
func (h *CommitHooks) config() []string {
	if h.checkout == &h.repo.Checkout {
		return nil
	}
	return []string{"core.hooksPath=" + h.dir}
}
