package agents

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"text/template"

	"gitbaton/agents/settings"
)

//go:embed prompts
var promptFiles embed.FS

var fill = Texts(promptFiles)

// PromptInput is what a system prompt needs to know of the step.
type PromptInput struct {
	Cwd           string // the step's folder, relative to the repository's root
	ProjectMemory string // the agent's MemoryFile as the step's commit has it
}

// Prompt is a system prompt and the access that it promises.
type Prompt struct {
	System             string
	Readable, Writable []string // absolute, outside the worktree
	Warnings           []string
	// Memory is set if the agent may write to a memory of user scope.
	Memory *SharedMemory
}

// Prompt assembles an agent's system prompt. What changes least comes first,
// so that providers can cache it.
func (s *Set) Prompt(a *Agent, in PromptInput) (Prompt, error) {
	var p Prompt
	for _, folder := range s.unsearched {
		p.warn(folder)
	}
	if a.SystemPromptMode == Append || a.SystemPrompt == "" {
		p.add(fill("general.md", nil))
	}
	p.add(a.SystemPrompt)
	if !a.Has("subagent") {
		p.add(fill("not-orchestrator.md", nil))
	}
	if a.InheritProjectContext {
		p.addContext(s.settings.Places, in.Cwd, !a.NoGlobalContext)
	}
	p.addSkills(s.settings, a)
	if a.Memory != nil {
		if err := p.addMemory(s.settings.Places, a, in); err != nil {
			return Prompt{}, fmt.Errorf("the memory of %s: %w", a.Name, err)
		}
	}
	return p, nil
}

func (p *Prompt) add(section string) {
	if p.System != "" && section != "" {
		p.System += "\n\n"
	}
	p.System += section
}

func (p *Prompt) warn(err error) { p.Warnings = append(p.Warnings, err.Error()) }

// addContext adds the user's instructions if global is set, then the project's from its root down to cwd.
func (p *Prompt) addContext(places settings.Places, cwd string, global bool) {
	var folders []settings.Path
	if global {
		folders = append(folders, places.InPi())
	}
	if places.Project != "" {
		folders = append(folders, places.InProject())
		for name := range strings.SplitSeq(filepath.Clean(cwd), "/") {
			if name != "." {
				folders = append(folders, folders[len(folders)-1].Join(name))
			}
		}
	}
	for _, folder := range folders {
		file := folder.Join("AGENTS.md")
		text, err := file.Read()
		if errors.Is(err, fs.ErrNotExist) {
			file = folder.Join("CLAUDE.md")
			text, err = file.Read()
		}
		if err == nil && !holdsInstructions(file) {
			p.warn(fmt.Errorf("%s was left out: it links to a file that is not Markdown, text or rules", file))
		} else if text = strings.TrimSpace(text); text != "" {
			p.add(fill("context.md", struct{ File, Text string }{file.String(), text}))
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.warn(err)
		}
	}
}

// holdsInstructions is false for a project's link to a file such as .env: the
// checkout holds ignored files that no agent may be given.
func holdsInstructions(file settings.Path) bool {
	target, _ := filepath.EvalSymlinks(file.Abs)
	return file.Project == "" || slices.ContainsFunc([]string{".md", ".mdc", ".txt", "rules"}, func(suffix string) bool {
		return strings.HasSuffix(strings.ToLower(target), suffix)
	})
}

// Texts returns a function that fills in the template prompts/NAME of files:
// something that git-baton itself says to models. They are parsed on first use.
func Texts(files fs.FS) func(name string, data any) string {
	templates := sync.OnceValue(func() *template.Template {
		return template.Must(template.ParseFS(files, "prompts/*"))
	})
	return func(name string, data any) string {
		var b strings.Builder
		if err := templates().ExecuteTemplate(&b, name, data); err != nil {
			panic(err) // the templates are ours, so this is a bug that any run shows
		}
		return strings.TrimSpace(b.String())
	}
}
