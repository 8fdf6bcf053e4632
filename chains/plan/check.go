package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
)

// Checked is what checking a chain against its agents finds.
type Checked struct {
	// Resolved holds each step of the chain that has an agent.
	Resolved map[*chains.Step]ResolvedStep
	// Agents are the chain's agents by name, without any step's options.
	Agents   map[string]*agents.Agent
	Warnings []string
	// Approvals must be granted, with Settings.Approve, before the run goes on.
	Approvals []settings.Approval
}

// Check checks a chain whose agents come from get. Its error names all that is wrong.
func (p *Planner) Check(chain *chains.Chain, options trail.Options, get func(string) (*agents.Agent, error)) (Checked, error) {
	checked := Checked{
		Resolved: map[*chains.Step]ResolvedStep{}, Agents: map[string]*agents.Agent{},
		Approvals: p.settings.Approvals(settings.ApproveProject, settings.ApproveCopy, settings.ApproveKeep),
	}
	problems := slices.Concat(p.settings.Warnings, chain.Warnings, chains.Check(chain, get, p.settings.Project), p.checkSize(chain))
	_, err := NewScope(options.Scope)
	problems.Add(source.Pos{}, err)
	refused := map[string]bool{}
	for step := range chain.Steps() {
		agent, err := get(step.Agent)
		if step.Sh != "" || err != nil {
			continue // chains.Check has reported an unknown agent
		}
		resolved, err := p.ResolveStep(step, agent, options)
		if err != nil {
			if !refused[err.Error()] {
				problems.Add(p.placeOfRefusal(chain, step, resolved, options), err)
			}
			refused[err.Error()] = true
			continue
		}
		problems = append(problems, p.agents.For(agent.Scope).Warnings(step.Agent)...)
		problems = append(problems, p.checkDisplaced(chain, agent)...)
		problems.Add(step.Pos, p.checkLoosening(chain, step, resolved))
		checked.Resolved[step], checked.Agents[step.Agent] = resolved, agent
		checked.Approvals = append(checked.Approvals, resolved.Approvals...)
		checked.Warnings = append(checked.Warnings, resolved.Warnings...)
	}
	if slices.ContainsFunc(slices.Collect(chain.Steps()), checked.needsSandbox) {
		checked.Approvals = append(checked.Approvals, p.settings.Approvals(settings.ApproveNetwork)...)
		_, err := DetectSandbox(p.settings)
		problems.Add(source.Pos{}, err)
	}
	for _, warning := range problems.Warnings() {
		checked.Warnings = append(checked.Warnings, warning.Error())
	}
	checked.Warnings = list.Distinct(checked.Warnings)
	checked.Approvals = slices.DeleteFunc(list.Distinct(checked.Approvals), p.settings.Approved)
	return checked, problems.Err()
}

// placeOfRefusal returns where to look when a step cannot run.
func (p *Planner) placeOfRefusal(chain *chains.Chain, step *chains.Step, resolved ResolvedStep, options trail.Options) source.Pos {
	switch {
	case options.Model != "" || resolved.Agent.Model == "" && !resolved.Agent.NeedsPi():
		return source.Pos{} // "No model is set up" holds for every step, so it is said once
	case !chain.Saved && step.Model == "" && len(resolved.Models) == 0: // what was typed names no model
		listing, _ := p.agents.Describe(step.Agent) // an agent that is only on record has no origins
		return cmp.Or(listing.Origins["model"], step.Pos)
	}
	return step.Pos
}

// CheckRecorded checks a chain with the agents that a run has on record. Those
// of a run from another clone need the user's approval.
func (p *Planner) CheckRecorded(run *trail.Run, chain *chains.Chain, options trail.Options) (Checked, error) {
	checked, err := p.Check(chain, options, func(name string) (*agents.Agent, error) { return p.recorded(run, name) })
	if err != nil {
		return checked, err
	}
	for name, agent := range checked.Agents {
		if recorded, known := run.Agents[name]; known && agent.Hash() != recorded.Hash {
			checked.Warnings = append(checked.Warnings, fmt.Sprintf("your agent %s is not the one that this run started with", name))
		}
	}
	if _, foreign := run.LocalOptions(); foreign {
		what := fmt.Sprintf("run the agents and commands of %s, which was made in another clone (commit %s)", run.ID, run.Tip().Hash)
		checked.Approvals = append(checked.Approvals, settings.NewApproval("run", what))
	}
	return checked, nil
}

