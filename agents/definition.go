package agents

import (
	"cmp"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

// definition is an agent with where each field came from and what is wrong with it.
type definition struct {
	Agent
	pkg        string
	disabled   bool
	aliases    []string
	mayNest    bool // allowNestedSubagents
	nestingPos source.Pos
	extensions []extension // as written
	// forOpenCode is set if the file has a key that only OpenCode's have.
	forOpenCode   bool
	switchesTools bool     // its tools are exceptions from the usual ones
	renamed       []string // the tools that it lists under another program's names
	startable     []string // the agents in the brackets of Agent(...)
	servers       []string // its mcpServers, as tools
	// earlierMemory is where another program keeps the agent's memory.
	earlierMemory settings.Path
	// denials and allowOnly are read but not yet applied: the tools may come later in the file.
	denials   []denial
	allowOnly [][]string
	permitted []string              // the tools that its permission allows by name
	ownFields []source.Field        // its frontmatter, if the file is the user's
	origins   map[string]source.Pos // by field; a default has none
	problems  source.Problems
}

func newDefinition(a Agent) *definition {
	return &definition{Agent: a, origins: map[string]source.Pos{}}
}

// parse reads an agent's file, or returns nil if the text is not one. If the
// file could not be read, err says why, and the agent is a broken one.
func parse(file File, text string, err error) *definition {
	var front *source.Front
	if err == nil {
		front, err = source.ParseFront(file.Source, text)
	}
	if front == nil && err == nil {
		err = misplacedFront(file.Source, text)
	}
	if front == nil && err == nil {
		return nil
	}
	d := newDefinition(Agent{
		Name: file.Stem, Source: file.Source, Scope: file.Scope,
		Tools: defaultTools(), SystemPromptMode: Replace, DefaultContext: Fresh, CompletionGuard: true,
	})
	if file.forClaude {
		// Claude Code gives its agents CLAUDE.md, and expects no change of one that could make some.
		d.ForClaude, d.InheritProjectContext, d.CompletionGuard = true, true, false
	}
	d.problems.Add(source.Pos{File: file.Source}, err)
	if front == nil {
		return d
	}
	if file.Scope == User {
		d.ownFields = front.Fields
	}
	d.forOpenCode = slices.Contains([]string{"all", "primary", "subagent"}, front.Text("mode"))
	for _, f := range front.Fields {
		known, ok := findField(f.Key)
		if !ok {
			d.unknown(f)
		} else if first, twice := d.origins[known.name]; twice {
			d.problems.Errorf(f.Pos, "%s is already set on line %d; keep one of the two", known.name, first.Line)
		} else if !f.Empty() || slices.Contains([]string{"tools", "allowedAgents", "extensions", "subagentOnlyExtensions"}, known.name) {
			d.set(known, f)
		}
	}
	if body := strings.TrimSpace(front.Body); body != "" {
		d.SystemPrompt = body
		d.origins["systemPrompt"] = source.Pos{File: file.Source, Line: front.BodyLine}
	}
	if d.pkg != "" && !strings.HasPrefix(d.Name, d.pkg+".") {
		d.Name = d.pkg + "." + d.Name
	}
	return d
}

// misplacedFront notices an agent under a title or in a code fence, as it is
// when pasted from a chat. To pass it over would run another in its place.
func misplacedFront(file, text string) error {
	_, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if front, _ := source.ParseFront(file, rest); front == nil || front.Text("name")+front.Text("description") == "" {
		return nil
	}
	return source.Problem{Pos: source.Pos{File: file, Line: 1}, Message: `the frontmatter must come first; remove what stands before "---"`}
}

func (d *definition) set(known field, f source.Field) {
	d.origins[known.name] = f.Pos
	d.problems.Add(f.Pos, known.set(d, f))
}

// sets tells whether a file or an override has given the field a value.
func (d *definition) sets(field string) bool { return d.origins[field] != source.Pos{} }

// pos is where a field was set, or else the top of the file.
func (d *definition) pos(field string) source.Pos {
	return cmp.Or(d.origins[field], source.Pos{File: d.Source, Line: 1})
}

// resolve applies the settings and makes the checks that involve several fields.
func (d *definition) resolve(s *settings.Settings) {
	if d.Scope == Builtin {
		clear(d.origins)
		if s.Subagents.DisableThinking {
			d.Thinking = ""
		}
	}
	overrides := s.Overrides(d.Name)
	d.override(s, overrides)
	d.inherit(&s.Subagents)
	d.placeExtensions(s.Places)
	d.completeTools()
	d.restrict(overrides)
	d.warnOfLostTools(overrides)
	if len(d.Skills) > 0 && !d.Has("read") && d.userSets(s, "tools") && !d.userSets(s, "skills") {
		d.problems.Warnf(d.pos("skills"), "skills are left out: they need read, which your own files do not give %s", d.Name)
		d.Skills = nil
	}
	d.GrantSkillReading()
	d.check(s.Places)
	d.problems = d.problems.Sorted() // once each: a field that both replaces and narrows is read twice
}

// completeTools adds the tools that other fields than tools give.
func (d *definition) completeTools() {
	var more []string
	if d.Unrestricted() {
		more = d.servers
	}
	if d.mayNest {
		more = append(more, "subagent")
	}
	if len(d.extensions) > 0 { // which may have a tool of the very name that was written
		more = append(more, d.renamed...)
	}
	for _, tool := range more {
		if !d.Has(tool) {
			d.Tools = append(d.Tools, tool)
		}
	}
}

func (d *definition) check(places settings.Places) {
	if controlCharacter().MatchString(d.Name) {
		d.problems.Errorf(d.pos("name"), "the name %q holds control characters; set another with \"name:\"", d.Name)
	}
	if d.Memory != nil {
		d.Memory.Path = cmp.Or(d.Memory.Path, d.Name)
		if !committable(d.Memory.Path) {
			d.problems.Errorf(d.pos("memory"), "memory.path %q leaves the agent-memory folder; give a plain name such as notes", d.Memory.Path)
		}
		d.placeMemory(places)
	}
	if d.Runtime != "" && d.Runtime != "pi" && d.NeedsPi() {
		d.problems.Errorf(d.pos("runtime"), `extensions run only in Pi; remove them or "runtime: %s"`, d.Runtime)
	}
	for _, p := range d.skillPaths(places) {
		if err := p.Confined(); err != nil {
			d.problems.Errorf(d.pos("skillPath"), "skillPath: %v", err)
		}
	}
}
