package agents

import (
	"cmp"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

//go:embed builtin/*.md
var builtins embed.FS

// privatePrefix starts the names of the builtins that git-baton itself runs.
const privatePrefix = "baton."

// Set is every agent that a project can name.
type Set struct {
	settings   *settings.Settings
	byName     map[string]*definition
	shadowed   map[string][]*definition
	displaced  map[string]*definition // the builtins among them that only Claude Code's agents hide
	unsearched source.Problems
}

// Listing is an agent as people look it up, usable or not.
type Listing struct {
	Agent
	Aliases  []string              `json:"aliases,omitempty"`
	Disabled bool                  `json:"disabled"`
	Origins  map[string]source.Pos `json:"origins,omitempty"` // by field; defaults and a builtin's own have none
	Shadows  []string              `json:"shadows,omitempty"` // the sources of lower priority with this name
	Problems source.Problems       `json:"problems,omitempty"`
}

// Pos returns where a field was set, or else the agent's file.
func (l Listing) Pos(field string) source.Pos {
	return cmp.Or(l.Origins[field], source.Pos{File: l.Source})
}

// Load finds and reads all agents. A broken one keeps its name, and Get
// reports it, so that nothing of lower priority runs in its place.
func Load(s *settings.Settings) *Set {
	set := &Set{settings: s, byName: map[string]*definition{}, shadowed: map[string][]*definition{}, displaced: map[string]*definition{}}
	var files []File
	files, set.unsearched = Files(s, AgentFiles)
	entries, _ := builtins.ReadDir("builtin") // embedded, so neither read can fail
	var public []*definition
	for _, entry := range entries {
		text, _ := builtins.ReadFile("builtin/" + entry.Name())
		d := parse(File{Source: string(Builtin), Scope: Builtin, Stem: strings.TrimSuffix(entry.Name(), ".md")}, string(text), nil)
		if d.Private() {
			set.add(d)
		} else {
			public = append(public, d)
		}
	}
	var last []*definition
	for _, file := range files {
		text, err := file.Read()
		switch d := parse(file, text, err); {
		case d == nil:
		case d.ForClaude && s.Review: // it was not written to stand in for a builtin that guards a push
			last = append(last, d)
		default:
			set.add(d)
		}
	}
	for _, d := range public {
		if !s.Subagents.DisableBuiltins {
			set.add(d)
		} else {
			set.shadowed[d.Name] = append(set.shadowed[d.Name], d)
		}
	}
	for _, d := range last {
		set.add(d)
	}
	set.applyOwnReviewer()
	return set
}

func (s *Set) add(d *definition) {
	winner := s.byName[d.Name]
	switch {
	case winner == nil:
		d.resolve(s.settings)
		s.byName[d.Name] = d
		return
	case winner.Private():
		d.problems.Warnf(d.pos("name"), "ignored: %s is git-baton's own; choose another name", d.Name)
	case winner.ForClaude && d.Scope == Builtin:
		s.displace(d)
	case winner.Scope == d.Scope && winner.ForClaude == d.ForClaude && s.settings.RootOf(winner.Source) == s.settings.RootOf(d.Source):
		d.problems.Warnf(d.pos("name"), "ignored: %s also defines %q", winner.Source, d.Name)
	}
	s.shadowed[d.Name] = append(s.shadowed[d.Name], d)
}

// applyOwnReviewer gives the gate's reviewers the standards and the model of a
// project's or user's own reviewer. Never its tools: the gate only reads.
func (s *Set) applyOwnReviewer() {
	own := s.byName["reviewer"]
	if own == nil || own.disabled || own.ForClaude || own.Scope != Project && own.Scope != User {
		return
	}
	for name, d := range s.byName {
		if !d.Private() || !strings.HasPrefix(name, privatePrefix+"review") {
			continue
		}
		d.problems = append(d.problems, own.problems...)
		if own.SystemPrompt != "" {
			d.SystemPrompt += "\n\n" + fill("own-reviewer.md", own.SystemPrompt)
		}
		if overridden := d.origins["model"]; own.Model != "" && (d.Model == "" || overridden == s.settings.Subagents.DefaultModelPos) {
			d.Model, d.origins["model"] = own.Model, own.origins["model"]
			if d.FallbackModels == nil {
				d.FallbackModels = own.FallbackModels
			}
		}
	}
}

// Get returns a copy of an agent, or why it cannot run.
func (s *Set) Get(name string) (*Agent, error) {
	listing, err := s.Describe(name)
	switch {
	case err != nil:
		return nil, err
	case listing.Disabled:
		return nil, disabledError(listing.Name, listing.Origins["disabled"])
	case listing.Problems.Err() != nil:
		return nil, listing.Problems.Err()
	}
	return &listing.Agent, nil
}

func disabledError(name string, at source.Pos) error {
	return fmt.Errorf("agent %q is disabled at %s; to use it, run: git baton agents enable %s", name, at, name)
}

// Describe returns an agent even if it is disabled or broken.
func (s *Set) Describe(name string) (Listing, error) {
	d := s.find(name)
	if owners := s.aliased(name); d == nil && len(owners) > 1 {
		return Listing{}, fmt.Errorf("%q is an alias of %s; use one of those names", name, strings.Join(owners, " and "))
	} else if d == nil && s.Hidden(name) {
		return Listing{}, fmt.Errorf("the builtin agent %q is hidden by disableBuiltins in settings.json; define your own with: git baton agents new %s", name, name)
	} else if d == nil {
		hint := cmp.Or(source.Hint(name, s.Names()), "; see: git baton agents list")
		if len(s.unsearched) > 0 {
			hint += "\n" + s.unsearched.Error()
		}
		return Listing{}, fmt.Errorf("unknown agent %q%s", name, hint)
	}
	listing := Listing{Agent: d.Agent, Aliases: d.aliases, Disabled: d.disabled, Origins: d.origins, Problems: d.problems}
	listing.Tools = slices.Clone(d.Tools)
	for _, other := range s.shadowed[d.Name] {
		listing.Shadows = append(listing.Shadows, other.Source)
	}
	return listing, nil
}

// find returns the agent of a name, or else the only one with that alias, or nil.
func (s *Set) find(name string) *definition {
	if d := s.byName[name]; d != nil {
		return d
	}
	if owners := s.aliased(name); len(owners) == 1 {
		return s.byName[owners[0]]
	}
	return nil
}

// aliased returns, in order, the agents that have an alias. None takes a name of git-baton's own.
func (s *Set) aliased(alias string) (names []string) {
	if s.byName[alias] != nil || PrivateName(alias) {
		return nil
	}
	for name, d := range s.byName {
		if slices.Contains(d.aliases, alias) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Hidden tells whether name is a builtin that disableBuiltins hides.
func (s *Set) Hidden(name string) bool { return s.byName[name] == nil && s.shadowed[name] != nil }

// Known tells whether name is defined, even as disabled or broken.
func (s *Set) Known(name string) bool { return s.find(name) != nil }

// Names returns, in order, the public agents that are not disabled.
func (s *Set) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.byName)), func(name string) bool {
		return s.byName[name].Private() || s.byName[name].disabled
	})
}

