package gitops

import (
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// cacheSize bounds each cache, in bytes.
const cacheSize = 1 << 20

// cache holds what was lately read or written, since nearly every look-up passes
// through the same few objects. An object never changes, but it may have been
// pruned since. Nobody may change the values.
type cache[V any] struct {
	mu     sync.Mutex
	values map[Hash]V
	size   int
}

func (c *cache[V]) get(hash Hash) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, found := c.values[hash]
	return value, found
}

// add starts afresh when the cache is full: the objects in use are soon read again.
func (c *cache[V]) add(hash Hash, value V, size int) {
	const overhead = 128
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil || c.size+size > cacheSize {
		c.values, c.size = map[Hash]V{}, 0
	}
	c.values[hash] = value
	c.size += size + overhead
}

// treeCache holds trees' entries by name.
type treeCache = cache[map[string]Entry]

// rawObject is an object's kind and content.
type rawObject struct {
	kind    plumbing.ObjectType
	content []byte
}

// objectCache holds commits and small blobs.
type objectCache struct {
	recent cache[rawObject]
	// filling is held from a miss until the object is put.
	filling sync.Mutex
}

func (c *objectCache) get(hash Hash, kind plumbing.ObjectType) ([]byte, bool) {
	object, found := c.recent.get(hash)
	return object.content, found && object.kind == kind
}

// put takes over the content, which nobody may change from then on.
func (c *objectCache) put(hash Hash, kind plumbing.ObjectType, content []byte) {
	if worthKeeping(kind, content) {
		c.recent.add(hash, rawObject{kind, slices.Clip(content)}, len(content))
	}
}

// worthKeeping is false for trees, which are kept decoded.
func worthKeeping(kind plumbing.ObjectType, content []byte) bool {
	return kind != plumbing.TreeObject && len(content) <= cacheSize/4
}