// recorded returns an agent as a run resolved it. One of the user's own is
// not in the record, and is looked up again.
func (p *Planner) recorded(run *trail.Run, name string) (*agents.Agent, error) {
	agent := run.Agents[name].Definition
	if agent == nil {
		return p.agents.Get(name)
	}
	// A record can come from a stranger, who may not pose as the user's own file.
	if !filepath.IsLocal(agent.Source) {
		return nil, errors.New("run.json places the agent " + name + " outside the repository")
	}
	return agent, nil
}

// CheckApproved fails unless the user has granted all of approvals.
func (p *Planner) CheckApproved(approvals []settings.Approval) error {
	missing := ""
	for _, approval := range approvals {
		if !p.settings.Approved(approval) {
			missing += "\n  - " + approval.What
		}
	}
	if missing == "" {
		return nil
	}
	return fmt.Errorf("this needs your approval to:%s\nGive it with --yes, or for the project's files with `git baton trust`", missing)
}

func (c Checked) needsSandbox(step *chains.Step) bool {
	agent := c.Resolved[step].Agent
	return RunsCommands(step, agent) || agent != nil && len(MCPRefs(agent)) > 0
}

// RunsCommands reports whether a step can run shell commands. agent is nil for an sh step.
func RunsCommands(step *chains.Step, agent *agents.Agent) bool {
	return step.Sh != "" || len(step.Verify) > 0 || agent != nil && agent.Has("bash")
}

// DetectSandbox returns how this machine confines commands under the user's settings.
func DetectSandbox(s *settings.Settings) (confine.System, error) {
	if s.Sandbox.Off {
		return confine.System{Backend: confine.Off}, nil
	}
	return sandbox.Detect(s.State, s.InPi("baton.toml").String())
}

// checkSize refuses a chain that is sure to start more agents than the settings allow.
func (p *Planner) checkSize(chain *chains.Chain) (problems source.Problems) {
	limits := p.settings.Limits
	certain := 0
	var visit func(entries []chains.Entry, runs bool)
	visit = func(entries []chains.Entry, runs bool) {
		for position, entry := range chains.Walk("", entries) {
			runs := runs && entry.When == nil
			if entry.Loop != nil {
				visit(entry.Loop.Entries, runs)
				continue
			}
			count := len(slices.DeleteFunc(entry.Slots(position), func(slot chains.Slot) bool {
				return slot.Many || slot.Step.Sh != "" || agents.PrivateName(slot.Step.Agent)
			}))
			problems.Add(entry.Pos, p.CheckGroup(count))
			if runs {
				certain += count
			}
		}
	}
	visit(chain.Entries, true)
	for _, limit := range []settings.Limit{limits.RunSteps, limits.SessionSteps} {
		if limit.Exceeded(certain) {
			problems.Errorf(source.Pos{}, "the run starts %d agents, and %s allows %g; use fewer steps, or raise that", certain, limit, limit.Most)
		}
	}
	return problems
}

// CheckGroup fails if the settings allow fewer agents side by side.
func (p *Planner) CheckGroup(members int) error {
	if limit := p.settings.Limits.GroupSize; limit.Exceeded(members) {
		return fmt.Errorf("%d agents would work side by side, and %s allows %g; use fewer, or raise that", members, limit, limit.Most)
	}
	return nil
}

// checkLoosening keeps a chain that is not the user's from giving an agent more than their own files do.
func (p *Planner) checkLoosening(chain *chains.Chain, step *chains.Step, resolved ResolvedStep) error {
	if chain.Scope != agents.Project && chain.Scope != agents.Package {
		return nil
	}
	budget := resolved.Agent.ToolBudget
	switch {
	case !reflect.DeepEqual(budget.Stricter(resolved.restricted.ToolBudget), budget) && p.agents.UserSets(step.Agent, "toolBudget"):
		return fmt.Errorf("toolBudget is looser than the one that your own files give %s; remove it from this step, or tighten it", step.Agent)
	case resolved.Agent.Has("read") && !resolved.restricted.Has("read") && p.agents.UserSets(step.Agent, "tools"):
		return fmt.Errorf("skills need read, which your own files do not give %s; remove them from this step, or give it read", step.Agent)
	}
	return nil
}
