package trail

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/gitops"
)

// landingPlan is what a landing will do. Making it changes nothing.
type landingPlan struct {
	method Method
	// history is the method by which the run's own commits are joined to the
	// branch. A squash does that too, to learn who wrote which line.
	history Method
	// tree is what the branch will hold.
	tree    gitops.Hash
	overlap []string
}

func (l *landing) plan(ctx context.Context) (landingPlan, error) {
	code, err := l.Code(l.Tip().Tree)
	if err != nil {
		return landingPlan{}, err
	}
	overlap, err := l.overlap(code)
	if err != nil || len(overlap) > 0 {
		return landingPlan{method: Uncommitted, overlap: overlap}, err
	}
	tree, merged, err := l.merge(ctx, l.origin.Tree, l.onto.Tree, code)
	if err != nil {
		return landingPlan{}, err
	}
	common, err := l.repo.MergeBase(ctx, l.base.Hash, l.onto.Hash)
	if err != nil {
		return landingPlan{}, err
	}
	rewritten := common != l.base.Hash
	if !merged.Clean() {
		if l.onto.Hash == l.base.Hash { // so it is the snapshot that the run cannot do without
			return landingPlan{method: Uncommitted, overlap: merged.Conflicts}, nil
		}
		byHand := "`git baton land %[1]s --branch run-%[1]s`, then `git merge run-%[1]s`."
		if rewritten {
			byHand = "`git baton land %[1]s --squash --branch run-%[1]s`, then `git cherry-pick run-%[1]s`."
		}
		return landingPlan{}, &Refusal{
			Reason: fmt.Sprintf("run %s conflicts with what %s has gained since it started:", l.ID, l.target.ref.Short()),
			Paths:  merged.Names(),
			Remedy: fmt.Sprintf("Nothing was changed. To resolve it by hand: "+byHand, l.ID.Short()),
		}
	}
	plan := landingPlan{tree: tree}
	switch {
	case l.Snapshot != "" || rewritten:
		// A merge would bring in the snapshot, or commits that the user dropped.
		plan.history = Replay
	case l.onto.Hash == l.origin.Hash:
		plan.history = FastForward
	default:
		plan.history = Merge
	}
	if plan.method = plan.history; l.options.Squash {
		plan.method = Squashed
	}
	return plan, nil
}

