package app

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/settings"
)

// AgentChange is what came of changing an agent.
type AgentChange struct {
	// Files are those that were written, also with an error.
	Files []settings.Path
	// Agent is read anew, since another file may have the last word. It is nil if
	// only a setting that had outlived its agent was removed.
	Agent    *agents.Listing
	Warnings []string
}

// NewAgent writes a commented agent file in the project, or in the user's own folder.
func (a *App) NewAgent(name string, forUser bool) (change AgentChange, err error) {
	d, err := a.Definitions()
	if err != nil {
		return change, err
	}
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`).MatchString(name) {
		return change, fmt.Errorf(`%q cannot be an agent's name; use letters, digits, "-", "_" and "."`, name)
	}
	if name == "sh" || name == "SKILL" || strings.HasPrefix(name, "baton.") || strings.HasSuffix(strings.ToLower(name), ".chain") {
		return change, fmt.Errorf("the name %q is reserved; choose another", name)
	}
	file, scope := d.Settings.InPi("agents", name+".md"), agents.User
	if !forUser {
		if _, err := a.Repo(); err != nil {
			return change, fmt.Errorf("%w\nFor an agent of your own, add --user", err)
		}
		file, scope = d.Settings.InNearest(".pi", "agents", name+".md"), agents.Project
	}
	switch old, _ := d.Agents.Describe(name); {
	case old.Name != name:
	case old.ForClaude, old.Scope == scope && !forUser && d.Settings.RootOf(old.Source) != d.Settings.InNearest():
		change.Warnings = []string{"it takes the place of " + old.Source}
	case old.Scope == scope:
		return change, fmt.Errorf("%s already defines %q; edit it, or choose another name", old.Source, name)
	case old.Scope == agents.Project:
		change.Warnings = []string{fmt.Sprintf("in this project %s runs in its place", old.Source)}
	default:
		change.Warnings = []string{fmt.Sprintf("it takes the place of the %s agent of that name", old.Scope)}
	}
	err = file.Create(strings.ReplaceAll(starterText("new-agent.md"), "NAME", name))
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists; edit it, or choose another name", file)
	}
	if err != nil {
		return AgentChange{}, err
	}
	change.Files = []settings.Path{file}
	change.Agent, err = d.rereadAgent(name)
	return change, err
}

// Disable stops an agent from running, in the user's settings or the project's.
func (a *App) Disable(name string, inProject bool) (change AgentChange, err error) {
	d, err := a.Definitions()
	if err != nil {
		return change, err
	}
	agent, err := d.Agents.Describe(name)
	if err != nil {
		return change, err
	}
	if agent.Private() {
		return change, fmt.Errorf("%s is git-baton's own and cannot be disabled", name)
	}
	if _, err := a.Repo(); err != nil && inProject {
		return change, err
	}
	name = agent.Name // not its alias
	file, err := d.Settings.Disable(name, inProject)
	if err != nil {
		return change, err
	}
	change.Files = []settings.Path{file}
	change.Agent, err = d.rereadAgent(name)
	return change, err
}

// Enable undoes Disable, in both the user's settings and the project's.
func (a *App) Enable(name string) (change AgentChange, err error) {
	d, err := a.Definitions()
	if err != nil {
		return change, err
	}
	change.Files, err = d.Settings.Enable(name)
	if err != nil || len(change.Files) > 0 && !d.Agents.Known(name) {
		return change, err
	}
	change.Agent, err = d.rereadAgent(name)
	if err == nil && change.Agent.Disabled {
		err = fmt.Errorf("%s: the agent's own file disables it; remove that line", change.Agent.Origins["disabled"])
	}
	return change, err
}

// rereadAgent returns an agent as the files now stand.
func (d Definitions) rereadAgent(name string) (*agents.Listing, error) {
	s, err := settings.Load(d.Settings.Places)
	if err != nil {
		return nil, err
	}
	agent, err := agents.Load(s).Describe(name)
	return &agent, err
}
