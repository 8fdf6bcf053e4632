package gitops

import (
	"encoding/binary"
	"hash/fnv"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// quietFolders remembers the folders that held only tracked names, so that a
// scan need not list them again. It is git's untracked cache, but for ignored
// files too. A lost or damaged file costs only time.
type quietFolders struct {
	path string
	// settled is when a folder must have last changed, for the next change to
	// show in its time even where the file system keeps only every other second.
	settled time.Time
	before  []folderState

	mu  sync.Mutex
	now []folderState
}

// folderState is a digest of a folder's inode, its ctime and the names that it
// should hold. Zero stands for one that changed too lately to be remembered.
type folderState uint64

func loadQuietFolders(path string) *quietFolders {
	q := &quietFolders{path: path, settled: time.Now().Add(-2*time.Second - clockTick)}
	for data, _ := os.ReadFile(path); len(data) >= 8; data = data[8:] {
		q.before = append(q.before, folderState(binary.BigEndian.Uint64(data)))
	}
	return q
}

func (q *quietFolders) stateOf(stat *unix.Stat_t, names []string) folderState {
	if !time.Unix(stat.Ctim.Unix()).Before(q.settled) {
		return 0
	}
	digest, room := fnv.New64a(), make([]byte, 0, 256)
	digest.Write(binary.BigEndian.AppendUint64(room, stat.Ino))
	digest.Write(binary.BigEndian.AppendUint64(room, uint64(stat.Ctim.Nano())))
	for _, name := range names {
		digest.Write(append(append(room, name...), 0))
	}
	return folderState(digest.Sum64())
}

// knows reports whether a folder was quiet in that very state, and carries that over.
func (q *quietFolders) knows(state folderState) bool {
	if _, found := slices.BinarySearch(q.before, state); !found || state == 0 {
		return false
	}
	q.add(state)
	return true
}

func (q *quietFolders) add(state folderState) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if state != 0 {
		q.now = append(q.now, state)
	}
}

func (q *quietFolders) save() error {
	if slices.Sort(q.now); slices.Equal(q.now, q.before) {
		return nil
	}
	var data []byte
	for _, state := range q.now {
		data = binary.BigEndian.AppendUint64(data, uint64(state))
	}
	// Writing over a file would make ext4 flush it to disk.
	if err := os.RemoveAll(q.path); err != nil {
		return err
	}
	return os.WriteFile(q.path, data, 0o666)
}
