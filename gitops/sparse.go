package gitops

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Sparse is a sparse checkout's set of paths. The zero value is a full checkout.
type Sparse struct {
	Patterns string
	Cone     bool
}

// On reports whether the checkout is sparse.
func (s Sparse) On() bool { return s.Patterns != "" }

func (c *Checkout) sparseFile() string { return filepath.Join(c.GitDir, "info", "sparse-checkout") }

// Sparse returns the sparse set of the user's checkout.
func (r *Repo) Sparse() (Sparse, error) {
	patterns, err := os.ReadFile(r.sparseFile())
	if errors.Is(err, os.ErrNotExist) {
		return Sparse{}, nil
	}
	if err != nil {
		return Sparse{}, fmt.Errorf("read the sparse set: %w", err)
	}
	if on, err := r.ConfigBool("core.sparsecheckout"); !on {
		return Sparse{}, err
	}
	cone, err := r.ConfigBool("core.sparsecheckoutcone")
	return Sparse{Patterns: string(patterns) + "\n", Cone: cone}, err
}

// SetSparse gives a linked worktree that sparse set, with whole folders added.
// Files follow at the next [Index.Reset].
func (c *Checkout) SetSparse(sparse Sparse, folders []string) error {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	patterns := sparse.Patterns
	for _, dir := range folders {
		patterns += "/" + escape.Replace(dir) + "/"
		// Outside cone mode an earlier pattern for files outranks one for their folder.
		if !sparse.Cone {
			patterns += "**"
		}
		patterns += "\n"
	}
	if err := os.MkdirAll(filepath.Dir(c.sparseFile()), 0o777); err != nil {
		return err
	}
	return ensureFile(c.sparseFile(), patterns)
}
