package gitops

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// ListTree returns the files, links and submodules of a tree that lies at the
// folder dir, sorted by path. It refuses a name that git would not check out.
func (r *Repo) ListTree(ctx context.Context, tree Hash, dir string) ([]IndexEntry, error) {
	var out strings.Builder
	if err := r.run(ctx, call{args: []string{"ls-tree", "-r", "-z", tree.String()}, stdout: &out}); err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(dir+"/", "./")
	entries := make([]IndexEntry, 0, strings.Count(out.String(), "\x00"))
	for line := range strings.SplitSeq(out.String(), "\x00") {
		if line == "" {
			break
		}
		// "<mode> <type> <hash>\t<path>"
		facts, name, _ := strings.Cut(line, "\t")
		digits, _, _ := strings.Cut(facts, " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if err != nil || name != path.Clean(name) || !filepath.IsLocal(name) || !Trackable(name) {
			return nil, fmt.Errorf("the tree %s holds %q, which cannot be checked out", tree, line)
		}
		entry := Entry{Mode: Mode(mode), Hash: ParseHash(facts[strings.LastIndexByte(facts, ' ')+1:])}
		entries = append(entries, IndexEntry{entry, prefix + name})
	}
	return entries, nil
}

// IsPartial reports whether the repository fetches objects that it lacks.
func (r *Repo) IsPartial() bool {
	config, _ := r.config() // a caller's next command reports the failure
	for key := range config {
		if _, variable := subsection(key, "remote"); variable == "promisor" || key == "extensions.partialclone" {
			return true
		}
	}
	return false
}

// WritesLinks reports whether a link is checked out as one, and not as a file that holds its target.
func (r *Repo) WritesLinks() bool {
	config, _ := r.config() // as above
	_, set := config["core.symlinks"]
	on, _ := r.ConfigBool("core.symlinks")
	return on || !set
}
