package agents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// How much of a memory goes into the prompt.
const (
	memoryLines = 200
	memoryBytes = 64 << 10
)

// localScope is Claude Code's scope for a memory of one project that is not committed.
const localScope Scope = "local"

// placeMemory keeps the memory where runs can merge it, and notes where the
// program that the agent was written for keeps it.
func (d *definition) placeMemory(places settings.Places) {
	m := d.Memory
	name, root := path.Clean(m.Path), places.RootOf(d.Source)
	m.Path = name
	switch {
	case m.Scope == localScope:
		// The user's folder is never committed, and the hash keeps projects apart.
		m.Scope, m.Path = User, fmt.Sprintf("local/%.6x/%s", sha256.Sum256([]byte(root.Abs)), name)
		d.earlierMemory = root.Join(".claude", "agent-memory-local", name)
	case m.Scope == User && d.ForClaude && d.Scope == User:
		d.earlierMemory = settings.Path{Abs: places.Claude}.Join("agent-memory", name)
	case m.Scope == Project && d.ForClaude:
		d.earlierMemory = root.Join(".claude", "agent-memory", name)
	case m.Scope == Project && root.Abs != places.Project:
		d.earlierMemory = root.Join(MemoryDir, name)
	}
	if m.Scope == Project && root.Abs != places.Project {
		m.Path = path.Join(root.String(), name)
	}
}

// addEarlierMemory shows what another program has kept for the agent. It is never written.
func (p *Prompt) addEarlierMemory(dir settings.Path) {
	head, _ := firstLines(strings.TrimSpace(p.readUnlinked(dir.Join("MEMORY.md"))))
	if head != "" {
		p.add(fill("memory.md", head))
	}
}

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

// SharedMemory is one step's view of a user-scope MEMORY.md. Unlike project
// memory it is one file for all steps and runs, so writes are merged as they come.
type SharedMemory struct {
	file settings.Path
	// first is the file as it was when the step began.
	first string
	// known is the file as the agent believes it to be.
	known string
}

// Is reports whether the file at path is this memory. A nil one is no file.
func (m *SharedMemory) Is(path string) bool {
	if m == nil {
		return false
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(m.file.Abs))
	return err == nil && path == filepath.Join(dir, filepath.Base(m.file.Abs))
}

// Changed reports whether the file differs from what the step began with. A nil
// one never does.
func (m *SharedMemory) Changed() (bool, error) {
	if m == nil {
		return false, nil
	}
	now, err := m.file.ReadOptional()
	return now != m.first, err
}

// Change stores what content returns while no other step can write. A rewrite,
// which does not start from the file as an edit does, keeps what others added.
func (m *SharedMemory) Change(ctx context.Context, rewrite bool, content func() (string, error), store func(string) error) error {
	lock, err := m.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	now, err := m.file.ReadOptional()
	if err != nil {
		return err
	}
	text, err := content()
	if err != nil {
		return err
	}
	if rewrite {
		text, m.known = MergeMemory(m.known, now, text), text
	} else {
		m.known = MergeMemory(now, m.known, text)
	}
	return store(text)
}

func (m *SharedMemory) lock(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(filepath.Dir(m.file.Abs), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", m.file, err)
	}
	return lock, nil
}