// All returns the public agents, by scope and then by name.
func (s *Set) All() []Listing {
	all := []Listing{}
	names := slices.Sorted(maps.Keys(s.byName))
	for _, scope := range []Scope{Project, User, Package, Builtin} {
		for _, name := range names {
			if d := s.byName[name]; d.Scope == scope && !d.Private() {
				listing, _ := s.Describe(name) // it is known
				all = append(all, listing)
			}
		}
	}
	return all
}

// Problems returns all that is wrong with any agent's file or override.
func (s *Set) Problems() source.Problems {
	problems := slices.Clone(s.unsearched)
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		problems = append(problems, s.byName[name].problems...)
		for _, d := range s.shadowed[name] {
			problems = append(problems, d.problems...)
		}
		for _, alias := range s.byName[name].aliases {
			if owners := s.aliased(alias); len(owners) > 1 && s.byName[name].Scope != Builtin {
				problems.Warnf(s.byName[name].pos("aliases"), "the alias %q names no agent, since %s share it", alias, strings.Join(owners, " and "))
			}
		}
	}
	overrides := s.settings.Subagents.Overrides
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if s.byName[name] == nil && !s.Hidden(name) && len(overrides[name]) > 0 {
			problems.Warnf(overrides[name][0].Pos, "no agent is named %q, so its override does nothing%s", name, source.Hint(name, s.Names()))
		}
	}
	return problems.Unique() // the gate's reviewers repeat those of the project's reviewer
}

// Warnings returns what is odd about an agent's file and its overrides.
func (s *Set) Warnings(name string) source.Problems {
	if !s.Known(name) {
		return nil
	}
	return s.find(name).problems.Warnings()
}
