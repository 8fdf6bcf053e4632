package mine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gitbaton/gitops"
)

// history is what every commit did to the code. It is read once, since a
// `git blame` for each fix would read it again each time.
type history struct {
	repo *gitops.Repo
	// commits are those that change code, oldest first.
	commits []*commit
	byHash  map[gitops.Hash]*commit
	// wrote holds for each blob the edit that first made it, so a revert leads past itself.
	wrote map[gitops.Hash]*edit
	// merged holds the blobs that merges made, with those of their parents.
	merged map[gitops.Hash][]gitops.Hash
	// mergeHunks remembers how such a blob differs from a parent's.
	mergeHunks map[[2]gitops.Hash][]hunk
}

type commit struct {
	gitops.Commit
	edits []*edit
	// position is its index in the history.
	position int
	// size counts the lines of code that it adds and removes.
	size int
	// removed says where it removes each line. It is nil until a move is looked for.
	removed map[fingerprint][]place
}

// edit is a commit's change to one file.
type edit struct {
	commit   *commit
	path     string
	old, new gitops.Hash
	hunks    []hunk
}

// hunk is a [gitops.Hunk] without its text.
type hunk struct {
	old, new       int
	removed, added []fingerprint
	// cosmetic means that only layout and comments change.
	cosmetic bool
}

// place is a line of a version of a file.
type place struct {
	blob gitops.Hash
	line int
}

func readHistory(ctx context.Context, repo *gitops.Repo, tip gitops.Hash, since time.Time) (*history, error) {
	log, err := repo.Log(ctx, gitops.LogQuery{Tips: []gitops.Hash{tip}})
	if err != nil {
		return nil, fmt.Errorf("list the commits: %w", err)
	}
	var plain, merges []gitops.Hash
	logged := make(map[gitops.Hash]gitops.Commit, len(log))
	for _, c := range slices.Backward(log) {
		switch {
		case c.When.Before(since):
		case len(c.Parents) > 1:
			merges = append(merges, c.Hash)
		default:
			plain, logged[c.Hash] = append(plain, c.Hash), c
		}
	}
	h := &history{repo: repo, byHash: map[gitops.Hash]*commit{}, wrote: map[gitops.Hash]*edit{}, mergeHunks: map[[2]gitops.Hash][]hunk{}}
	var reading errgroup.Group
	reading.Go(func() (err error) {
		h.merged, err = repo.MergedBlobs(ctx, merges, codeGlobs())
		return err
	})
	reading.Go(func() error {
		return repo.EachEdit(ctx, plain, codeGlobs(), func(hash gitops.Hash, files []gitops.FileEdit) { h.add(logged[hash], files) })
	})
	if err := reading.Wait(); err != nil {
		return nil, fmt.Errorf("read the commits' changes: %w", err)
	}
	return h, nil
}

func (h *history) add(logged gitops.Commit, files []gitops.FileEdit) {
	c := &commit{Commit: logged, position: len(h.commits)}
	for _, file := range files {
		if isTest(file.Path) {
			continue
		}
		e := &edit{commit: c, path: file.Path, old: file.Old, new: file.New}
		language := languageOf(file.Path)
		for _, text := range file.Hunks {
			k := hunk{old: text.Old, new: text.New, removed: language.fingerprints(text.Removed), added: language.fingerprints(text.Added)}
			k.cosmetic = language.sameCode(text.Removed, text.Added)
			e.hunks = append(e.hunks, k)
			c.size += k.size()
		}
		c.edits = append(c.edits, e)
		if h.wrote[e.new] == nil {
			h.wrote[e.new] = e
		}
	}
	if len(c.edits) > 0 {
		h.commits, h.byHash[c.Hash] = append(h.commits, c), c
	}
}

// size counts the lines of code that a hunk adds and removes.
func (k hunk) size() (lines int) {
	if k.cosmetic {
		return 0
	}
	return countCode(k.removed) + countCode(k.added)
}

func countCode(fingerprints []fingerprint) (lines int) {
	for _, p := range fingerprints {
		if p != 0 {
			lines++
		}
	}
	return lines
}
