// Package plan turns a request into a checked plan: the commit that a run
// starts from, and the agent, models and runtime of each step. It refuses all
// that can be known to be wrong before anything is written or spent.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools/mcpclient"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// RunVerify is how a chain runs {verify}, which like any value is one word.
const RunVerify = "eval {verify}"

// Request is a run as it was asked for.
type Request struct {
	Chain   *chains.Chain
	Task    string
	Options trail.Options
	// From starts the run at a revision or at another run's result, and Branch at a
	// branch, which is also where it lands. Neither takes a snapshot of the checkout.
	From, Branch string
	// Line is set for a run that has a parent.
	Line *Line
	// Since is where the change under work begins; by default the merge base
	// with the default branch.
	Since gitops.Hash
	// Changed adds the files of that change to Options.Scope.
	Changed bool
	// Inputs are variables, committed with the run. They hide {diff} and the like.
	Inputs map[string]string
	// Verify is a command that checks the work: {verify} if the chain places
	// that, and otherwise a last step.
	Verify string
	// Approve names steps after which the run pauses for the user.
	Approve []string
	// BestOf has several agents try the writing step: their number, or their models.
	BestOf string
	// Conversation is what agents that fork see.
	Conversation []models.Message
}

// Name is what the run is called: its chain's name, or its only agent's.
func (r Request) Name() string {
	entries := r.Chain.Entries
	switch {
	case r.inherits():
		return r.Line.Run.Name
	case r.Chain.Name != "":
		return r.Chain.Name
	case len(entries) == 1 && entries[0].Step != nil:
		return entries[0].Step.Name()
	case len(entries) == 1 && entries[0].Group != nil:
		return "parallel"
	}
	return "chain"
}

// FromCheckout reports whether the run starts from the user's files.
func (r Request) FromCheckout() bool { return r.From == "" && r.Branch == "" && r.Line == nil }

// placeVerify makes Verify an input, and a last step unless the chain places it.
func (r *Request) placeVerify() error {
	_, given := r.Inputs["verify"]
	switch placed := r.Chain.Uses("verify"); {
	case r.Verify == "" && placed && !given:
		return fmt.Errorf("the chain %s checks its work with a command of yours; give one, as in --verify 'go test ./...'", r.Chain.Name)
	case r.Verify == "":
		return nil
	case !placed:
		r.Chain = r.Chain.Clone()
		r.Chain.Entries = append(r.Chain.Entries, chains.Entry{Step: &chains.Step{Sh: RunVerify}})
	}
	r.setInput("verify", r.Verify)
	r.Verify = ""
	return nil
}

// setInput leaves the caller's map as it is.
func (r *Request) setInput(name, text string) {
	inputs := map[string]string{}
	maps.Copy(inputs, r.Inputs)
	inputs[name] = text
	r.Inputs = inputs
}

// Plan is a request that has been checked. To change a plan, change its Request and plan again.
type Plan struct {
	Request
	Checked
	// Base is the commit that the run starts from.
	Base gitops.Commit
	// Target is the branch that it lands on, or "".
	Target string
}

// Planner checks requests against a repository and its definitions.
type Planner struct {
	repo     *gitops.Repo
	settings *settings.Settings
	agents   *agents.Set
	models   *models.Registry
	// MCP reads the definitions of MCP servers when first called.
	MCP func() (*mcpclient.Servers, error)
	// Seal, if set, keeps every step to what the repository holds.
	Seal *Seal
}

// New returns a planner for a repository.
func New(repo *gitops.Repo, s *settings.Settings, set *agents.Set, registry *models.Registry) *Planner {
	mcp := sync.OnceValues(func() (*mcpclient.Servers, error) {
		var project []string
		for _, file := range s.MCPFiles() {
			if err := file.Confined(); err != nil {
				return nil, err
			}
			project = append(project, file.Abs)
		}
		return mcpclient.Load(s.InPi("mcp.json").Abs, project...)
	})
	return &Planner{repo: repo, settings: s, agents: set, models: registry, MCP: mcp}
}

// Plan checks a request. Its error names all that is wrong.
func (p *Planner) Plan(ctx context.Context, request Request) (*Plan, error) {
	if err := p.placeFrom(ctx, &request); err != nil {
		return nil, err
	}
	if err := request.placeApprove(); err != nil {
		return nil, err
	}
	request.placeItemCheck()
	if err := request.placeVerify(); err != nil {
		return nil, err
	}
	if err := p.placeBestOf(&request, request.BestOf); err != nil {
		return nil, err
	}
	request.BestOf = "" // so that the plan's request can be planned again
	plan := &Plan{Request: request}
	var checks errgroup.Group
	checks.Go(func() error { return p.repo.CheckVersion(ctx) })
	checks.Go(func() error { return plan.findBase(ctx, p.repo) })
	checks.Go(func() error {
		p.repo.PrepareToCommit()
		return nil
	})
	var err error
	if request.inherits() {
		plan.Checked, err = p.CheckRecorded(request.Line.Run, request.Chain, request.Options)
	} else {
		plan.Checked, err = p.Check(request.Chain, request.Options, p.agents.For(request.Chain.Scope).Get)
	}
	if err := cmp.Or(checks.Wait(), err); err != nil {
		return nil, err
	}
	if err := cmp.Or(plan.checkTask(), plan.warnOfMissing(), plan.checkMemory(p.repo)); err != nil {
		return nil, err
	}
	if err := plan.findSince(ctx, p.repo); err != nil {
		return nil, fmt.Errorf("find where this branch left the default branch: %w", err)
	}
	if plan.Changed {
		if err := p.scopeToChange(ctx, plan); err != nil {
			return nil, err
		}
	}
	return plan, p.listPaths(ctx, plan)
}

