package gitops

import "sync"

// mostCachedEntries bounds a treeCache to a megabyte or two.
const mostCachedEntries = 1 << 14

// treeCache holds the trees that were read lately, since nearly every look-up
// passes through the same few folders. A tree never changes, but it may have
// been pruned since. Nobody may change the maps.
type treeCache struct {
	mu      sync.Mutex
	trees   map[Hash]map[string]Entry
	entries int
}

func (c *treeCache) get(tree Hash) (map[string]Entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, found := c.trees[tree]
	return entries, found
}

// put starts afresh when the cache is full: the trees in use are soon read again.
func (c *treeCache) put(tree Hash, entries map[string]Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A map takes the room of eight entries at least.
	size := max(len(entries), 8)
	if c.trees == nil || c.entries+size > mostCachedEntries {
		c.trees, c.entries = map[Hash]map[string]Entry{}, 0
	}
	c.trees[tree] = entries
	c.entries += size
}
