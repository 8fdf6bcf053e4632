package step

import (
	"context"
	"path"
	"slices"
	"sync"

	"gitbaton/chains/handwork"
	"gitbaton/chains/list"
	"gitbaton/gitops/disk"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// handwriting is what a step has written by hand, and not through the project's
// tools. Where that is in no commit, no check may pass thanks to it.
type handwriting struct {
	// mu is for tool calls that run side by side.
	mu           sync.Mutex
	files, named map[string]bool
	// writer is who the dependency store takes to be writing.
	writer deps.Writer
}

// running notes what a script that is about to run in the folder cwd writes by hand.
func (c *checkout) running(script, cwd string) error {
	if c.trusted {
		return c.note(handwork.Work{})
	}
	return c.note(handwork.Read(script, c.lease.Dir(), cwd))
}

// writing notes a file that a tool is about to write.
func (c *checkout) writing(name string) error {
	if err := c.lease.NoteWritten(name); err != nil {
		return err
	}
	return c.note(handwork.Work{Files: []string{name}})
}

func (c *checkout) note(work handwork.Work) error {
	h := &c.hand
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.files == nil {
		h.files, h.named = map[string]bool{}, map[string]bool{}
	}
	for _, name := range work.Files {
		h.files[name] = true
	}
	for _, name := range work.Named {
		h.named[name] = true
	}
	writer := deps.Writer{ByHand: work.Elsewhere || slices.ContainsFunc(work.Files, deps.MayHoldPackages)}
	for _, script := range work.Scripts {
		if h.files[script] || c.lease.Wrote(script) {
			writer.Script = script
		}
	}
	if writer == (deps.Writer{}) && h.writer == writer {
		return nil
	}
	h.writer = writer
	return c.layers.Begin(string(c.id), writer)
}

// wrote reports whether a file or an empty folder was made by hand.
func (h *handwriting) wrote(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for dir := range disk.Parents([]string{name}) {
		if h.files[dir] {
			return true
		}
	}
	return h.files[name] || h.named[name]
}

// namePatched adds to a capture the installed packages' files that the step has edited by hand.
func (c *checkout) namePatched(ctx context.Context, captured *worktree.Captured) error {
	patched, err := c.layers.Patched(ctx, string(c.id), c.lease.Index())
	if err != nil {
		return err
	}
	c.patched = nil
	for _, name := range patched {
		if path.IsAbs(name) { // the record holds no paths of this machine
			c.patched = append(c.patched, path.Join("…", path.Base(path.Dir(name)), path.Base(name)))
			continue
		}
		committed, err := c.run.Repo.Lookup(captured.Tree, name) // as after `git add -f`
		if err != nil {
			return err
		}
		if !committed.Exists() {
			c.patched = append(c.patched, name)
		}
	}
	const most = 50
	names := list.Distinct(slices.Concat(c.takenBack, c.patched))
	names = names[:min(len(names), most)]
	captured.Left = slices.DeleteFunc(captured.Left, func(left worktree.Left) bool { return slices.Contains(names, left.Path) })
	for _, name := range names {
		captured.Left = append(captured.Left, worktree.Left{Path: name, Why: "an edit to an installed package, which is taken back"})
	}
	return nil
}
