package agents

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

// definition is an agent with where each field came from and what is wrong with it.
type definition struct {
	Agent
	pkg      string
	disabled bool
	mayNest  bool // allowNestedSubagents
	// denials and allowOnly are read but not yet applied: the tools may come later in the file.
	denials   []denial
	allowOnly [][]string
	permitted []string              // the tools that its permission allows by name
	ownFields []source.Field        // its frontmatter, if the file is the user's
	origins   map[string]source.Pos // by field; a default has none
	problems  source.Problems
}

// parse reads an agent's file, or returns nil if the text is not one.
func parse(file File, text string, err error) *definition {
	var front *source.Front
	if err == nil {
		if front, err = source.ParseFront(file.Source, text); front == nil {
			if err = misplacedFront(file.Source, text); err == nil {
				return nil
			}
		}
	}
	d := &definition{origins: map[string]source.Pos{}, Agent: Agent{
		Name: file.Stem, Source: file.Source, Scope: file.Scope,
		Tools: defaultTools(), SystemPromptMode: Replace, DefaultContext: Fresh, CompletionGuard: true,
	}}
	d.problems.Add(source.Pos{File: file.Source}, err)
	if front == nil {
		return d
	}
	if file.Scope == User {
		d.ownFields = front.Fields
	}
	for _, f := range front.Fields {
		known, ok := fieldNamed()[source.FoldKey(f.Key)]
		if !ok {
			d.unknown(f)
		} else if first, twice := d.origins[known.name]; twice {
			d.problems.Errorf(f.Pos, "%s is already set on line %d; keep one of the two", known.name, first.Line)
		} else if !f.Empty() || known.name == "tools" || known.name == "allowedAgents" {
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
	d.override(s.Subagents.Overrides[d.Name])
	if model := s.Subagents.DefaultModel; d.Model == "" && model != "" && model != "inherit" {
		d.Model, d.origins["model"] = model, s.Subagents.DefaultModelPos
	}
	if d.mayNest && !d.Has("subagent") {
		d.Tools = append(d.Tools, "subagent")
	}
	d.restrict(s.Subagents.Overrides[d.Name])
	if len(d.Skills) > 0 && !d.Has("read") && d.userSets(s, "tools") && !d.userSets(s, "skills") {
		d.problems.Warnf(d.pos("skills"), "skills are left out: they need read, which your own files do not give %s", d.Name)
		d.Skills = nil
	}
	d.GrantSkillReading()
	d.check(s.Places)
	d.problems = d.problems.Sorted() // once each: a field that both fills and narrows is read twice
}

// override replaces a builtin's fields and fills those that a file leaves
// unset. The last of each is the project's, which wins.
func (d *definition) override(overrides []source.Field) {
	done := map[string]bool{}
	for _, f := range slices.Backward(overrides) {
		known, ok := fieldNamed()[source.FoldKey(f.Key)]
		_, taken := d.origins[known.name]
		switch {
		case ok && known.override == fixed, ok && known.override == narrows && readLimit(known, f).grants():
			d.problems.Warnf(f.Pos, "%s cannot be overridden; set it in an agent's file", known.name)
		case !ok, known.override == narrows: // left to restrict
		case d.Private() && known.override&narrows != 0 && !d.cannotDisable(known):
			d.problems.Warnf(f.Pos, "%s can only take away from what %s has", known.name, d.Name)
		case d.Private() && !slices.Contains([]string{"model", "fallbackModels", "thinking"}, known.name):
			d.problems.Warnf(f.Pos, "%s is ignored: only the model, fallbackModels and thinking of %s can be overridden", known.name, d.Name)
		case known.name == "disabled" && d.disabled && d.setByUser("disabled") && !filepath.IsAbs(f.File):
			// a project cannot enable what the user's own file disables
		case known.name == "model" && taken && !done[known.name] && f.Value.Value != d.Model:
			d.problems.Warnf(f.Pos, "model is ignored, since %s sets its own; change it there, or bound it with modelScope", d.Source)
		case !done[known.name] && (!taken || known.name == "disabled"):
			done[known.name] = true
			d.set(known, f)
		}
	}
}

func (d *definition) check(places settings.Places) {
	if controls().MatchString(d.Name) {
		d.problems.Errorf(d.pos("name"), "the name %q holds control characters; set another with \"name:\"", d.Name)
	}
	if d.Memory != nil {
		if d.Memory.Path = cmp.Or(d.Memory.Path, d.Name); !committable(d.Memory.Path) {
			d.problems.Errorf(d.pos("memory"), "memory.path %q leaves the agent-memory folder; give a plain name such as notes", d.Memory.Path)
		}
		d.Memory.Path = path.Clean(d.Memory.Path)
	}
	if d.Runtime != "" && d.Runtime != "pi" && d.NeedsPi() {
		d.problems.Errorf(d.pos("runtime"), `extensions run only in Pi; remove them or "runtime: %s"`, d.Runtime)
	}
	d.confine("skillPath", d.skillPaths(places))
	d.confine("extensions", d.paths(places, places.Project, d.Extensions))
	d.confine("subagentOnlyExtensions", d.paths(places, places.Project, d.SubagentOnlyExtensions))
}

func (d *definition) confine(field string, paths []settings.Path) {
	for _, p := range paths {
		if err := p.Confined(); err != nil {
			d.problems.Errorf(d.pos(field), "%s: %v", field, err)
		}
	}
}
