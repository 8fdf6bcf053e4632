package step

import (
	"cmp"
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
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

const progressFile = "progress.md"

// workspace is where a step's tools and commands run: its checkout, in a
// sandbox, with the project's dependencies.
type workspace struct {
	runner   *Runner
	spec     Spec
	files    *checkout
	lookup   chains.Lookup
	activity trail.Activity
	// view is how git presents the files to commands. It is zero for a step that is no agent.
	view worktree.View
}

// lease reserves a worktree that is to hold tree.
func (r *Runner) lease(ctx context.Context, spec Spec, tree gitops.Hash, who owner) (*worktree.Lease, error) {
	who.Run, who.Shard, who.Step = r.Run.ID, r.Run.Trail.Shard, spec.ID()
	return r.Worktrees.Pool.Lease(ctx, worktree.Want{
		Commit: spec.Base.Hash, Tree: tree, Branch: who.Run.StepBranch(who.Step), Owner: who.String(),
		Always: []string{who.Run.Dir(), agents.MemoryDir}, Unlisted: r.Options.Unlisted || r.holdsUncommitted(),
	})
}

// holdsUncommitted reports whether a branch of the run would let `git push --all`
// publish the user's uncommitted files. If that cannot be read, it says so too.
func (r *Runner) holdsUncommitted() bool {
	holds, err := r.Run.HoldsUncommitted(context.Background())
	return holds || err != nil
}

func (r *Runner) newWorkspace(spec Spec, lease *worktree.Lease, start gitops.Hash, lookup chains.Lookup, activity trail.Activity) *workspace {
	files := &checkout{
		run: r.Run, id: spec.ID(), models: r.Models, layers: r.layers, lease: lease,
		given: spec.given(), start: start, handoff: r.handoffOf(spec.Step),
	}
	return &workspace{runner: r, spec: spec, files: files, lookup: lookup, activity: activity}
}

// open makes the step's tools and, if it can run commands, runs the project's
// setup. agent is nil for a command.
func (w *workspace) open(ctx context.Context, agent *agents.Agent, prompt agents.Prompt) error {
	r, step, lease := w.runner, w.spec.Step, w.files.lease
	if cwd := path.Clean(step.Cwd); cwd != "." {
		if entry, err := r.Run.Repo.Lookup(w.files.start, cwd); err != nil || entry.Mode != gitops.ModeDir && entry.Mode != gitops.ModeSubmodule {
			return fmt.Errorf("its cwd %q is not a folder of the repository", step.Cwd)
		}
	}
	if agent != nil {
		if err := w.showPending(); err != nil {
			return err
		}
	}
	handoffs := []string{progressFile}
	for step := range r.Run.Chain.Steps() {
		handoffs = append(handoffs, r.handoffOf(step))
	}
	handoffs = slices.DeleteFunc(list.Distinct(append(handoffs, w.files.handoff)), func(name string) bool { return name == "" })
	config := tools.Config{
		Root: lease.Dir(), Checkout: r.Run.Repo.Dir, Cwd: step.Cwd, Git: lease.Git(),
		Ready: w.files.ready, Draft: w.files.draft, Writing: w.files.writing,
		RunDir: r.Run.ID.Dir(), Handoffs: handoffs, Readable: prompt.Readable, Writable: prompt.Writable, Memory: prompt.Memory,
		Credentials: r.credentialFiles(), Sandbox: r.sandbox(), Isolate: w.isolate, Provide: w.provide,
		Env: []string{
			fmt.Sprint(DepthVariable, "=", w.spec.Depth.Level), fmt.Sprint(MaxDepthVariable, "=", w.spec.Depth.Limit), RunVariable + "=" + r.Run.Local(),
		},
		// A hook lets a step's own push by if it finds the run's lock held.
		Shown:   []string{filepath.Join(r.Run.Local(), "lock")},
		Printed: w.showLatest,
		Refused: func(text string) { r.Report.Warn("the sandbox %s", w.files.clean(text)) },
		Learn:   r.Models.Learn, Secrets: r.Models.Secrets(), Web: web.Provider{SearXNG: r.Settings.Web.SearXNG},
	}
	if prompt.Instructions != nil {
		config.Instructions = func(name string) string { return r.instructionsFor(prompt.Instructions, name) }
	}
	if r.hasScope(w.spec) {
		config.InScope = func(name string) bool { return r.inScope(w.spec, name) }
	}
	forSetUp := config // all that setup writes is the project's doing
	config.Running = func(script string) error { return w.files.running(script, step.Cwd) }
	w.files.tools = tools.Open(config)
	if !plan.RunsCommands(step, agent) || r.Settings.Worktree.Setup == "" {
		return nil
	}
	forSetUp.Cwd = ""
	return w.setUp(ctx, forSetUp)
}

// showPending has git show an agent the work so far as a change that is not
// committed yet, as it would be in the user's own checkout.
func (w *workspace) showPending() error {
	base, err := w.runner.baseCommit()
	if err != nil {
		return fmt.Errorf("read the run's base commit: %w", err)
	}
	w.view = worktree.View{Head: base.Hash, Hidden: trail.RunsDir}
	if w.spec.Conflict != nil {
		w.view.Merge = w.spec.Conflict.Merged
	}
	return nil
}

// close ends the tools, if they were opened. It returns err, or else its own error.
func (w *workspace) close(err error) error {
	if w.files.tools == nil {
		return err
	}
	return cmp.Or(err, w.files.tools.Close())
}

func (w *workspace) isolate(ctx context.Context) (tools.PrivateGit, error) {
	git, err := w.files.lease.Isolate(ctx, w.view)
	return tools.PrivateGit{Dir: git.Dir, Objects: git.Objects, GlobalConfig: git.GlobalConfig, Common: w.runner.Run.Repo.CommonDir}, err
}

// doing reports what the step is busy with.
func (w *workspace) doing(what string) {
	w.activity.Doing = what
	w.runner.Report.Changed(w.activity)
}

func (w *workspace) notice(text string) { w.runner.Report.Notice(w.activity, w.files.clean(text)) }

// newSandbox returns what confines the commands of the run.
func (r *Runner) newSandbox() *sandbox.Host {
	s, repo, caches := r.Settings, r.Run.Repo, "caches"
	if r.Options.SeparateCaches {
		caches = "review-caches"
	}
	config := sandbox.Config{
		Read: s.Sandbox.Read, Write: s.Sandbox.Write, Variables: s.Sandbox.Env, Network: s.NetworkRules(), File: s.InPi("baton.toml").String(),
		Env:      toolchain.Env(gitops.CommandEnviron()).Without("PWD", "OLDPWD", "BASH_ENV"),
		Hidden:   append(r.Models.KeyVariables(), web.KeyVariable, "SSH_AUTH_SOCK"),
		Closed:   slices.Concat(r.credentialFiles(), repo.WorktreeDirs(), []string{repo.CommonDir, s.State, s.Pi}),
		System:   func() (confine.System, error) { return plan.DetectSandbox(s) },
		Checkout: repo.Dir, Caches: filepath.Join(r.Worktrees.Pool.Dir(), caches),
	}
	if seal := r.Planner.Seal; seal != nil {
		config.Sealed, config.Closed = true, append(config.Closed, seal.Closed...)
	}
	return sandbox.NewHost(config)
}

func (r *Runner) credentialFiles() (files []string) {
	for _, name := range []string{"auth.json", "models.json", "mcp.json", "mcp-auth.json"} {
		files = append(files, filepath.Join(r.Settings.Pi, name))
	}
	return append(files, filepath.Join(r.Settings.Home, ".ssh"))
}
