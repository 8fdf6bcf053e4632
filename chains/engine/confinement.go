package engine

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/tools"
	"gitbaton/gitops"
)

// confinement lists what commands must be kept from.
func (x *Execution) confinement() tools.Sandbox {
	s := x.Settings
	sandbox := tools.Sandbox{
		Off: s.Sandbox.Off, Write: s.Sandbox.Write, Read: s.Sandbox.Read, Env: s.Sandbox.Env, State: s.State,
		Protect: append(x.Repo.WorktreeDirs(), x.Repo.Dir, x.Repo.CommonDir, s.State, s.Pi),
	}
	hide := func(dir string, names ...string) {
		for _, name := range names {
			sandbox.Secret = append(sandbox.Secret, filepath.Join(dir, name))
		}
	}
	hide(s.Pi, "auth.json", "models.json", "mcp.json", "mcp-auth.json")
	hide(s.Home, ".ssh")
	// Hiding a path costs a rule for each of its neighbours, so these count only
	// where they exist. Package managers' credentials are left: builds need them.
	for _, name := range []string{
		".aws", ".azure", ".config/gcloud", ".kube", ".gnupg", ".git-credentials", ".config/gh", ".claude/.credentials.json", ".codex/auth.json",
	} {
		if _, err := os.Lstat(filepath.Join(s.Home, name)); err == nil {
			hide(s.Home, name)
		}
	}
	// A step is given the checkout's .env by worktree.copy, with the user's approval.
	dotEnv, _ := fs.Glob(os.DirFS(x.Repo.Dir), ".env*")
	for _, name := range dotEnv {
		// A link is a project's to aim, and could hide what commands need.
		if info, err := os.Lstat(filepath.Join(x.Repo.Dir, name)); err == nil && info.Mode().IsRegular() {
			hide(x.Repo.Dir, name)
		}
	}
	return sandbox
}

// open makes the step's workspace and, if it can run commands, sets it up.
func (t *attempt) open(ctx context.Context, prompt agents.Prompt) error {
	if cwd := path.Clean(t.step.Cwd); cwd != "." {
		if entry, err := t.Repo.Lookup(t.files.start, cwd); err != nil || entry.Mode != gitops.ModeDir && entry.Mode != gitops.ModeSubmodule {
			return fmt.Errorf("its cwd %q is not a folder of the repository", t.step.Cwd)
		}
	}
	config := tools.Config{
		Root: t.lease.Dir(), Checkout: t.Settings.Project, Cwd: t.step.Cwd, Git: t.lease.Git(), Ready: t.ready,
		RunDir: t.Trail.ID.Dir(), Handoffs: []string{progressFile}, Readable: prompt.Readable, Writable: prompt.Writable, Memory: prompt.Memory,
		Sandbox: t.sandbox(), Env: t.depth.environ(), Mask: t.Models.Mask, Learn: t.Models.Learn, Secrets: t.Models.Secrets(), Web: tools.Web{SearXNG: t.Settings.Web.SearXNG},
	}
	for step := range t.Trail.Chain.Steps() {
		config.Handoffs = append(config.Handoffs, t.handoffOf(step))
	}
	config.Handoffs = slices.DeleteFunc(distinct(append(config.Handoffs, t.handoffOf(t.step))), func(name string) bool { return name == "" })
	if len(t.options.Scope) > 0 {
		config.InScope = t.inScope
	}
	runsCommands := t.step.Sh != "" || len(t.step.Verify) > 0 || t.role.Agent.Has("bash")
	if runsCommands || t.role.Pi || len(mcpRefs(t.role.Agent)) > 0 {
		config.HideEnv = t.Models.KeyVariables()
	}
	t.workspace = tools.Open(config)
	if !runsCommands || t.Settings.Worktree.Setup == "" {
		return nil
	}
	config.Cwd = ""
	return t.setUp(ctx, config)
}
