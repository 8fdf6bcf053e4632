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

// folderCache remembers the folders that held only tracked names, so that a
// scan need not list them again. It is git's untracked cache, but for ignored
// files too. A lost or damaged file costs only time. Without it the large
// workloads of cmd/bench took 8% to 16% more CPU time.
type folderCache struct {
	path   string
	cutoff time.Time // a folder that changed later is not remembered
	before []folderState

	mu  sync.Mutex
	now []folderState
}

// minFolderAge is how long a folder must be unchanged for its next change to show
// in its time, even where the file system keeps only every other second.
var minFolderAge = 2*time.Second + clockTick

// folderState is a digest of a folder's inode, its ctime and the names that it
// should hold. Zero stands for one that changed too lately to be remembered.
type folderState uint64

func loadFolderCache(path string) *folderCache {
	c := &folderCache{path: path, cutoff: time.Now().Add(-minFolderAge)}
	for data, _ := os.ReadFile(path); len(data) >= 8; data = data[8:] {
		c.before = append(c.before, folderState(binary.BigEndian.Uint64(data)))
	}
	return c
}

func (c *folderCache) stateOf(stat *unix.Stat_t, names []string) folderState {
	if !time.Unix(stat.Ctim.Unix()).Before(c.cutoff) {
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

// knows reports whether a folder held only tracked names in that state, and
// keeps the answer for the next scan.
func (c *folderCache) knows(state folderState) bool {
	if _, found := slices.BinarySearch(c.before, state); !found || state == 0 {
		return false
	}
	c.add(state)
	return true
}

func (c *folderCache) add(state folderState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state != 0 {
		c.now = append(c.now, state)
	}
}

func (c *folderCache) save() error {
	slices.Sort(c.now)
	if slices.Equal(c.now, c.before) {
		return nil
	}
	var data []byte
	for _, state := range c.now {
		data = binary.BigEndian.AppendUint64(data, uint64(state))
	}
	// Writing over a file would make ext4 flush it to disk.
	if err := os.RemoveAll(c.path); err != nil {
		return err
	}
	return os.WriteFile(c.path, data, 0o666)
}
