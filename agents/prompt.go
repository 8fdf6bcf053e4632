package agents

import (
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

//go:embed prompts
var promptFiles embed.FS

var fill = Texts(promptFiles)

// PromptInput is what a system prompt needs to know of the step.
type PromptInput struct {
	Cwd           string // the step's folder, relative to the repository's root
	ProjectMemory string // the agent's MemoryFile as the step's commit has it
	// Facts is what holds for all steps of the run.
	Facts string
	// Tracked, if set, tells whether git tracks a file, so that instructions may import it.
	Tracked func(name string) bool
}

// Prompt is a system prompt and the access that it promises.
type Prompt struct {
	System             string
	Readable, Writable []string // absolute, outside the worktree
	Warnings           []string
	// Memory is set if the agent may write to a memory of user scope.
	Memory *SharedMemory
	// Instructions has those of the folders that System lacks. It is nil if the agent takes none.
	Instructions *Instructions
}

// Prompt assembles an agent's system prompt. What changes least comes first,
// so that providers can cache it: all but the memory is the same in each of the agent's steps.
func (s *Set) Prompt(a *Agent, in PromptInput) (Prompt, error) {
	var p Prompt
	for _, folder := range s.unsearched {
		p.warn(folder)
	}
	if a.SystemPromptMode == Append || a.SystemPrompt == "" {
		p.add(fill("general.md", a.Edits()))
	}
	p.add(a.SystemPrompt)
	// A change to the files that other programs keep is no change to the review policy.
	fromOthers := !s.settings.Review && !a.Private()
	if fromOthers {
		p.addRefinement(s.settings.Places, a.Name)
	}
	// Other people's prompts may speak of delegating. Our agents' own say what each is to do.
	if a.Scope != Builtin && !a.Has("subagent") && a.runsPrograms() {
		p.add(fill("not-orchestrator.md", nil))
	}
	if !a.Edits() && len(a.Tools) > 0 && (a.ReadOnly || a.Scope == Builtin && a.Output == "" && !a.Private()) {
		p.add(fill("read-only.md", nil))
	}
	if a.InheritProjectContext {
		p.addInstructions(s.settings.Places, in, !a.NoGlobalContext)
	}
	p.addSkills(s.settings, a)
	p.add(in.Facts)
	if d := s.byName[a.Name]; fromOthers && d != nil && d.Source == a.Source && filepath.IsAbs(d.earlierMemory.Abs) {
		p.addEarlierMemory(d.earlierMemory)
	}
	if a.Memory != nil {
		if err := p.addMemory(s.settings.Places, a, in); err != nil {
			return Prompt{}, fmt.Errorf("the memory of %s: %w", a.Name, err)
		}
	}
	return p, nil
}

// runsPrograms tells whether the agent has tools by which it might start others
// unasked: a shell, or those of an extension or an MCP server.
func (a *Agent) runsPrograms() bool {
	isServer := func(tool string) bool { return strings.HasPrefix(tool, "mcp:") }
	return a.Has("bash") || len(a.AllExtensions()) > 0 || slices.ContainsFunc(a.Tools, isServer)
}

var refinement = source.Pattern("(?s)\n```pi-subagents-refinement-current\n(.*?)\n```")

// addRefinement adds the guidance that pi-subagents' "refine" has written for an agent.
func (p *Prompt) addRefinement(places settings.Places, agent string) {
	for _, root := range places.Roots() {
		text := p.readUnlinked(root.Join(".pi", "subagents", "refinements", filepath.Base(agent)+".md"))
		if m := refinement().FindStringSubmatch(text); m != nil && strings.TrimSpace(m[1]) != "" {
			p.add(fill("refinement.md", m[1]))
			return
		}
	}
}

// readUnlinked returns the text of a file that may be missing. A project's may
// not be a link, which could lead to an ignored file such as .env.
func (p *Prompt) readUnlinked(file settings.Path) string {
	if resolved, err := filepath.EvalSymlinks(file.Abs); err == nil && file.Project != "" {
		if root, _ := filepath.EvalSymlinks(file.Project); resolved != filepath.Join(root, file.String()) {
			p.warn(fmt.Errorf("%s is left out, since it is reached through a link", file))
			return ""
		}
	}
	text, err := file.ReadOptional()
	if err != nil {
		p.warn(err)
	}
	return text
}

func (p *Prompt) add(section string) {
	if p.System != "" && section != "" {
		p.System += "\n\n"
	}
	p.System += section
}

func (p *Prompt) warn(err error) { p.Warnings = append(p.Warnings, err.Error()) }

// Texts returns a function that fills in the template prompts/NAME of files:
// something that git-baton itself says to models. They are parsed on first use.
func Texts(files fs.FS) func(name string, data any) string {
	var parsed sync.Map // by name
	return func(name string, data any) string {
		text, found := parsed.Load(name)
		if !found {
			text = template.Must(template.ParseFS(files, "prompts/"+name))
			parsed.Store(name, text)
		}
		var b strings.Builder
		if err := text.(*template.Template).Execute(&b, data); err != nil {
			panic(err) // the templates are ours, so this is a bug that any run shows
		}
		return strings.TrimSpace(b.String())
	}
}
