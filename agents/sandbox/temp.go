package sandbox

import (
	"errors"
	"os"
	"runtime"

	"gitbaton/agents/sandbox/proctree"
	"gitbaton/gitops/disk"
)

// Temp is a step's temporary folder, which goes with it even after a crash.
type Temp struct {
	Dir     string
	remover *proctree.Tree
}

// NewTemp makes a temporary folder, and starts the process that removes it after a crash.
func NewTemp() (*Temp, error) {
	parent := os.TempDir()
	// A Unix socket's path has 104 bytes on macOS, where the usual folder takes half.
	const roomy = 30
	if runtime.GOOS == "darwin" && len(parent) > roomy {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, "baton-")
	if err != nil {
		return nil, err
	}
	remover, err := proctree.New(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &Temp{Dir: disk.Resolve(dir), remover: remover}, nil
}

// Remove deletes the folder.
func (t *Temp) Remove() error {
	defer t.remover.Close()
	return disk.RemoveAll(t.Dir)
}
