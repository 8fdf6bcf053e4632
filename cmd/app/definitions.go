package app

import (
	"slices"
	"sync"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/list"
)

// Definitions are the settings, agents and chains. Reading them takes neither
// a repository nor a model.
type Definitions struct {
	Settings *settings.Settings
	Agents   *agents.Set
	// Chains reads the chain files when first called.
	Chains func() *chains.Set

	settingsErr error
}

// Definitions reads the definitions. With an error, they hold what could be read.
func (a *App) Definitions() (Definitions, error) {
	s, err := a.Settings()
	settingsErr := err
	if s == nil { // git refuses the repository, which leaves the user's own files
		s, settingsErr = settings.Load(settings.FindPlaces(""))
	}
	known := agents.Load(s)
	saved := sync.OnceValue(func() *chains.Set { return chains.Load(s, known) })
	return Definitions{Settings: s, Agents: known, Chains: saved, settingsErr: settingsErr}, err
}

// Approvals returns all that the project asks the user to approve, granted or not.
func (d Definitions) Approvals() []settings.Approval {
	asked := d.Settings.Approvals()
	for _, agent := range d.Agents.All() {
		if !agent.Disabled && agent.Problems.Err() == nil {
			asked = append(asked, agent.Approvals(d.Settings)...)
		}
	}
	return asked
}

// Checked is what Check looked at, and what it found.
type Checked struct {
	Agents   int
	Chains   []chains.Listing
	Problems source.Problems
}

// Check checks the settings and the named chains, or with no names every definition.
func (d Definitions) Check(names ...string) Checked {
	checked := Checked{Problems: source.Problems{}}
	var found source.Problems
	found.Add(source.Pos{}, d.settingsErr)
	if len(names) == 0 {
		found = slices.Concat(found, d.Settings.Warnings, d.Agents.Problems(), d.Chains().Problems())
		checked.Agents, checked.Chains = len(d.Agents.All()), d.Chains().All()
	}
	for _, name := range names {
		listing, err := d.Chains().Find(name)
		found.Add(source.Pos{}, err)
		if err == nil {
			checked.Chains = append(checked.Chains, listing)
		}
	}
	for _, listing := range checked.Chains {
		found = append(found, listing.Problems...)
	}
	// An agent's problem is also that of each chain that uses it.
	checked.Problems = append(checked.Problems, list.Distinct(found)...)
	return checked
}

// CheckStart names the agents that cannot start on this machine, or would lack a tool.
func (d Definitions) CheckStart() (problems source.Problems) {
	e, err := engine.Open(nil, d.Settings) // no repository is needed to choose models and tools
	if err != nil {
		problems.Warnf(source.Pos{}, "no agent can start: %v", err)
		return problems
	}
	return e.Planner.CheckAgents()
}
