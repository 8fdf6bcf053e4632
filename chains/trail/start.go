package trail

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"gitbaton/agents"
	"gitbaton/gitops"
)

// Origin is what a run starts from.
type Origin struct {
	Base gitops.Commit
	// Work is the tree of the user's checkout, uncommitted changes included.
	// It is zero for a run that does not start from the checkout.
	Work gitops.Hash
	// Inputs are texts for the run's variables, by name.
	Inputs map[string]string
	// Parent is the run that the record names as its parent. Base is then a commit of its line.
	Parent *Run
	// Handoffs are By's texts for handoffs that the run inherits, by name.
	Handoffs map[string]string
	By       Speaker
	// Reuse is the parent's work that the run keeps after Base. It does not go with Handoffs.
	Reuse Reuse
	// SaveLocal, if set, writes the run's local files before it has a ref.
	SaveLocal func(*Run) error
}

// InputFile returns the path of one of the run's inputs.
func (id ID) InputFile(name string) string { return path.Join(id.Dir(), "inputs", name) }

// Begin makes a run's first commits and its ref, and returns it locked. It
// fills in the record's format, id, time, base, snapshot, inputs, earlier runs and what those lack.
func (t *Trail) Begin(record Record, origin Origin) (*Run, *Lock, error) {
	for {
		record.Created = time.Now().Truncate(time.Millisecond)
		record.ID = newID(record.Name, time.Now())
		r := t.newRun(record)
		// The lock comes before the ref, so nobody sees a new run as stopped.
		lock, err := t.TryLock(r.ID)
		if errors.Is(err, ErrRunning) {
			continue // another run was given the same instant
		} else if err != nil {
			return nil, nil, err
		}
		if err := writeStart(r, origin); err != nil {
			lock.Release()
			return nil, nil, errors.Join(err, os.RemoveAll(r.Local()))
		}
		return r, lock, nil
	}
}

func writeStart(r *Run, origin Origin) error {
	start := startAfresh
	if origin.Parent != nil {
		start = startOnParent
	}
	under, tree, err := start(r, origin)
	if err != nil {
		return err
	}
	r.Format, r.Inputs = r.lowestFormat(), slices.Sorted(maps.Keys(origin.Inputs))
	edits := gitops.Edits{}
	text, err := EncodeJSON(r.Record, "  ")
	if err == nil {
		err = r.Repo.Put(edits, path.Join(r.ID.Dir(), RecordFile), append(text, '\n'))
	}
	for name, input := range origin.Inputs {
		err = errors.Join(err, r.Repo.Put(edits, r.ID.InputFile(name), []byte(input)))
	}
	if err == nil {
		tree, err = r.Repo.EditTree(tree, edits)
	}
	if err != nil {
		return err
	}
	subject := "Start " + r.Name
	if title := r.Title(); title != "" {
		subject += ": " + Inert(title, r.Task)
	}
	r.Start = gitops.Commit{Tree: tree, Parents: []gitops.Hash{under}, When: r.Created, Message: gitops.Message(subject, r.ID.Trailers())}
	if r.Start.Hash, err = r.Repo.WriteCommit(r.Start); err != nil {
		return err
	}
	r.tip = r.Start
	if err := r.loadAncestors(); err != nil {
		return err
	}
	if len(origin.Handoffs) > 0 {
		title := "Replace " + ShortList(slices.Sorted(maps.Keys(origin.Handoffs)))
		replaced, err := r.Commit(r.UserWork(EntryAt(r.Parent.Entries), origin.By, title, origin.Handoffs))
		if err != nil {
			return err
		}
		replaced.InTip = true
		r.tip, r.steps[replaced.ID] = replaced.Commit, replaced
	}
	refs, err := r.reuse(origin.Reuse, origin.Base.Hash)
	if err != nil {
		return fmt.Errorf("keep the finished steps: %w", err)
	}
	if origin.SaveLocal != nil {
		if err := origin.SaveLocal(r); err != nil {
			return err
		}
	}
	// The ref is made last, so that no kill leaves a run without the user's handoffs or its local files.
	return r.Repo.UpdateRefs(append(refs, gitops.RefUpdate{Ref: r.ID.Ref(), To: r.tip.Hash})...)
}

