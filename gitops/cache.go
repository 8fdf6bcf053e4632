package gitops

import (
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// cacheSize bounds each of a cache's two generations, in bytes.
const cacheSize = 1 << 20

// cache holds what was lately read or written, since nearly every look-up passes
// through the same few objects. An object never changes, but it may have been
// pruned since. Nobody may change the values.
type cache[V any] struct {
	mu sync.Mutex
	// When young is full it becomes old, from where only what is asked for comes back.
	young, old map[Hash]sized[V]
	size       int
}

type sized[V any] struct {
	value V
	size  int
}

func (c *cache[V]) get(hash Hash) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, found := c.young[hash]
	if !found {
		if held, found = c.old[hash]; found {
			c.renew(hash, held)
		}
	}
	return held.value, found
}

// add counts no value as more than a third of a generation, so that the tree of a huge
// folder stays while the small ones below it are read.
func (c *cache[V]) add(hash Hash, value V, size int) {
	const overhead = 128
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renew(hash, sized[V]{value, min(size+overhead, cacheSize/3)})
}

func (c *cache[V]) renew(hash Hash, held sized[V]) {
	if c.young == nil || c.size+held.size > cacheSize {
		c.young, c.old, c.size = map[Hash]sized[V]{}, c.young, 0
	}
	c.young[hash] = held
	c.size += held.size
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