// overlap lists the files that the run changed on top of the snapshot's
// changes, but for those that the user has since committed as they were.
func (l *landing) overlap(code gitops.Hash) (paths []string, err error) {
	mine, err := l.repo.Changes(l.base.Tree, l.origin.Tree)
	if err != nil || len(mine) == 0 {
		return nil, err
	}
	runs, err := l.repo.Changes(l.origin.Tree, code)
	if err != nil {
		return nil, err
	}
	uncommitted, err := l.repo.Changes(l.onto.Tree, l.origin.Tree)
	for _, change := range runs {
		if changes(mine, change.Path) && changes(uncommitted, change.Path) {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// changes reports whether a list in the order of its paths has name.
func changes(list []gitops.Change, name string) bool {
	_, found := slices.BinarySearchFunc(list, name, func(c gitops.Change, name string) int { return strings.Compare(c.Path, name) })
	return found
}

// merge carries the change from base to theirs over to ours. Git merges the
// code, and where it cannot the tree keeps ours; memory never conflicts; the
// run's folder is that of theirs.
func (r *Run) merge(ctx context.Context, base, ours, theirs gitops.Hash) (gitops.Hash, gitops.Merged, error) {
	if base == ours {
		return theirs, gitops.Merged{}, nil
	}
	code, err := r.WithNotesOf(theirs, base)
	if err != nil {
		return ours, gitops.Merged{}, err
	}
	merged, err := r.repo.MergeTrees(ctx, base, ours, code)
	if err != nil {
		return ours, merged, err
	}
	tree, err := r.repo.PreferOurs(ctx, merged, ours)
	if err == nil {
		tree, err = r.transplant(tree, theirs, r.ID.Dir())
	}
	if err == nil {
		tree, err = r.mergeMemories(base, tree, theirs)
	}
	return tree, merged, err
}

// mergeMemories returns ours with what theirs has changed in base's memory.
func (r *Run) mergeMemories(base, ours, theirs gitops.Hash) (gitops.Hash, error) {
	changed, err := r.changesIn(agents.MemoryDir, base, theirs)
	if err != nil {
		return ours, err
	}
	edits := gitops.Edits{}
	for _, change := range changed {
		entry, err := r.repo.Lookup(ours, change.Path)
		if err == nil {
			edits[change.Path], err = r.mergeMemory(change.Old, entry, change.New)
		}
		if err != nil {
			return ours, err
		}
	}
	return r.repo.EditTree(ours, edits)
}

// mergeMemory merges one file of memory. What is not text stays as in ours.
func (r *Run) mergeMemory(base, ours, theirs gitops.Entry) (gitops.Entry, error) {
	if ours == base || ours == theirs {
		return theirs, nil
	}
	var texts []string
	for _, entry := range []gitops.Entry{base, ours, theirs} {
		var text []byte
		if entry.Exists() {
			var err error
			if !entry.IsFile() {
				return ours, nil
			} else if text, err = r.repo.ReadBlob(entry.Hash); err != nil {
				return ours, err
			}
		}
		texts = append(texts, string(text))
	}
	text := agents.MergeMemory(texts[0], texts[1:]...)
	if text == texts[1] {
		return ours, nil
	}
	hash, err := r.repo.WriteBlob([]byte(text))
	return gitops.Entry{Mode: gitops.ModeFile, Hash: hash}, err
}

// commitWriter stores a commit, signed or not.
type commitWriter func(gitops.Commit) (gitops.Hash, error)

// parents writes whatever comes before the landing's last commit, and returns
// that commit's parents. With rewrite, the run's commits are all written anew.
func (l *landing) parents(ctx context.Context, history Method, rewrite bool, write commitWriter) ([]gitops.Hash, error) {
	tip := l.Tip().Hash
	var err error
	if rewrite || history == Replay {
		if tip, err = l.copyCommits(ctx, history == Replay, write); err != nil {
			return nil, err
		}
	}
	if history != Merge {
		return []gitops.Hash{tip}, nil
	}
	// The folder goes in a commit of its own: a later rebase drops the merge,
	// and would bring the folder back.
	removal := gitops.Commit{Parents: []gitops.Hash{tip}, Message: gitops.Message(l.subject("Land"), l.landedTrailers())}
	if removal.Tree, err = l.Code(l.Tip().Tree); err == nil {
		removal.Hash, err = write(removal)
	}
	return []gitops.Hash{l.onto.Hash, removal.Hash}, err
}

// copyCommits writes the run's commits again, with their authors and messages,
// and returns the new tip. With replay they are moved onto the branch.
func (l *landing) copyCommits(ctx context.Context, replay bool, write commitWriter) (gitops.Hash, error) {
	hashes, err := l.repo.Between(ctx, l.Tip().Hash, 0, l.origin.Hash)
	if err != nil {
		return gitops.Hash{}, err
	}
	root := l.origin.Hash
	if replay {
		root = l.onto.Hash
	}
	copies := map[gitops.Hash]gitops.Hash{}
	for _, hash := range slices.Backward(hashes) {
		commit, err := l.repo.ReadCommit(hash)
		if err == nil && replay {
			commit, err = l.replay(ctx, commit)
		}
		if err != nil {
			return hash, err
		}
		for i, parent := range commit.Parents {
			if commit.Parents[i] = copies[parent]; commit.Parents[i].IsZero() {
				commit.Parents[i] = root
			}
		}
		if copies[hash], err = write(commit); err != nil {
			return hash, err
		}
	}
	return copies[l.Tip().Hash], nil
}

// replay gives one of the run's commits the tree that it has on the branch. The
// run as a whole merges cleanly, so a change that conflicts here is one that a
// later step takes back or replaces. The copy goes without it.
func (l *landing) replay(ctx context.Context, commit gitops.Commit) (gitops.Commit, error) {
	tree, merged, err := l.merge(ctx, l.origin.Tree, l.onto.Tree, commit.Tree)
	if err != nil {
		return commit, fmt.Errorf("replay %q: %w", commit.Subject(), err)
	}
	commit.Tree = tree
	l.replayConflicts = append(l.replayConflicts, merged.Names()...)
	return commit, nil
}

func (l *landing) subject(verb string) string {
	return strings.TrimSuffix(verb+" "+l.Name+": "+Title(l.Task), ": ")
}

func (l *landing) landedTrailers() gitops.Trailers {
	return gitops.Trailers{{Key: LandedTrailer, Value: string(l.ID)}}
}
