package agents

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// How much of a memory goes into the prompt.
const (
	memoryLines = 200
	memoryBytes = 64 << 10
)

// File returns where the memory lies: in the user's checkout or Pi folder.
func (m Memory) File(places settings.Places) settings.Path {
	if m.Scope == Project {
		return places.InProject(MemoryDir, m.Path, "MEMORY.md")
	}
	return places.InPi("agent-memory", m.Path, "MEMORY.md")
}

// Memories returns the memories that exist, the project's first.
func Memories(places settings.Places) ([]Memory, source.Problems) {
	var found []Memory
	w := newWalk()
	for _, scope := range []Scope{Project, User} {
		if scope == Project && places.Project == "" {
			continue
		}
		root := Memory{Scope: scope}.File(places).Join("..")
		w.visit(root, func(file settings.Path, _ bool) {
			if name, ok := strings.CutSuffix(strings.TrimPrefix(file.Abs, root.Abs+"/"), "/MEMORY.md"); ok {
				found = append(found, Memory{Scope: scope, Path: name})
			}
		})
	}
	return found, w.problems
}

func (p *Prompt) addMemory(places settings.Places, a *Agent, in PromptInput) (err error) {
	// The agent may come from another clone's run.json, unchecked.
	if !committable(a.Memory.Path) {
		return fmt.Errorf("the path %q leaves the agent-memory folder", a.Memory.Path)
	}
	var file, text string
	if a.Memory.Scope == Project {
		text = source.Decode([]byte(in.ProjectMemory))
		file, err = filepath.Rel(filepath.Clean(in.Cwd), a.MemoryFile())
	} else {
		file = a.Memory.File(places).Abs
		text, err = p.openUserMemory(places, a)
	}
	if err != nil {
		return err
	}
	head, cut := firstLines(strings.TrimSpace(text))
	if head != "" || a.CanWrite() {
		p.add(fill("memory.md", cmp.Or(head, "(empty)")))
	}
	if cut {
		p.add(fill("memory-rest.md", file))
	}
	if a.CanWrite() {
		p.add(fill("memory-write.md", file))
	}
	return nil
}

// openUserMemory reads the agent's own memory and lets its tools reach it.
func (p *Prompt) openUserMemory(places settings.Places, a *Agent) (string, error) {
	file, root := a.Memory.File(places), places.InPi("agent-memory").Abs
	for part := file; part.Abs != root; part = part.Join("..") {
		if disk.Exists(part.Abs) && !part.Inside(root) {
			return "", fmt.Errorf("%s is a link that leaves %s; replace it with a real file or folder", part, root)
		}
	}
	text, err := file.ReadOptional()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(file.Abs)
	if a.CanWrite() {
		p.Writable, p.Memory = append(p.Writable, dir), &SharedMemory{file: file, first: text, known: text}
		// The sandbox can only open a folder that exists.
		return text, os.MkdirAll(dir, 0o700)
	}
	if text != "" {
		p.Readable = append(p.Readable, dir)
	}
	return text, nil
}

func firstLines(text string) (head string, cut bool) {
	lines := strings.SplitAfterN(text, "\n", memoryLines+1)
	lines = lines[:min(len(lines), memoryLines)]
	size := min(len(strings.Join(lines, "")), memoryBytes)
	return strings.TrimSpace(strings.ToValidUTF8(text[:size], "")), size < len(text)
}
