package step

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"gitbaton/agents/models"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// wholeWorktree is what a commit says was left out if its worktree was deleted.
const wholeWorktree = "."

// checkout is the files of a step's worktree, and the way from them to a commit.
type checkout struct {
	run    *trail.Run
	id     chains.StepID
	models *models.Registry
	layers *deps.Store
	lease  *worktree.Lease
	// given is the tree that the step's change is measured from, and start the
	// one that the worktree was leased with.
	given, start gitops.Hash
	// handoff names the step's output file, and handoffAtStart is that file as it was checked out.
	handoff        string
	handoffAtStart fs.FileInfo
	handoffOnce    sync.Once

	// tools is nil until the workspace is opened.
	tools *tools.Workspace
	// written says that something other than tools has written, and extensions
	// that the runtime's extensions may do so at any time.
	written, extensions bool
	// setUp is what the setup command changed.
	setUp []gitops.Change
	hand  handwriting
	// trusted says that nothing which the running command writes counts as done by hand, as for a check.
	trusted bool
	// patched is the installed files that were edited by hand at the last capture. Sealing moves them to takenBack.
	patched, takenBack []string
	// captured holds until the next tool call or command. passed is the capture
	// that the step's checks passed on.
	captured, passed *redact.Files
}

// ready waits until the worktree holds its files.
func (c *checkout) ready(ctx context.Context) error {
	if err := c.lease.Ready(ctx); err != nil {
		return notCheckedOut(err)
	}
	c.handoffOnce.Do(func() { c.handoffAtStart = c.statHandoff() })
	return nil
}

func notCheckedOut(err error) error {
	return tools.Halt{Err: fmt.Errorf("its worktree could not be checked out: %w", err)}
}

// draft is for [tools.Config].
func (c *checkout) draft() (tools.Files, func()) {
	draft, release := c.lease.HoldDraft()
	if draft == nil {
		return nil, nil
	}
	return draft, release
}

// readyToWrite is ready for a writer other than the tools. From then on every capture scans the files.
func (c *checkout) readyToWrite(ctx context.Context) error {
	if err := c.ready(ctx); err != nil {
		return err
	}
	c.written = true
	return nil
}

// touched reports whether anything may have written in the worktree.
func (c *checkout) touched() bool {
	return c.written || c.extensions || c.tools != nil && c.tools.Touched()
}

// fresh reports whether the last capture still holds. What extensions write
// after the checks does not count.
func (c *checkout) fresh() bool {
	return c.captured != nil && (!c.extensions || c.captured == c.passed)
}

// capture ends what commands left running, and returns the worktree's files.
// A step that only read costs no scan.
func (c *checkout) capture(ctx context.Context) (redact.Files, error) {
	if !c.touched() {
		return redact.Files{Captured: worktree.Captured{Tree: c.start}}, nil
	}
	if !c.fresh() {
		if c.tools != nil {
			c.tools.Quiesce()
		}
		captured, err := c.peek(ctx)
		if err != nil {
			return redact.Files{}, err
		}
		c.captured = &captured
	}
	return *c.captured, nil
}

// peek returns the worktree's files as they are now, and lets processes in the background go on.
func (c *checkout) peek(ctx context.Context) (redact.Files, error) {
	if c.fresh() {
		return *c.captured, nil
	}
	files, err := c.store(ctx)
	if errors.Is(err, gitops.ErrNotFound) { // a pruning gc has taken what no ref reaches yet
		return c.store(ctx)
	}
	return files, err
}

func (c *checkout) store(ctx context.Context) (redact.Files, error) {
	c.run.Repo.AwaitPruning()
	captured, err := c.lease.Capture(ctx)
	if err == nil {
		captured.Tree, err = withoutSetUp(c.run.Repo, c.setUp, captured.Tree)
	}
	if err == nil {
		err = c.namePatched(ctx, &captured)
	}
	if err != nil {
		return redact.Files{}, err
	}
	return redact.Worktree(c.run.Repo, c.models.Secrets(), c.run.ID, c.lease.Dir(), c.given, captured)
}

