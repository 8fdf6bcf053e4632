// Package agents is an agent as data: where definitions are found, what their
// fields and overrides mean, and the system prompt that they come to.
package agents

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/settings"
)

// Scope is where a definition comes from.
type Scope string

// The scopes, highest priority first.
const (
	Project Scope = "project"
	User    Scope = "user"
	Package Scope = "package"
	Builtin Scope = "builtin"
)

// Context is what an agent sees besides its task and handoffs.
type Context string

// Fresh sees nothing more; Fork also sees its parent's conversation.
const (
	Fresh Context = "fresh"
	Fork  Context = "fork"
)

// PromptMode is how an agent's text becomes its system prompt.
type PromptMode string

// Replace uses the text alone; Append puts it after a general coding prompt.
const (
	Replace PromptMode = "replace"
	Append  PromptMode = "append"
)

// Agent is a definition with its overrides and defaults applied. Its JSON
// uses the names of the frontmatter.
type Agent struct {
	Name                   string          `json:"name"` // with its package: "package.name"
	Description            string          `json:"description"`
	Tools                  []string        `json:"tools"`
	ExcludeTools           []string        `json:"excludeTools,omitempty"`   // patterns; Tools is already without them
	ExtensionTools         bool            `json:"extensionTools,omitempty"` // Tools is the default set, less ExcludeTools
	AllowedAgents          *[]string       `json:"allowedAgents,omitempty"`  // those that it may start; nil is all
	Model                  string          `json:"model,omitempty"`
	DefaultProvider        string          `json:"defaultProvider,omitempty"` // preferred for a model that names none
	FallbackModels         []string        `json:"fallbackModels,omitempty"`
	Thinking               string          `json:"thinking,omitempty"`
	SystemPromptMode       PromptMode      `json:"systemPromptMode"`
	InheritProjectContext  bool            `json:"inheritProjectContext"`
	NoGlobalContext        bool            `json:"noGlobalContext,omitempty"` // the user's own AGENTS.md is left out
	InheritSkills          bool            `json:"inheritSkills"`
	Skills                 []string        `json:"skills,omitempty"`
	SkillPath              []string        `json:"skillPath,omitempty"` // relative to Source
	DefaultContext         Context         `json:"defaultContext"`
	Output                 string          `json:"output,omitempty"`
	OutputMode             string          `json:"outputMode,omitempty"` // "file-only", or "" for inline
	OutputSchema           json.RawMessage `json:"outputSchema,omitempty"`
	DefaultReads           []string        `json:"defaultReads,omitempty"`
	DefaultProgress        bool            `json:"defaultProgress"`
	CompletionGuard        bool            `json:"completionGuard"`
	ReadOnly               bool            `json:"readOnly,omitempty"` // its role is to look, whatever its tools could do
	Extensions             []string        `json:"extensions,omitempty"`
	SubagentOnlyExtensions []string        `json:"subagentOnlyExtensions,omitempty"`
	Memory                 *Memory         `json:"memory,omitempty"`
	MaxSubagentDepth       *int            `json:"maxSubagentDepth,omitempty"`
	TimeoutMs              int             `json:"timeoutMs,omitempty"`
	ToolTimeoutMs          int             `json:"toolTimeoutMs,omitempty"`
	TurnBudget             *TurnBudget     `json:"turnBudget,omitempty"`
	ToolBudget             *ToolBudget     `json:"toolBudget,omitempty"`
	Runtime                string          `json:"runtime,omitempty"` // "native", "pi", "claude", "codex", or "" for automatic
	SystemPrompt           string          `json:"systemPrompt"`
	Source                 string          `json:"source"` // its file, relative if in the project, or "builtin"
	Scope                  Scope           `json:"scope"`
	ForClaude              bool            `json:"forClaude,omitempty"` // its file is in one of Claude Code's folders

	// OwnExtensions are those that the user's files name and supply. No record can claim that.
	OwnExtensions []string `json:"-"`
}

// Memory names an agent's MEMORY.md.
type Memory struct {
	Scope Scope  `json:"scope"` // Project or User
	Path  string `json:"path"`
}

// MemoryDir holds project memory, relative to the repository's root.
const MemoryDir = ".pi/agent-memory"

// Has tells whether the agent may call a tool.
func (a *Agent) Has(tool string) bool { return slices.Contains(a.Tools, tool) }

// CanWrite tells whether the agent can change files.
func (a *Agent) CanWrite() bool { return a.Has("edit") || a.Has("write") || a.Has("bash") }

// Edits tells whether the agent may be told to change files.
func (a *Agent) Edits() bool { return a.CanWrite() && !a.ReadOnly }

// Guarded tells whether the agent must change something or say why not.
func (a *Agent) Guarded() bool {
	return a.CompletionGuard && a.Edits() && a.Output == "" && !strings.Contains(strings.ToLower(a.Name), "review")
}

// AllExtensions returns the extensions that Pi loads for the agent.
func (a *Agent) AllExtensions() []string {
	return slices.Concat(a.Extensions, a.SubagentOnlyExtensions)
}

// NeedsPi tells whether the definition asks for what only Pi can do.
func (a *Agent) NeedsPi() bool {
	return a.Runtime == "pi" || len(a.AllExtensions()) > 0
}

// Private tells whether the agent is one that git-baton itself runs.
func (a *Agent) Private() bool { return a.Scope == Builtin && PrivateName(a.Name) }

// PrivateName tells whether a name is of the kind that git-baton's own agents have.
func PrivateName(name string) bool { return strings.HasPrefix(name, privatePrefix) }

// Hash identifies what the agent is, wherever its file lies.
func (a *Agent) Hash() string {
	content := *a
	content.Source, content.Scope = "", ""
	text, _ := json.Marshal(content) // plain data cannot fail
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// MemoryFile returns the agent's project memory, relative to the repository's
// root, or "" if it has none there.
func (a *Agent) MemoryFile() string {
	if a.Memory == nil || a.Memory.Scope != Project {
		return ""
	}
	return path.Join(MemoryDir, a.Memory.Path, "MEMORY.md")
}

// file returns where the definition lies, confined if it is the project's.
func (a *Agent) file(places settings.Places) settings.Path {
	if filepath.IsAbs(a.Source) {
		return settings.Path{Abs: a.Source}
	}
	return places.InProject(a.Source)
}

// paths resolves, from dir, what the definition names. A project's are confined to it.
func (a *Agent) paths(places settings.Places, dir string, names []string) []settings.Path {
	paths := make([]settings.Path, len(names))
	for i, name := range names {
		paths[i] = settings.Path{Abs: places.Resolve(dir, name), Project: a.file(places).Project}
	}
	return paths
}

// MayStart tells whether the agent's allowedAgents has the name, if it has that list.
func (a *Agent) MayStart(name string) bool {
	return a.AllowedAgents == nil || slices.Contains(*a.AllowedAgents, name)
}
