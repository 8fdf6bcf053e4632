package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gitbaton/agents/secrets"
	"gitbaton/agents/source"
	"gitbaton/chains/list"
	"gitbaton/chains/redact"
	"gitbaton/gitops"
)

const (
	// mostChangedFiles is how many changed files a message names, and has the diff of.
	mostChangedFiles = 60
	// shownDiffLimit is how much of the diff a step that reviews is given.
	shownDiffLimit = 48 << 10
	// largestShownFile is the size above which a file is neither quoted nor compared.
	largestShownFile = 1 << 20
	// shortHash is how many digits name a commit.
	shortHash = 12
)

// pendingChange is how the files that a step is given differ from the run's base.
type pendingChange struct {
	Base, Files string
	// Uncommitted says that the user's uncommitted work is a part of it, and
	// Git that the step can see it with git.
	Uncommitted, Git bool
	// Diff is for a step that reviews. NotShown names the files that it lacks.
	Diff, NotShown string
	Ran            *commandRecord

	paths []string
}

// baseCommit returns the user's commit that the work began from, in this run or in the first of its line.
func (r *Runner) baseCommit() (gitops.Commit, error) {
	base, err := r.Run.Repo.ReadCommit(gitops.ParseHash(r.Run.First().Base))
	if errors.Is(err, gitops.ErrNotFound) { // as in a shallow clone
		return r.Run.Start, nil
	}
	return base, err
}

// codeChanges returns how two trees differ, apart from handoffs and memory.
func (t *attempt) codeChanges(before, after gitops.Hash) ([]gitops.Change, error) {
	changes, err := t.run.Repo.Changes(before, after)
	return slices.DeleteFunc(changes, func(c gitops.Change) bool { return isRecord(c.Path) || redact.IsNote(t.run.ID, c.Path) }), err
}

// pendingChange returns nil if nothing has changed, and in the review gate, which has its own diff.
func (t *attempt) pendingChange(ctx context.Context) (*pendingChange, error) {
	if t.runner.Options.Review {
		return nil, nil
	}
	base, err := t.runner.baseCommit()
	if err != nil {
		return nil, err
	}
	changes, err := t.runner.changes.get(t.spec.given(), func() ([]gitops.Change, error) { return t.codeChanges(base.Tree, t.spec.given()) })
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	files := list.Describe(mostChangedFiles, changes, func(change gitops.Change) string {
		name, nameErr := t.describeChange(change)
		err = cmp.Or(err, nameErr)
		return name
	})
	if err != nil {
		return nil, err
	}
	pending := &pendingChange{
		Base: base.Hash.String()[:shortHash], Files: files, Uncommitted: t.run.First().Snapshot != "",
		Git: t.resolved.Agent.Has("bash") && t.spec.Conflict == nil,
	}
	if !t.reviews() {
		return pending, nil
	}
	if pending.Ran, err = t.commandRecord(); err != nil {
		return nil, fmt.Errorf("read the commands of earlier steps: %w", err)
	}
	if strings.Contains(t.spec.Step.Task, "{diff}") {
		return pending, nil
	}
	pending.Diff, pending.paths, err = t.shownDiff(ctx, changes[:min(len(changes), mostChangedFiles)])
	rest := slices.DeleteFunc(list.Paths(changes), func(name string) bool { return slices.Contains(pending.paths, name) })
	pending.NotShown = list.Brief(rest)
	return pending, err
}

// describeChange names a changed file, and says if the user changed it before the work began.
// A reviewer could otherwise take the user's edit for an agent's litter, and remove it.
func (t *attempt) describeChange(change gitops.Change) (string, error) {
	var notes []string
	if !change.Old.Exists() {
		notes = append(notes, "new")
	} else if !change.New.Exists() {
		notes = append(notes, "deleted")
	}
	if first := t.run.First(); first.Snapshot != "" {
		users, err := t.run.Repo.Lookup(first.Start.Tree, change.Path)
		if err != nil {
			return "", err
		}
		if users == change.New {
			notes = append(notes, "by the user")
		} else if users != change.Old {
			notes = append(notes, "in part by the user")
		}
	}
	name := gitops.OneLine(t.spec.fromCwd(change.Path))
	if len(notes) == 0 {
		return name, nil
	}
	return name + " (" + strings.Join(notes, ", ") + ")", nil
}