// seal ends the step's commands, and stores what they changed in the dependency
// folders as a layer. A later command starts the sandbox again.
func (c *checkout) seal(ctx context.Context) error {
	if !c.touched() {
		return nil
	}
	if c.tools != nil {
		c.tools.Suspend()
	}
	// Capturing repairs a worktree that git can no longer read.
	if _, err := c.capture(ctx); err != nil || !c.lease.CheckedOut() {
		return err
	}
	c.takenBack, c.patched = list.Distinct(append(c.takenBack, c.patched...)), nil
	changed, err := c.layers.Seal(ctx, string(c.id), c.lease.Index())
	if changed {
		c.captured = nil
	}
	return err
}

// finalCapture returns the files to commit: those that the checks passed on, if
// nothing has run since. It seals first, so that a finished step always has its layer.
func (c *checkout) finalCapture(ctx context.Context) (redact.Files, error) {
	c.run.Repo.AwaitPruning()
	before := c.captured
	if err := c.seal(ctx); err != nil {
		return redact.Files{}, err
	}
	if before != nil && before == c.passed {
		return *before, nil
	}
	return c.capture(ctx)
}

// commit commits work with the captured files, and with the decisions and children
// of all the step's attempts. work.LeftOut is that of the attempt before.
// It fails with gitops.ErrNotFound if a pruning gc has taken a part meanwhile.
func (c *checkout) commit(work trail.Work, captured redact.Files) (trail.Step, error) {
	var left []string
	for _, file := range captured.Left {
		left = append(left, file.Path)
	}
	work.After, work.LeftOut = captured.Tree, list.Distinct(append(left, c.stillLeftOut(work.LeftOut, captured.Tree)...))
	decided, err := readDecisions(c.run, c.id)
	if err != nil {
		return trail.Step{}, fmt.Errorf("read its decisions: %w", err)
	}
	work.Decisions = decided.Trailers
	work.Files[trail.DecisionsFile], work.Files[trail.ErrorFile] = decided.Text, work.Error
	for _, child := range c.run.Children(c.id.Position()) {
		if child.Finished() {
			work.Merged = append(work.Merged, child)
		}
	}
	step, err := c.run.Commit(work)
	if err != nil {
		return step, err
	}
	c.run.Repo.AwaitPruning()
	if _, err := c.run.Repo.Size(step.Commit.Hash); err != nil {
		return step, err
	}
	return step, c.run.Repo.CheckStored(work.Before, step.Commit.Tree)
}

// stillLeftOut returns those of an earlier attempt's left-out paths that tree lacks too.
func (c *checkout) stillLeftOut(earlier []string, tree gitops.Hash) []string {
	return slices.DeleteFunc(slices.Clone(earlier), func(name string) bool {
		entry, err := c.run.Repo.Lookup(tree, name)
		return name == wholeWorktree || err == nil && entry.Exists()
	})
}

// clean makes text fit to commit: no keys, and no path of this machine's pool.
func (c *checkout) clean(text string) string {
	return c.models.Mask(redact.Relative(c.lease.Dir(), text))
}

// writtenHandoff returns the step's output file, if the step wrote it.
func (c *checkout) writtenHandoff(ctx context.Context) (text string, wrote bool, err error) {
	if c.handoff == "" {
		return "", false, nil
	}
	captured, err := c.capture(ctx)
	if err != nil {
		return "", false, err
	}
	name := path.Join(c.run.ID.Dir(), c.handoff)
	now, err := c.run.Repo.Lookup(captured.Tree, name)
	if err != nil || !now.IsFile() {
		return "", false, err
	}
	before, err := c.run.Repo.Lookup(c.given, name)
	if err != nil || now == before && !c.touched() {
		return "", false, err
	}
	// In a loop, a step may write the same text as in the round before.
	if now == before && !c.lease.Wrote(name) && !c.commandWroteHandoff(ctx) {
		return "", false, nil
	}
	content, err := c.run.Repo.ReadBlob(now.Hash)
	return source.Decode(content), err == nil, err
}

func (c *checkout) commandWroteHandoff(ctx context.Context) bool {
	if !c.lease.CheckedOut() || c.ready(ctx) != nil {
		return false
	}
	info := c.statHandoff()
	return info != nil && c.handoffAtStart != nil && !info.ModTime().Equal(c.handoffAtStart.ModTime())
}

func (c *checkout) statHandoff() fs.FileInfo {
	info, err := os.Lstat(filepath.Join(c.lease.Dir(), c.run.ID.Dir(), c.handoff))
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}
