package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Request is a run as it was asked for.
type Request struct {
	Chain   *chains.Chain
	Task    string
	Options trail.Options
	// From starts the run at a revision, and Branch at a branch, which is also
	// where it lands. Neither takes a snapshot of the checkout.
	From, Branch string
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
	// Conversation is what agents that fork see.
	Conversation []models.Message
}

// Plan is a request that has been checked. Nothing has been written or spent.
// To change a plan, change its Request and plan again.
type Plan struct {
	Request
	Checked
	// Base is the commit that the run starts from.
	Base gitops.Commit
	// Target is the branch that it lands on, or "".
	Target string
}

// Checked is what checking a chain against its agents finds.
type Checked struct {
	// Roles holds each step of the chain that has an agent.
	Roles    map[*chains.Step]Role
	Warnings []string
	// Approvals must be granted, with Settings.Approve, before the run goes on.
	Approvals []settings.Approval

	agents map[string]*agents.Agent
}

// Plan checks a request. Its error names all that is wrong.
func (e *Engine) Plan(ctx context.Context, request Request) (*Plan, error) {
	if err := request.placeVerify(); err != nil {
		return nil, err
	}
	plan := &Plan{Request: request}
	var checks errgroup.Group
	checks.Go(func() error { _, err := gitops.Version(ctx); return err })
	checks.Go(func() error { return e.locate(ctx, plan) })
	checks.Go(func() error { e.Repo.User(); return nil }) // a process that the first commit need not wait for
	var err error
	plan.Checked, err = e.check(request.Chain, request.Options, e.Agents.Get)
	if err := cmp.Or(checks.Wait(), err); err != nil {
		return nil, err
	}
	if err := cmp.Or(plan.checkTask(), e.checkMemory(plan)); err != nil {
		return nil, err
	}
	if plan.needsSince() {
		err = e.findSince(ctx, plan)
	}
	if err == nil && plan.Changed {
		err = e.scopeToChange(ctx, plan)
	}
	return plan, err
}

func (e *Engine) check(chain *chains.Chain, options trail.Options, get func(string) (*agents.Agent, error)) (Checked, error) {
	checked := Checked{Roles: map[*chains.Step]Role{}, agents: map[string]*agents.Agent{}, Approvals: e.Settings.Approvals(settings.ApproveProject, settings.ApproveCopy, settings.ApproveKeep)}
	problems := slices.Concat(e.Settings.Warnings, chain.Warnings, chains.Check(chain, get, e.Settings.Project), e.checkSize(chain))
	problems.Add(source.Pos{}, checkScope(options.Scope))
	refused := map[string]bool{}
	for step := range chain.Steps() {
		agent, err := get(step.Agent)
		if step.Sh != "" || err != nil {
			continue // Check has said so
		}
		role, err := e.Cast(step, agent, options)
		if err != nil {
			// "No model is set up" holds for every step: it is said once, of no place.
			if place := step.Pos; !refused[err.Error()] {
				if options.Model != "" || role.Agent.Model == "" && !role.Agent.NeedsPi() {
					place = source.Pos{}
				}
				problems.Add(place, err)
			}
			refused[err.Error()] = true
			continue
		}
		problems = append(problems, e.Agents.Warnings(step.Agent)...)
		problems.Add(step.Pos, e.checkLoosening(chain, step, role))
		checked.Roles[step], checked.agents[step.Agent] = role, agent
		checked.Approvals = append(checked.Approvals, role.Approvals...)
		checked.Warnings = append(checked.Warnings, role.Warnings...)
	}
	problems.Add(source.Pos{}, e.checkSandbox(chain, &checked))
	for _, warning := range problems.Warnings() {
		checked.Warnings = append(checked.Warnings, warning.Error())
	}
	checked.Warnings = distinct(checked.Warnings)
	checked.Approvals = slices.DeleteFunc(distinct(checked.Approvals), e.Settings.Approved)
	return checked, problems.Err()
}

func distinct[T comparable](list []T) []T {
	seen := map[T]bool{}
	return slices.DeleteFunc(list, func(item T) bool {
		defer func() { seen[item] = true }()
		return seen[item]
	})
}

