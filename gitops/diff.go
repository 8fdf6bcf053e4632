package gitops

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
)

// diffArgs compare two trees the same way whatever the user has configured.
func diffArgs(from, to Hash, options ...string) []string {
	args := append([]string{"diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"}, options...)
	return append(args, from.String(), to.String())
}

// Patch writes the unified diff between two trees.
func (r *Repo) Patch(ctx context.Context, w io.Writer, from, to Hash) error {
	return r.run(ctx, call{args: diffArgs(from, to, "-p"), stdout: w})
}

// FunctionPatch is Patch with the whole function around each change.
func (r *Repo) FunctionPatch(ctx context.Context, w io.Writer, from, to Hash) error {
	return r.run(ctx, call{args: diffArgs(from, to, "-p", "--function-context"), stdout: w, env: r.withoutIndex()})
}

// FileStat is how much one file changed.
type FileStat struct {
	Path    string `json:"path"`
	OldPath string `json:"oldPath,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// DiffStat counts the lines that differ between two trees.
func (r *Repo) DiffStat(ctx context.Context, from, to Hash) ([]FileStat, error) {
	if from == to {
		return nil, nil
	}
	out, err := r.git(ctx, call{args: diffArgs(from, to, "--numstat", "-z")})
	if err != nil {
		return nil, err
	}
	var stats []FileStat
	for fields := splitZ(out); len(fields) > 0; fields = fields[1:] {
		parts := strings.SplitN(fields[0], "\t", 3)
		stat := FileStat{Path: parts[2], Binary: parts[0] == "-"}
		stat.Added, _ = strconv.Atoi(parts[0])
		stat.Removed, _ = strconv.Atoi(parts[1])
		if stat.Path == "" { // a rename: its two paths follow
			stat.OldPath, stat.Path, fields = fields[1], fields[2], fields[2:]
		}
		stats = append(stats, stat)
	}
	return stats, nil
}

// BinaryPatch is Patch with the content of binary files, as `git apply` needs it.
func (r *Repo) BinaryPatch(ctx context.Context, w io.Writer, from, to Hash) error {
	return r.run(ctx, call{args: diffArgs(from, to, "--binary"), stdout: w})
}

// BlobPatch returns the unified diff between two blobs, with its header.
func (r *Repo) BlobPatch(ctx context.Context, from, to Hash) (string, error) {
	out, err := r.git(ctx, call{args: []string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--text", from.String(), to.String()}})
	return string(out), err
}

func (r *Repo) newPatcher() *batch {
	args := []string{"diff-tree", "--stdin", "-r", "-M", "-p", "--text", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
	return &batch{checkout: &r.Checkout, call: call{args: args, env: r.withoutIndex()}}
}

// withoutIndex is the environment for a diff of two trees that only a model reads. Git would
// load the whole index first, only to look there for files of attributes that the checkout lacks.
func (r *Repo) withoutIndex() []string {
	return []string{"GIT_INDEX_FILE=" + filepath.Join(r.GitDir, "baton-no-index")}
}

// PrepareTextPatch starts the git of [Repo.TextPatch], so that the first patch need not wait for it.
func (r *Repo) PrepareTextPatch() { r.patcher.prepare() }

// TextPatch returns the unified diff between two trees. It takes every file as
// text, whatever its attributes say. One git makes all such patches.
func (r *Repo) TextPatch(ctx context.Context, from, to Hash) (string, error) {
	// Git echoes a line that names no object, and no line of a patch starts like this one.
	const end = "# end\n"
	var patch strings.Builder
	err := r.patcher.ask(func(b *batch) error {
		process := b.cmd.Process
		defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
		patch.Reset()
		trees := from.String() + " " + to.String()
		if heading, err := b.request(trees + "\n" + end); err != nil || heading != trees {
			return cmp.Or(err, fmt.Errorf("cannot compare the trees %s", trees))
		}
		for {
			line, err := b.out.ReadString('\n')
			if err != nil || line == end {
				return err
			}
			patch.WriteString(line)
		}
	})
	return patch.String(), cmp.Or(context.Cause(ctx), err)
}
