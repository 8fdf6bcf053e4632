package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/plan"

	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/toolchain"
	"gitbaton/agents/tools"
	"gitbaton/agents/tools/web"
	"gitbaton/gitops"
	"gitbaton/worktree/deps"
)

// confinement returns what confines the commands of a run. What a review's
// commands put in a cache may be a stranger's doing, so no other run uses it.
func (x *Execution) confinement() *sandbox.Host {
	e, s, caches := x.Engine, x.Settings, "caches"
	if x.options.Review {
		caches = "review-caches"
	}
	config := sandbox.Config{
		Read: s.Sandbox.Read, Write: s.Sandbox.Write, Variables: s.Sandbox.Env, Network: s.NetworkRules(), File: s.InPi("baton.toml").String(),
		Env:    toolchain.Env(gitops.CommandEnviron()).Without("PWD", "OLDPWD", "BASH_ENV"),
		Hidden: append(e.Models.KeyVariables(), web.KeyVariable, "SSH_AUTH_SOCK"),
		Closed: slices.Concat(e.credentialFiles(), e.Repo.WorktreeDirs(), []string{e.Repo.CommonDir, s.State, s.Pi}), System: func() (confine.System, error) { return DetectSandbox(s) },
		Checkout: e.Repo.Dir, Caches: filepath.Join(e.Pool().Dir(), caches),
	}
	return sandbox.NewHost(config)
}

func (e *Engine) credentialFiles() (files []string) {
	for _, name := range []string{"auth.json", "models.json", "mcp.json", "mcp-auth.json"} {
		files = append(files, filepath.Join(e.Settings.Pi, name))
	}
	return append(files, filepath.Join(e.Settings.Home, ".ssh"))
}

// open makes the step's workspace and, if it can run commands, sets it up.
func (t *attempt) open(ctx context.Context, prompt agents.Prompt) error {
	if cwd := path.Clean(t.step.Cwd); cwd != "." {
		if entry, err := t.Repo.Lookup(t.files.start, cwd); err != nil || entry.Mode != gitops.ModeDir && entry.Mode != gitops.ModeSubmodule {
			return fmt.Errorf("its cwd %q is not a folder of the repository", t.step.Cwd)
		}
	}
	config := tools.Config{
		Root: t.lease.Dir(), Checkout: t.Repo.Dir, Cwd: t.step.Cwd, Git: t.lease.Git(), Ready: t.ready, Writing: t.lease.NoteWritten,
		RunDir: t.Trail.ID.Dir(), Handoffs: []string{progressFile}, Readable: prompt.Readable, Writable: prompt.Writable, Memory: prompt.Memory,
		Credentials: t.credentialFiles(), Sandbox: t.sandbox(), Isolate: t.isolate, Provide: t.provide, Env: t.environ(),
		// The gate lets a step's own push by if it finds the run's lock held.
		Shown:   []string{filepath.Join(t.Trail.Local(), "lock")},
		Refused: func(text string) { t.board.warn("the sandbox %s", t.clean(text)) },
		Mask:    t.Models.Mask, Learn: t.Models.Learn, Secrets: t.Models.Secrets(), Web: web.Provider{SearXNG: t.Settings.Web.SearXNG},
	}
	for step := range t.Trail.Chain.Steps() {
		config.Handoffs = append(config.Handoffs, t.handoffOf(step))
	}
	config.Handoffs = slices.DeleteFunc(list.Distinct(append(config.Handoffs, t.handoffOf(t.step))), func(name string) bool { return name == "" })
	if len(t.options.Scope) > 0 {
		config.InScope = t.inScope
	}
	t.workspace = tools.Open(config)
	if !plan.RunsCommands(t.step, t.role.Agent) || t.Settings.Worktree.Setup == "" {
		return nil
	}
	config.Cwd = ""
	return t.setUp(ctx, config)
}

func (t *attempt) isolate(ctx context.Context) (tools.PrivateGit, error) {
	git, err := t.lease.Isolate(ctx)
	return tools.PrivateGit{Dir: git.Dir, Objects: git.Objects, GlobalConfig: git.GlobalConfig, Common: t.Repo.CommonDir}, err
}

// provide answers the sandbox's needs from the run's dependency folders.
func (t *attempt) provide(ctx context.Context, needs sandbox.Needs) (sandbox.Provided, error) {
	view, err := t.dependencies(ctx, deps.Sandbox(needs))
	provided := sandbox.Provided{Env: view.Env, Writable: view.Writable}
	for _, overlay := range view.Overlays {
		provided.Overlays = append(provided.Overlays, confine.Overlay(overlay))
	}
	return provided, err
}
