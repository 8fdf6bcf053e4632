package trail

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// MostShards is how many shards a run may be spread over.
const MostShards = 1000

// WorkRefs holds, by run and shard, what a worker has yet to push and what it has seen of the remote.
const WorkRefs = "refs/baton-work/"

// Shard is one of the parts that a fan-out is spread over. Index counts from 1.
// The zero value is no shard.
type Shard struct {
	Index int `json:"index"`
	Of    int `json:"of"`
}

// ParseShard reads a shard as people write it: I/N.
func ParseShard(text string) (Shard, error) {
	index, of, _ := strings.Cut(text, "/")
	var s Shard
	s.Index, _ = strconv.Atoi(index) // what is no number is out of range
	s.Of, _ = strconv.Atoi(of)
	if s.Index < 1 || s.Index > s.Of || s.Of > MostShards {
		return Shard{}, fmt.Errorf("%q is not a shard; give I/N, such as 1/8, with I from 1 to N", text)
	}
	return s, nil
}

// String returns the shard as ParseShard reads it.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Of) }

// Name returns the shard as a part of a ref or a path.
func (s Shard) Name() string { return fmt.Sprintf("%d-of-%d", s.Index, s.Of) }

// Refs returns the prefix of the refs that a worker on the shard has of a run.
func (s Shard) Refs(id ID) string { return WorkRefs + string(id) + "/" + s.Name() + "/" }

// OfShard returns the runs as a worker on a shard has them. Its kept steps, its
// lock and its local files are its own, so any number of shards can work in one
// clone, even beside the run itself.
func (t *Trail) OfShard(shard Shard) *Trail { return &Trail{Repo: t.Repo, Shard: shard} }

// StepRef returns where a step is kept while the run's tip does not hold it.
func (t *Trail) StepRef(id ID, step chains.StepID) gitops.Ref {
	if t.Shard == (Shard{}) {
		return id.StepRef(step)
	}
	return gitops.Ref(t.Shard.Refs(id) + "steps/" + string(step))
}

func (t *Trail) shardsDir() string { return filepath.Join(t.Repo.CommonDir, "baton", "shards") }

// ShardsOf returns the runs as each shard has them that has worked on id in this clone.
func (t *Trail) ShardsOf(id ID) (shards []*Trail) {
	folders, _ := os.ReadDir(t.shardsDir()) // most clones have none
	for _, folder := range folders {
		shard, err := ParseShard(strings.Replace(folder.Name(), "-of-", "/", 1))
		if err != nil {
			continue
		}
		if _, err := os.Stat(t.OfShard(shard).Local(id)); err == nil {
			shards = append(shards, t.OfShard(shard))
		}
	}
	return shards
}

// KeepAll is Keep for many steps, of which it records all or none.
func (r *Run) KeepAll(steps []Step) error {
	if len(steps) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := make(map[chains.StepID]gitops.Hash, len(steps))
	for _, step := range steps {
		kept[step.ID] = step.Commit.Hash
	}
	updates := make([]gitops.RefUpdate, 0, len(kept))
	for id, hash := range kept {
		updates = append(updates, gitops.RefUpdate{Ref: r.Trail.StepRef(r.ID, id), From: r.kept[id], To: hash})
	}
	if err := r.Repo.UpdateRefs(updates...); err != nil {
		return fmt.Errorf("record the steps of run %s: %w", r.ID, err)
	}
	maps.Copy(r.kept, kept)
	for _, step := range steps {
		step.InTip = false
		r.note(step)
	}
	return nil
}

// Borrow makes the run know steps, in this process, that other refs than its own
// keep, and drops any refs that it has of them.
func (r *Run) Borrow(steps []Step) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var deletions []gitops.RefUpdate
	for _, step := range steps {
		if hash, ok := r.kept[step.ID]; ok {
			deletions = append(deletions, gitops.RefUpdate{Ref: r.Trail.StepRef(r.ID, step.ID), From: hash})
		}
		delete(r.kept, step.ID)
		step.InTip = false
		r.note(step)
	}
	if len(deletions) == 0 {
		return nil
	}
	return r.Repo.UpdateRefs(deletions...)
}