// approved fails unless the user has granted all of approvals.
func (e *Engine) approved(approvals []settings.Approval) error {
	var lines []string
	for _, approval := range approvals {
		if !e.Settings.Approved(approval) {
			lines = append(lines, "\n  - "+approval.What)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("this needs your approval to:%s\nGive it with --yes, or for the project's files with `git baton trust`", strings.Join(lines, ""))
}

// locate finds the commit that the run starts from and the branch it lands on.
func (e *Engine) locate(ctx context.Context, plan *Plan) error {
	if hash, err := e.Repo.ReadRef(gitops.Branch("baton")); err != nil {
		return err
	} else if !hash.IsZero() {
		return errors.New("steps work on branches under baton/, which git cannot make beside your branch \"baton\"; rename it with `git branch -m baton <name>`")
	}
	revision := cmp.Or(plan.From, "HEAD")
	switch plan.Target = plan.Branch; {
	case plan.Branch != "":
		if !e.Repo.IsBranchName(ctx, plan.Branch) || plan.Branch == "baton" {
			return fmt.Errorf("--branch %q cannot be the name of a branch", plan.Branch)
		}
		if used, err := e.Repo.BranchesInUse(ctx); err != nil {
			return err
		} else if dir := used[gitops.Branch(plan.Branch)]; dir != "" && dir != e.Repo.Dir {
			return fmt.Errorf("the branch %s is checked out in %s, and is never moved under it; run there, or name another branch", plan.Branch, dir)
		}
		if tip, err := e.Repo.ReadRef(gitops.Branch(plan.Branch)); err != nil {
			return err
		} else if !tip.IsZero() && plan.From == "" {
			revision = tip.String()
		}
	case plan.From == "":
		current, err := e.Repo.CurrentBranch(ctx)
		if err != nil {
			return err
		}
		plan.Target = current.Short()
	}
	if plan.Options.Land && plan.Branch == "" {
		if doing := e.Repo.Unfinished(); doing != "" {
			return fmt.Errorf("a %s is under way, so the run could not land; finish that first, or leave out --land", doing)
		}
	}
	hash, err := e.Repo.Resolve(revision)
	switch {
	case errors.Is(err, gitops.ErrNotFound) && plan.From == "":
		return trail.ErrNoCommit
	case errors.Is(err, gitops.ErrNotFound):
		return fmt.Errorf("--from %q names no commit", plan.From)
	case err == nil:
		plan.Base, err = e.Repo.ReadCommit(hash)
	}
	return err
}

// checkTask refuses a saved chain that would start with nothing to work on.
func (p *Plan) checkTask() error {
	if p.Task != "" || !p.Chain.Saved || !p.Chain.Uses("task") || p.Chain.Uses("diff") || p.Chain.Uses("changed_files") {
		return nil
	}
	advice := fmt.Sprintf("the chain %s places {task}, and none was given; write it after the name: `git baton run-chain %[1]s -- TASK`", p.Chain.Name)
	if p.Chain.Scope == agents.Builtin {
		return errors.New(advice)
	}
	p.Warnings = append(p.Warnings, advice) // its author may have meant the task to be optional
	return nil
}

// checkMemory refuses to put memory where the repository has a link, which
// landing would have to replace.
func (e *Engine) checkMemory(plan *Plan) error {
	for _, role := range plan.Roles {
		for dir := path.Dir(role.Agent.MemoryFile()); dir != "."; dir = path.Dir(dir) {
			if entry, err := e.Repo.Lookup(plan.Base.Tree, dir); err != nil {
				return err
			} else if entry.Exists() && entry.Mode != gitops.ModeDir {
				return fmt.Errorf("%s is committed as a link or a file, but %s keeps its memory in %s; make it a folder", dir, role.Agent.Name, role.Agent.MemoryFile())
			}
		}
	}
	return nil
}

func (p *Plan) needsSince() bool {
	for _, role := range p.Roles {
		if role.Agent.DefaultContext == agents.Fork && len(p.Conversation) == 0 {
			return true
		}
	}
	return p.Changed || slices.ContainsFunc([]string{"base", "diff", "changed_files"}, p.Chain.Uses)
}

func (e *Engine) findSince(ctx context.Context, plan *Plan) error {
	if !plan.Since.IsZero() {
		return nil
	}
	trunk, err := e.Repo.DefaultBranch()
	if err == nil && !trunk.Hash.IsZero() {
		plan.Since, err = e.Repo.MergeBase(ctx, trunk.Hash, plan.Base.Hash)
	}
	plan.Since = cmp.Or(plan.Since, plan.Base.Hash)
	return err
}

func (r *Request) placeVerify() error {
	_, given := r.Inputs["verify"]
	switch placed := r.Chain.Uses("verify"); {
	case r.Verify == "" && placed && !given:
		return fmt.Errorf("the chain %s checks its work with a command of yours; give one, as in --verify 'go test ./...'", r.Chain.Name)
	case r.Verify == "":
		return nil
	case !placed:
		r.Chain = r.Chain.Clone()
		r.Chain.Entries = append(r.Chain.Entries, chains.Entry{Step: &chains.Step{Sh: runVerify}})
	}
	inputs := map[string]string{"verify": r.Verify}
	maps.Copy(inputs, r.Inputs)
	r.Inputs, r.Verify = inputs, ""
	return nil
}

// Name is what the run is called: its chain's name, or its only agent's.
func (r Request) Name() string {
	entries := r.Chain.Entries
	switch {
	case r.Chain.Name != "":
		return r.Chain.Name
	case len(entries) == 1 && entries[0].Step != nil:
		return entries[0].Step.Name()
	case len(entries) == 1 && entries[0].Group != nil:
		return "parallel"
	}
	return "chain"
}

// fromCheckout reports whether the run starts from the user's files.
func (r Request) fromCheckout() bool { return r.From == "" && r.Branch == "" }
