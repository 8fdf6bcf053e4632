package agents

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/agents/settings"
)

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
	lock := flock.New(filepath.Dir(m.file.Abs), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", m.file, err)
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