// startAfresh returns the commit that a run with no parent goes on from, and its files.
func startAfresh(r *Run, origin Origin) (under, tree gitops.Hash, err error) {
	r.Base = origin.Base.Hash.String()
	if origin.Work.IsZero() {
		return origin.Base.Hash, origin.Base.Tree, nil
	}
	if under, err = writeSnapshot(r, origin); err != nil {
		return under, tree, err
	}
	edits := gitops.Edits{}
	if err := addIgnoredMemory(r.Repo, edits, origin.Work); err != nil {
		return under, tree, err
	}
	tree, err = r.Repo.EditTree(origin.Work, edits)
	return under, tree, err
}

// startOnParent is startAfresh for a run with a parent, whose folder becomes
// its own: the handoffs, and the folders of the steps that it inherits.
func startOnParent(r *Run, origin Origin) (under, tree gitops.Hash, err error) {
	r.Base, r.Snapshot, r.Earlier = origin.Parent.Base, origin.Parent.Snapshot, origin.Parent.Ancestors()
	under, r.Lacked = origin.Base.Hash, origin.Parent.Lacked
	if r.Parent.Kind == StartedFrom {
		if r.Lacked, err = origin.Parent.LacksForNewChain(); err != nil {
			return under, tree, err
		}
	}
	if tree, err = r.adoptFolder(origin.Base); err != nil {
		return under, tree, err
	}
	steps, err := stepFolders(r.Repo, r.ID, tree)
	if err != nil {
		return under, tree, err
	}
	edits := gitops.Edits{r.ID.InputFile(""): {}}
	for _, step := range steps {
		if !r.keeps(step.Position()) {
			edits[r.ID.StepFile(step, "")] = gitops.Entry{}
		}
	}
	tree, err = r.Repo.EditTree(tree, edits)
	return under, tree, err
}

// adoptFolder returns the files of another run's commit, with that run's folder moved to this one's.
func (r *Run) adoptFolder(commit gitops.Commit) (gitops.Hash, error) {
	theirs := RunOf(commit).Dir()
	folder, err := r.Repo.Lookup(commit.Tree, theirs)
	if err != nil {
		return gitops.Hash{}, err
	}
	return r.Repo.EditTree(commit.Tree, gitops.Edits{theirs: {}, r.ID.Dir(): folder})
}

// writeSnapshot commits the user's uncommitted work, if there is any, and returns
// the commit to go on from. Memory is left for the run's first commit: it is
// meant to land, and a snapshot never does.
func writeSnapshot(r *Run, origin Origin) (gitops.Hash, error) {
	if origin.Work == origin.Base.Tree {
		return origin.Base.Hash, nil
	}
	tree, err := Transplant(r.Repo, origin.Work, origin.Base.Tree, agents.MemoryDir)
	if err != nil || tree == origin.Base.Tree {
		return origin.Base.Hash, err
	}
	snapshot, err := r.Repo.WriteCommit(gitops.Commit{
		Tree: tree, Parents: []gitops.Hash{origin.Base.Hash},
		Message: gitops.Message("Snapshot of uncommitted work", gitops.Trailers{{Key: SnapshotTrailer, Value: string(r.ID)}}),
	})
	r.Snapshot = snapshot.String()
	return snapshot, err
}

// addIgnoredMemory adds the memory in the checkout that git ignores. A link
// is never followed, as it could lead to any file of the user's.
func addIgnoredMemory(repo *gitops.Repo, edits gitops.Edits, tree gitops.Hash) error {
	checkout, err := os.OpenRoot(repo.Dir)
	if err != nil {
		return err
	}
	defer checkout.Close()
	for _, dir := range []string{path.Dir(agents.MemoryDir), agents.MemoryDir} {
		if info, err := checkout.Lstat(dir); err != nil || !info.IsDir() {
			return nil //nolint:nilerr // there is no memory
		}
	}
	return fs.WalkDir(checkout.FS(), agents.MemoryDir, func(name string, file fs.DirEntry, err error) error {
		if err != nil || !file.Type().IsRegular() || path.Ext(name) != ".md" {
			return err
		}
		if known, err := repo.Lookup(tree, name); err != nil || known.Exists() {
			return err
		}
		text, err := checkout.ReadFile(name)
		if err != nil {
			return fmt.Errorf("read the agents' memory: %w", err)
		}
		return repo.Put(edits, name, text)
	})
}
