package models

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Program is a coding agent of the user's that asks its maker's models on a
// login of its own. It is named like a provider, and has a runtime of its own.
type Program struct {
	// Runtime is its command, and its name in an agent's file.
	Runtime string
	// Provider is its part of a model's name, and Title its name for people.
	Provider, Title string
	// Path is empty if it is not installed.
	Path string

	maker, npm string
	api        API
	// listed has the default first. Any id with the prefix is its maker's too.
	listed []string
	prefix string
	window int
}

// The programs, under the names of their runtimes.
const (
	ClaudeCode = "claude"
	Codex      = "codex"
)

// OwnDefault is the id that leaves the choice of a model to its program.
const OwnDefault = "default"

func knownPrograms() []Program {
	return []Program{
		{Runtime: ClaudeCode, Provider: "claude-code", Title: "Claude Code", maker: "anthropic", npm: "@anthropic-ai/claude-code",
			api: AnthropicMessages, listed: []string{"sonnet", "opus", "haiku", "fable"}, prefix: "claude-", window: 200_000},
		{Runtime: Codex, Provider: "codex", Title: "Codex", maker: "openai", npm: "@openai/codex",
			api: OpenAIResponses, listed: []string{OwnDefault}, prefix: "gpt-", window: 272_000},
	}
}

// FindPrograms returns the path of each program that is on PATH, by its runtime,
// unless BATON_PROGRAMS is set and does not list it. It starts none.
func FindPrograms() map[string]string {
	paths := map[string]string{}
	allowed := strings.Fields(strings.ReplaceAll(os.Getenv("BATON_PROGRAMS"), ",", " "))
	for _, p := range knownPrograms() {
		path, err := exec.LookPath(p.Runtime)
		if err == nil && filepath.IsAbs(path) && (len(allowed) == 0 || slices.Contains(allowed, p.Runtime)) {
			paths[p.Runtime] = path
		}
	}
	return paths
}

// Programs lists the programs, installed or not, in order of preference. A
// provider of the same name in models.json takes a program's place.
func (r *Registry) Programs() (programs []Program) {
	for _, p := range knownPrograms() {
		if r.provider(p.Provider) == nil {
			p.Path = r.config.Programs[p.Runtime]
			programs = append(programs, p)
		}
	}
	return programs
}

// Program returns the program that a runtime's name stands for, if there is one.
func (r *Registry) Program(runtime string) (Program, bool) {
	return r.findProgram(func(p Program) bool { return p.Runtime == runtime })
}

func (r *Registry) findProgram(fits func(Program) bool) (Program, bool) {
	programs := r.Programs()
	if i := slices.IndexFunc(programs, fits); i >= 0 {
		return programs[i], true
	}
	return Program{}, false
}

// Own returns the name under which the program serves a model: its default for
// no name, and its own for one of its maker's. It fails for another maker's.
func (p Program) Own(name string) (string, error) {
	prefix, id, qualified := strings.Cut(name, "/")
	switch {
	case name == "" || name == "inherit" || name == "default":
		return p.Provider + "/" + p.listed[0], nil
	case name[0] == ':': // a thinking level alone
		return p.Provider + "/" + p.listed[0] + name, nil
	case !qualified && p.knows(name):
		return p.Provider + "/" + name, nil
	case qualified && (strings.EqualFold(prefix, p.Provider) || strings.EqualFold(prefix, p.maker)):
		return p.Provider + "/" + id, nil
	}
	return "", fmt.Errorf("%s cannot serve %s; name a model as %s/%s, or choose another runtime", p.Title, name, p.Provider, p.listed[0])
}

func (p Program) knows(id string) bool {
	family, _, _ := strings.Cut(strings.ReplaceAll(id, "[", ":"), ":")
	return slices.Contains(p.listed, familyName(family)) && family != OwnDefault || strings.HasPrefix(id, p.prefix)
}

func (p Program) model(id string) Model {
	m := Model{Provider: p.Provider, ID: id, API: p.api, ContextWindow: p.window, Reasoning: true, Program: p.Runtime}
	if strings.HasSuffix(id, "[1m]") { // Claude Code's mark for a million tokens of context
		m.ContextWindow = 1_000_000
	}
	return m
}

func (p Program) choose(id string, thinking Thinking) (Choice, error) {
	if p.Path == "" {
		return Choice{}, fmt.Errorf("model %s/%s: %s is not on PATH, or BATON_PROGRAMS leaves it out; "+
			"install it with `npm install -g %s`, and log in to it", p.Provider, id, p.Runtime, p.npm)
	}
	return Choice{p.model(cmp.Or(id, p.listed[0])), thinking}, nil
}

// namedProgram returns the program that a model's name asks for, and the id.
func (r *Registry) namedProgram(name string) (p Program, id string, ok bool) {
	if name == "" || name == "inherit" {
		name, _ = r.cutLevel(r.config.DefaultModel, "")
		if !strings.Contains(name, "/") && r.config.DefaultProvider != "" {
			name = r.config.DefaultProvider + "/" + name
		}
	}
	prefix, id, _ := strings.Cut(name, "/")
	p, ok = r.findProgram(func(p Program) bool { return strings.EqualFold(p.Provider, prefix) })
	return p, id, ok
}

// standIn returns the installed program that serves a user with no provider set
// up: for the default model, or for a bare id of its maker's such as "sonnet".
func (r *Registry) standIn(name string) (p Program, id string, ok bool) {
	if _, _, err := r.findDefault(""); !errors.Is(err, errNothingSetUp) {
		return p, "", false
	}
	p, ok = r.findProgram(func(p Program) bool { return p.Path != "" && (name == "" || p.knows(name)) })
	return p, name, ok
}

// suggestProgram returns the end of a message that offers an installed program for a model of its maker's.
func (r *Registry) suggestProgram(name string) string {
	for _, p := range r.Programs() {
		if own, err := p.Own(name); err == nil && p.Path != "" {
			return fmt.Sprintf("; or name %s, to use your %s", own, p.Title)
		}
	}
	return ""
}

func (r *Registry) programModels() (all []Model) {
	for _, p := range r.Programs() {
		for _, id := range p.listed {
			if p.Path != "" {
				all = append(all, p.model(id))
			}
		}
	}
	return all
}

// Billed returns a usage with its cost at the prices of the program's maker, for
// a program that runs on a key. The cost stays unknown for a model with no price.
func (r *Registry) Billed(p Program, id string, usage Usage) Usage {
	usage.Unpriced = true
	if e, err := r.provider(p.maker).endpoint(id); err == nil && e.entry.Cost != nil {
		usage.Cost, usage.Unpriced = costOf(usage, e.entry.Cost), false
	}
	return usage
}
