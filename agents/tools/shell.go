package tools

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/agents/sandbox"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/shellword"
)

// shell is what the commands of one step share.
type shell struct {
	folder *sandbox.Temp
	temp   *os.Root // their TMPDIR
	// box is nil while the step is suspended.
	box *sandbox.Sandbox
}

// openSandbox returns the step's sandbox, making it for the first command.
func (w *Workspace) openSandbox(ctx context.Context) (*sandbox.Sandbox, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errClosed
	}
	w.touched.Store(true)
	git, err := w.isolate(ctx)
	if err != nil {
		return nil, err
	}
	if w.shell == nil {
		if w.shell, err = w.newShell(git); err != nil {
			return nil, err
		}
	}
	if w.shell.box == nil {
		step := w.sandboxStep(git)
		step.Provide = w.config.Provide
		w.shell.box, err = w.config.Sandbox.Open(ctx, step)
	}
	return w.shell.box, err
}

func (w *Workspace) isolate(ctx context.Context) (PrivateGit, error) {
	if w.config.Isolate == nil {
		return PrivateGit{}, nil
	}
	return w.config.Isolate(ctx)
}

func (w *Workspace) newShell(git PrivateGit) (_ *shell, err error) {
	s := &shell{}
	if s.folder, err = sandbox.NewTemp(); err != nil {
		return nil, err
	}
	err = errors.Join(os.Mkdir(s.path("tmp"), 0o700), os.Mkdir(s.path("bin"), 0o700))
	if err == nil && git.Dir != "" {
		err = writeGitGuard(s.path("bin"), git.Dir, git.Common)
	}
	if err == nil {
		s.temp, err = os.OpenRoot(s.path("tmp"))
	}
	if err != nil {
		return nil, errors.Join(err, s.folder.Remove())
	}
	return s, nil
}

func (s *shell) path(name string) string { return filepath.Join(s.folder.Dir, name) }

// sandboxStep returns what the step's programs may reach.
func (w *Workspace) sandboxStep(git PrivateGit) sandbox.Step {
	c, s := w.config, w.shell
	quiet := []string{"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "TERM=dumb", "NO_COLOR=1"}
	return sandbox.Step{
		Temp: s.folder.Dir, Programs: s.path("bin"), GitConfig: git.GlobalConfig,
		Read:  slices.Concat(c.Readable, c.Shown, git.Objects),
		Write: slices.Concat([]string{c.Root, s.temp.Name(), git.Dir}, c.Writable),
		Env:   slices.Concat(quiet, []string{"TMPDIR=" + s.temp.Name()}, c.Env),
	}
}

// openServerSandbox makes a sandbox for an MCP server. It is not the commands'
// own, since they could read the server's variables.
func (w *Workspace) openServerSandbox(ctx context.Context, read, addresses []string) (*sandbox.Sandbox, error) {
	commands, err := w.openSandbox(ctx)
	if err != nil {
		return nil, err
	}
	git, err := w.isolate(ctx)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	step := w.sandboxStep(git)
	w.mu.Unlock()
	step.Read, step.Addresses, step.Provide = append(step.Read, read...), addresses, commands.Share
	step.Guest = true
	box, err := w.config.Sandbox.Open(ctx, step)
	if err == nil {
		w.onClose(box.Close)
	}
	return box, err
}

// refusals tells the user what a sandbox has refused, and returns it as notes for the model.
func (w *Workspace) refusals(box *sandbox.Sandbox, output string) string {
	for _, refusal := range box.Refusals(output) {
		output = withNote(output, "Sandbox: "+refusal)
		if w.config.Refused != nil {
			w.config.Refused(refusal)
		}
	}
	return output
}

// temp is the commands' temporary folder, or nil before the first of them.
func (w *Workspace) temp() *os.Root {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell == nil {
		return nil
	}
	return w.shell.temp
}

// sandbox is that of the commands, or nil while none is open.
func (w *Workspace) sandbox() *sandbox.Sandbox {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell == nil {
		return nil
	}
	return w.shell.box
}

// view returns the folder that holds the worktree as commands see it, if that
// differs at rel: dependencies are mounted only in the sandbox.
func (w *Workspace) view(ctx context.Context, rel string) (string, error) {
	c, box := w.config, w.sandbox()
	if box == nil && c.Provide != nil && w.onlyInCheckout(c.Root, rel) {
		var err error
		if box, err = w.openSandbox(ctx); err != nil {
			return "", err
		}
	}
	if root := disk.Resolve(c.Root); box != nil && box.Overlaid(filepath.Join(root, rel)) {
		return box.Commands.View(root), nil
	}
	return "", nil
}

// onlyInCheckout reports whether rel lies in a folder that the user has and the worktree at root lacks.
func (w *Workspace) onlyInCheckout(root, rel string) bool {
	missing := ""
	for ; rel != "." && !disk.Exists(filepath.Join(root, rel)); rel = filepath.Dir(rel) {
		missing = rel
	}
	info, err := os.Stat(filepath.Join(w.config.Checkout, missing))
	return missing != "" && err == nil && info.IsDir()
}

func (s *shell) suspend() {
	if s.box != nil {
		s.box.Close()
		s.box = nil
	}
}

func (s *shell) close() error {
	s.suspend()
	s.temp.Close()
	return s.folder.Remove()
}

//go:embed gitguard.sh
var gitGuardScript string

// writeGitGuard puts a `git` in dir that refuses what would be lost with the
// step's private git directory, or change the user's common one. Its settings are
// written into it, so that it still works for a test suite that keeps PATH and
// clears the rest.
func writeGitGuard(dir, private, common string) error {
	git, err := gitops.Program()
	if err != nil {
		return fmt.Errorf("find git: %w", err)
	}
	script := fmt.Sprintf("#!/bin/sh\nguard_git=%s\nguard_private=%s\nguard_common=%s\n%s", shellword.Quote(git), shellword.Quote(private), shellword.Quote(common), gitGuardScript)
	return os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700)
}