var reviewWords = source.Pattern(`(?i)review|audit|critic|critique|second opinion|\bdiff\b`)

// reviews reports whether the step is to judge the change, by what its agent is
// called and what it is asked. Our private agents get what they need in their tasks,
// and an agent that is kept from reading files is shown none.
func (t *attempt) reviews() bool {
	const opening = 500
	agent, step := t.resolved.Agent, t.spec.Step
	if agent.Private() || len(agent.Tools) > 0 && !agent.Has("read") && !agent.Has("bash") {
		return false
	}
	asked := step.Task
	if asked == "{task}" {
		asked = t.task
	}
	return reviewWords().MatchString(strings.Join([]string{agent.Name, agent.Description, step.Label, asked[:min(len(asked), opening)]}, "\n"))
}

// shownDiff returns the diff of as many changes as fit, and their paths. It has
// whole functions if there is room. Each side is masked as a whole file first:
// a few lines from the middle of a private key would not be recognised.
func (t *attempt) shownDiff(ctx context.Context, changes []gitops.Change) (diff string, paths []string, err error) {
	repo, before, after := t.run.Repo, gitops.Edits{}, gitops.Edits{}
	for _, change := range changes {
		old, oldErr := t.maskedEntry(change.Path, change.Old)
		now, newErr := t.maskedEntry(change.Path, change.New)
		if err := cmp.Or(oldErr, newErr); errors.Is(err, errNotShown) {
			continue
		} else if err != nil {
			return "", nil, err
		}
		before[change.Path], after[change.Path] = old, now
		paths = append(paths, change.Path)
	}
	limit := min(shownDiffLimit, t.room())
	for _, write := range []patchWriter{repo.FunctionPatch, repo.Patch} {
		if diff, err = t.patch(ctx, write, paths, before, after); err != nil || len(diff) <= limit {
			return diff, paths, err
		}
	}
	diff, fitting := "", paths[:0]
	for _, name := range paths {
		one, err := t.patch(ctx, repo.Patch, []string{name}, before, after)
		if err != nil {
			return "", nil, err
		}
		if len(diff)+len(one) <= limit {
			diff, fitting = diff+one, append(fitting, name)
		}
	}
	return diff, fitting, nil
}

type patchWriter func(ctx context.Context, w io.Writer, from, to gitops.Hash) error

// patch compares the entries that two sides have at paths.
func (t *attempt) patch(ctx context.Context, write patchWriter, paths []string, before, after gitops.Edits) (string, error) {
	var trees [2]gitops.Hash
	for i, side := range []gitops.Edits{before, after} {
		chosen := gitops.Edits{}
		for _, name := range paths {
			chosen[name] = side[name]
		}
		var err error
		if trees[i], err = t.run.Repo.EditTree(gitops.EmptyTree(), chosen); err != nil {
			return "", err
		}
	}
	var text strings.Builder
	err := write(ctx, &text, trees[0], trees[1])
	return strings.ToValidUTF8(text.String(), "\uFFFD"), err
}

var errNotShown = errors.New("the file is not shown to models")

// maskedEntry returns an entry whose blob has its secrets masked.
func (t *attempt) maskedEntry(name string, entry gitops.Entry) (gitops.Entry, error) {
	if !entry.IsFile() {
		return entry, nil
	}
	text, err := t.shownText(name, entry)
	if err != nil || gitops.BlobHash([]byte(text)) == entry.Hash {
		return entry, err
	}
	entry.Hash, err = t.run.Repo.WriteBlob([]byte(text))
	return entry, err
}

// shownText returns a file's text with its secrets masked. It fails with errNotShown
// for a file that is large, is not text, holds credentials, or that a partial clone lacks.
func (t *attempt) shownText(name string, entry gitops.Entry) (string, error) {
	size, err := t.run.Repo.Size(entry.Hash)
	if err != nil || size > largestShownFile {
		return "", errNotShown
	}
	content, err := t.run.Repo.ReadBlob(entry.Hash)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	text := secrets.Decode(string(content))
	inLFS := strings.HasPrefix(text, "version https://git-lfs.")
	if inLFS || strings.ContainsRune(text, 0) || secrets.IsCredentialFile(name, func() string { return text }) {
		return "", errNotShown
	}
	return t.runner.Models.Secrets().MaskFile(name, text), nil
}
