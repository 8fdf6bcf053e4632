package chains

import (
	"cmp"
	"embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

//go:embed builtin
var builtins embed.FS

// Set is the chains that can be run by name.
type Set struct {
	agents   *agents.Set
	project  string
	byName   map[string]*definition
	problems source.Problems
}

// definition is the file of highest priority for a name, even if it is broken.
type definition struct {
	// read parses a builtin only when it is asked for.
	read    func() (*Chain, source.Problems)
	shadows []string
}

// Listing describes a chain, whether or not it can run.
type Listing struct {
	Name        string       `json:"name"`
	Description string       `json:"description"`
	Source      string       `json:"source"`
	Scope       agents.Scope `json:"scope"`
	// Shadows are the files of lower priority that define the same name.
	Shadows []string `json:"shadows,omitempty"`
	// Unavailable says why a builtin cannot run. It is no error.
	Unavailable string          `json:"unavailable,omitempty"`
	Problems    source.Problems `json:"problems,omitempty"`
	// Chain is what could be read of it.
	Chain *Chain `json:"-"`
}

// Load reads every chain file. A broken one keeps its name, so that a chain
// of lower priority never runs in its place.
func Load(s *settings.Settings, known *agents.Set) *Set {
	files, problems := agents.Files(s, agents.ChainFiles)
	set := &Set{agents: known, project: s.Project, byName: map[string]*definition{}, problems: problems}
	for _, file := range files {
		text, err := file.Read()
		c, problems := parseFile(file.Source, text, known.Known)
		if err != nil {
			problems = nil
			problems.Add(source.Pos{File: file.Source}, err)
		}
		c.Scope, c.dir, c.confined = file.Scope, filepath.Dir(file.Path.Abs), file.Path.Project != ""
		set.add(c.Name, c.Source, parsed(c, problems))
	}
	// What is embedded can always be read, and has the name of its file.
	entries, _ := builtins.ReadDir("builtin")
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		set.add(name, string(agents.Builtin), sync.OnceValues(func() (*Chain, source.Problems) { return parseBuiltin(entry.Name()) }))
	}
	return set
}

func parseBuiltin(file string) (*Chain, source.Problems) {
	text, _ := builtins.ReadFile("builtin/" + file)
	c, problems := parseFile(file, string(text), func(string) bool { return false })
	c.Source, c.Scope = string(agents.Builtin), agents.Builtin
	return c, problems
}

func parseFile(file, text string, known func(string) bool) (*Chain, source.Problems) {
	if strings.EqualFold(filepath.Ext(file), ".json") {
		return ParseJSON(file, text)
	}
	return ParseMarkdown(file, text, known)
}

func parsed(c *Chain, problems source.Problems) func() (*Chain, source.Problems) {
	return func() (*Chain, source.Problems) { return c, problems }
}

func (s *Set) add(name, from string, read func() (*Chain, source.Problems)) {
	if winner := s.byName[name]; winner != nil {
		winner.shadows = append(winner.shadows, from)
	} else {
		s.byName[name] = &definition{read: read}
	}
}

// Names returns the chains' names, sorted.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.byName)) }

// Problems returns the folders that could not be searched.
func (s *Set) Problems() source.Problems { return s.problems }

// All describes every chain, by name.
func (s *Set) All() []Listing {
	var all []Listing
	for _, name := range s.Names() {
		all = append(all, s.describe(s.byName[name]))
	}
	return all
}

// Find describes the chain of that name, or the chain file at that path.
func (s *Set) Find(name string) (Listing, error) {
	if d := s.byName[name]; d != nil {
		return s.describe(d), nil
	}
	if ext := strings.ToLower(filepath.Ext(name)); ext != ".md" && ext != ".json" {
		hint := source.Hint(name, s.Names())
		for _, d := range s.byName {
			if c, _ := d.read(); qualify(c.Source, "", "") == name && c.Scope != agents.Builtin {
				hint = fmt.Sprintf("; the chain in %s is named %q", c.Source, c.Name)
			}
		}
		return Listing{}, fmt.Errorf("unknown chain %q%s", name, cmp.Or(hint, `; "git baton chains list" shows them all`))
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return Listing{}, err
	}
	file := settings.Path{Abs: path}
	if disk.Within(path, s.project) {
		file.Project = s.project
	}
	text, err := file.Read()
	if err != nil {
		return Listing{}, err
	}
	c, problems := parseFile(file.String(), text, s.agents.Known)
	c.Scope, c.dir, c.confined = agents.User, filepath.Dir(path), file.Project != ""
	if c.confined {
		c.Scope = agents.Project
	}
	return s.describe(&definition{read: parsed(c, problems)}), nil
}

// Get returns the chain that Find finds, checked and the caller's to change,
// or all that keeps it from running.
func (s *Set) Get(name string) (*Chain, error) {
	listing, err := s.Find(name)
	if err != nil {
		return nil, err
	}
	if listing.Unavailable != "" {
		return nil, fmt.Errorf("the builtin chain %q is unavailable: %s", name, listing.Unavailable)
	}
	if err := listing.Problems.Err(); err != nil {
		return nil, err
	}
	listing.Chain.Warnings = listing.Problems.Warnings()
	return listing.Chain, nil
}

func (s *Set) describe(d *definition) Listing {
	c, problems := d.read()
	c = c.Clone()
	listing := Listing{Name: c.Name, Description: c.Description, Source: c.Source, Scope: c.Scope, Shadows: d.shadows, Chain: c}
	checked := Check(c, s.agents.For(c.Scope).Get, s.project)
	if c.Scope == agents.Builtin && checked.Err() != nil {
		listing.Unavailable, checked = checked[0].Message, nil
	}
	// A broken agent's problems come once for each step that uses it.
	listing.Problems = slices.Concat(problems, checked).Sorted()
	return listing
}