// findBase sets the commit that the run starts from and the branch that it lands on.
func (p *Plan) findBase(ctx context.Context, repo *gitops.Repo) error {
	blocking, err := repo.ReadRef(gitops.Branch("baton"))
	if err != nil {
		return fmt.Errorf("look for a branch \"baton\": %w", err)
	}
	if !blocking.IsZero() {
		return errors.New("steps work on branches under baton/, which git cannot make beside your branch \"baton\"; " +
			"rename it with `git branch -m baton <name>`")
	}
	revision := cmp.Or(p.From, "HEAD")
	switch {
	case p.Branch != "":
		tip, err := movableTip(ctx, repo, p.Branch)
		if err != nil {
			return err
		}
		p.Target = p.Branch
		if !tip.IsZero() && p.From == "" {
			revision = tip.String()
		}
	case p.Line != nil:
		p.Target = p.Line.Branch
	case p.From == "":
		current, err := repo.CurrentBranch(ctx)
		if err != nil {
			return fmt.Errorf("read the current branch: %w", err)
		}
		p.Target = current.Short()
	}
	if p.Options.Land && p.Branch == "" {
		if doing := repo.Unfinished(); doing != "" {
			return fmt.Errorf("a %s is under way, so the run could not land; finish that first, or leave out --land", doing)
		}
	}
	if p.Line != nil {
		p.Base = p.Line.Base
		return nil
	}
	hash, err := repo.Resolve(revision)
	switch {
	case errors.Is(err, gitops.ErrNotFound):
		return trail.ErrNoCommit
	case err == nil:
		p.Base, err = repo.ReadCommit(hash)
	}
	return err
}

// movableTip returns the tip of a branch that a run may move. It is zero for a new one.
func movableTip(ctx context.Context, repo *gitops.Repo, branch string) (tip gitops.Hash, err error) {
	if !repo.IsBranchName(ctx, branch) || branch == "baton" {
		return tip, fmt.Errorf("--branch %q cannot be the name of a branch", branch)
	}
	used, err := repo.BranchesInUse(ctx)
	if err != nil {
		return tip, fmt.Errorf("see where %s is checked out: %w", branch, err)
	}
	if dir := used[gitops.Branch(branch)]; dir != "" && dir != repo.Dir {
		return tip, fmt.Errorf("the branch %s is checked out in %s, and is never moved under it; run there, or name another branch", branch, dir)
	}
	return repo.ReadRef(gitops.Branch(branch))
}

// checkTask refuses a saved chain that would start with nothing to work on.
func (p *Plan) checkTask() error {
	if p.Task != "" || p.inherits() || !p.Chain.Saved || !p.Chain.Uses("task") || p.Chain.Uses("diff") || p.Chain.Uses("changed_files") {
		return nil
	}
	advice := fmt.Sprintf("the chain %s places {task}, and none was given; write it after the name: `git baton run-chain %[1]s -- TASK`",
		p.Chain.Name)
	if p.Chain.Scope == agents.Builtin {
		return errors.New(advice)
	}
	p.Warnings = append(p.Warnings, advice) // its author may have meant the task to be optional
	return nil
}

// checkMemory refuses to put memory where the repository has a link, which
// landing would have to replace.
func (p *Plan) checkMemory(repo *gitops.Repo) error {
	for _, step := range p.Resolved {
		memory := step.Agent.MemoryFile()
		for dir := path.Dir(memory); dir != "."; dir = path.Dir(dir) {
			entry, err := repo.Lookup(p.Base.Tree, dir)
			if err != nil {
				return fmt.Errorf("look for %s: %w", dir, err)
			}
			if entry.Exists() && entry.Mode != gitops.ModeDir {
				return fmt.Errorf("%s is committed as a link or a file, but %s keeps its memory in %s; make it a folder", dir, step.Agent.Name, memory)
			}
		}
	}
	return nil
}

// findSince sets Since to the merge base with the default branch, if anything needs it.
func (p *Plan) findSince(ctx context.Context, repo *gitops.Repo) error {
	needed := p.Changed || slices.ContainsFunc([]string{"base", "diff", "changed_files"}, p.Chain.Uses)
	for _, step := range p.Resolved {
		// With no conversation to fork, an agent gets the branch's commits.
		needed = needed || step.Agent.DefaultContext == agents.Fork && len(p.Conversation) == 0
	}
	if !needed || !p.Since.IsZero() {
		return nil
	}
	base := p.Base.Hash
	if p.Line != nil { // the change under work is the whole line's
		base = gitops.ParseHash(p.Line.Run.Base)
	}
	trunk, err := repo.DefaultBranch()
	if err == nil && !trunk.Hash.IsZero() {
		p.Since, err = repo.MergeBase(ctx, trunk.Hash, base)
	}
	p.Since = cmp.Or(p.Since, base)
	return err
}
