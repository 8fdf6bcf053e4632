package agents

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Around calls run, which runs a shell script. If the script names the memory, no
// other step writes there meanwhile, and the entries of theirs that it overwrote
// are put back. A nil memory only calls run.
func (m *SharedMemory) Around(ctx context.Context, script string, run func()) error {
	if m == nil || !strings.Contains(script, "agent-memory") && !strings.Contains(script, "MEMORY") {
		run()
		return nil
	}
	lock, err := m.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	// The script may put a link in the file's place, which must not lead out of the folder.
	dir, err := os.OpenRoot(filepath.Dir(m.file.Abs))
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(m.file.Abs)
	before, err := dir.ReadFile(name)
	run()
	after, errAfter := dir.ReadFile(name)
	unreadable := func(err error) bool { return err != nil && !errors.Is(err, fs.ErrNotExist) }
	if unreadable(err) || unreadable(errAfter) || string(after) == string(before) {
		return nil
	}
	merged := MergeMemory(m.known, string(before), string(after))
	m.known = MergeMemory(string(before), m.known, string(after))
	if merged == string(after) {
		return nil
	}
	if err := dir.WriteFile(name, []byte(merged), 0o600); err != nil {
		return fmt.Errorf("keep the entries that others added to %s: %w", m.file, err)
	}
	return nil
}
