package worktree

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// A slot is one place in the pool. Its folder holds
//
//	work/      the worktree
//	index      the index that we trust; git's own is a copy that agents may change
//	           (index.folders beside it is its scans' cache)
//	modules/   the same for each populated submodule
//	git/       the git directory that the step's commands see
//	hidden/    what the step made and will not commit, while a check runs
//	draft/     what stands in for the worktree until it is checked out
//	slot.json  the record
//
// and its lock lies beside the folder, so that the lock outlives its removal.
type slot struct {
	record
	pool   *Pool
	number int
	dir    string
	git    *gitops.Checkout
	lock   *flock.Flock
	expiry *time.Timer

	// What this process saw while it held the lock.
	scanned     time.Time // when the tracked files were last known to match the index
	onlyTracked bool      // at that time nothing else was there but copied and Always paths
}

const recordFile = "slot.json"

// record is what outlives the process.
type record struct {
	Claim  *claim // nil when idle
	Tree   string // what it holds, or is about to
	Used   time.Time
	Sparse gitops.Sparse // the user's sparse set when it was made
	Copied []string      // the files copied from the user's checkout
	Made   []string      // the Always folders that were made
	// Conversion is the [gitops.Index.Conversion] under which the files were
	// written, or mixed.
	Conversion string
}

// mixed stands for files that were written under different attributes.
const mixed = "mixed"

// claim is a lease as it is recorded.
type claim struct {
	Owner    string
	Branch   gitops.Ref
	Unlisted bool
	Commit   string
	Always   []string
	Ready    time.Time // when the checkout was whole; zero before, and during a Load
	Staging  bool      // the index may be ahead of the record's Tree
	Aside    []string  // paths that the last capture could not take
	LeftIn   string    `json:"Shelter"` // the folder that they are moved to

	Written []string // the files that the step's tools wrote
	Given   []string // the ignored paths that setup made
	Hidden  []string // the paths that are out of a check's sight
	Needed  []string // those of them that the last check failed without
}

func (p *Pool) slot(n int) *slot {
	dir := filepath.Join(p.dir, strconv.Itoa(n))
	return &slot{
		pool: p, number: n, dir: dir,
		git:  p.repo.Untrusted(workDir(p.dir, n), p.adminDir(p.dir, n)),
		lock: flock.New(dir + ".lock"),
	}
}

// acquire locks the slot if it is free and suits accepts its record, as read under the lock.
func (s *slot) acquire(suits func(*slot) bool) (bool, error) {
	if err := os.MkdirAll(s.pool.dir, 0o700); err != nil {
		return false, err
	}
	if ok, err := s.lock.TryLock(); !ok {
		return false, err
	}
	s.load()
	if !suits(s) {
		return false, s.lock.Unlock()
	}
	return true, nil
}

func (s *slot) idle() bool { return s.Claim == nil && !s.movedByUser() }

// hasFiles reports whether the worktree has been checked out, at whatever tree.
func (s *slot) hasFiles() bool { return disk.Exists(s.index().File) }

func (s *slot) empty() bool { return !s.hasFiles() }

func (s *slot) tree() gitops.Hash { return gitops.ParseHash(s.Tree) }

func (s *slot) commit() gitops.Hash { return gitops.ParseHash(s.Claim.Commit) }

func (s *slot) path(rel string) string { return filepath.Join(s.git.Dir, rel) }

func (s *slot) index() *gitops.Index {
	return s.git.PrivateIndex(filepath.Join(s.dir, "index"), s.Sparse.On())
}

// load reads the record. Without a readable one nothing is known of the slot,
// which is how a new slot starts too.
func (s *slot) load() {
	s.record = record{}
	file := filepath.Join(s.dir, recordFile)
	data, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		data, err = os.ReadFile(file + ".new")
	}
	if err != nil || json.Unmarshal(data, &s.record) != nil {
		s.record = record{}
	}
}

// save writes the record so that a kill at any moment leaves a whole one. It
// does not rename over the old file, which makes ext4 flush to disk first.
func (s *slot) save() error {
	data, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(s.dir, recordFile)
	if err := os.WriteFile(file+".new", data, 0o600); err != nil {
		return err
	}
	if err := os.Remove(file); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Rename(file+".new", file)
}
