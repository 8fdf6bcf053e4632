package direct

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// The forms are those of git's gitformat-pack(5).

const (
	mostPacks = 16
	// deepest bounds a chain of deltas. Git's own go to 50.
	deepest = 64

	indexSignature = "\xfftOc\x00\x00\x00\x02"
	indexHeadSize  = len(indexSignature) + 256*4
	hashSize       = len(plumbing.Hash{})
)

// pack is a pack's two files.
type pack struct {
	index, data *os.File
	// fanOut has, for each first byte, the number of objects up to and with it.
	fanOut []byte
}

func openPack(stem string) (p *pack, err error) {
	p = &pack{}
	head := make([]byte, indexHeadSize)
	if p.index, err = os.Open(stem + ".idx"); err == nil {
		p.data, err = os.Open(stem + ".pack")
	}
	if err == nil {
		_, err = p.index.ReadAt(head, 0)
	}
	fanOut, signed := bytes.CutPrefix(head, []byte(indexSignature))
	if err != nil || !signed {
		p.close()
		return nil, errUnknown
	}
	p.fanOut = fanOut
	return p, nil
}

func (p *pack) close() {
	_ = p.index.Close()
	_ = p.data.Close()
}

// before returns how many objects have a lower first byte.
func (p *pack) before(first int) int {
	if first == 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(p.fanOut[4*(first-1):]))
}

// find returns where an object starts. It leaves those beyond 2 GiB to git.
func (p *pack) find(hash plumbing.Hash) (offset int64, found bool) {
	i, found := p.position(hash)
	if !found {
		return 0, false
	}
	var word [4]byte
	_, err := p.index.ReadAt(word[:], int64(indexHeadSize+p.before(256)*(hashSize+4)+i*4))
	offset = int64(binary.BigEndian.Uint32(word[:]))
	return offset, err == nil && offset <= math.MaxInt32
}

// position searches the index's sorted names. Each read is a system call, so
// the last few hundred are read at once.
func (p *pack) position(hash plumbing.Hash) (i int, found bool) {
	const atOnce = 400
	var buffer [atOnce * hashSize]byte
	names := func(from, n int) []byte {
		_, _ = p.index.ReadAt(buffer[:n*hashSize], int64(indexHeadSize+from*hashSize)) // the object is checked against its name in the end
		return buffer[:n*hashSize]
	}
	from, to := p.before(int(hash[0])), p.before(int(hash[0])+1)
	for to-from > atOnce {
		if middle := (from + to) / 2; bytes.Compare(hash[:], names(middle, 1)) < 0 {
			to = middle
		} else {
			from = middle
		}
	}
	last := names(from, max(to-from, 0))
	i, found = sort.Find(len(last)/hashSize, func(i int) int { return bytes.Compare(hash[:], last[i*hashSize:][:hashSize]) })
	return from + i, found
}

// packed reads an object from the packs that were there when it was first called.
func (r *Reader) packed(hash plumbing.Hash) (Object, error) {
	if !r.listed {
		r.listed = true
		files, _ := os.ReadDir(r.path("objects/pack")) // without it there are none
		for _, file := range files {
			if stem, isIndex := strings.CutSuffix(file.Name(), ".idx"); isIndex && len(r.packs) < mostPacks {
				if p, err := openPack(r.path("objects/pack/" + stem)); err == nil {
					r.packs = append(r.packs, p)
				}
			}
		}
	}
	for _, p := range r.packs {
		if offset, found := p.find(hash); found {
			return r.unpack(p, offset)
		}
	}
	return Object{}, errUnknown
}

// unpack follows deltas down to a whole object, and applies them on the way back.
func (r *Reader) unpack(p *pack, offset int64) (Object, error) {
	type delta struct {
		offset  int64
		content []byte
	}
	var deltas []delta
	object, base, err := r.entry(p, offset)
	for err == nil && object.Kind.IsDelta() && len(deltas) < deepest {
		deltas, offset = append(deltas, delta{offset, object.Content}), base
		object, base, err = r.entry(p, offset)
	}
	if err != nil || object.Kind.IsDelta() {
		return Object{}, errUnknown
	}
	var spare []byte
	for _, delta := range slices.Backward(deltas) {
		patched, err := applyDelta(spare[:0], object.Content, delta.content)
		if err != nil {
			return Object{}, err
		}
		spare = object.Content
		if r.bases.keep(place{p, offset}, object) {
			spare = nil
		}
		object.Content, offset = patched, delta.offset
	}
	return object, nil
}

// place is where an object starts.
type place struct {
	pack   *pack
	offset int64
}

// baseCache holds the small objects that deltas were applied to. Objects that
// are read together mostly lie on the same chains.
type baseCache struct {
	objects map[place]Object
	size    int
}

// keep reports whether it holds the object, which nobody may change then. It starts afresh when it is full.
func (c *baseCache) keep(at place, object Object) bool {
	const room, overhead = 2 << 20, 128
	if _, held := c.objects[at]; held || len(object.Content) > small {
		return held
	}
	if c.objects == nil || c.size > room {
		*c = baseCache{objects: map[place]Object{}}
	}
	c.objects[at] = object
	c.size += cap(object.Content) + overhead
	return true
}

// entry reads what a pack has at an offset. For a delta it says where the base is.
func (r *Reader) entry(p *pack, offset int64) (object Object, base int64, err error) {
	if whole, held := r.bases.objects[place{p, offset}]; held {
		return whole, 0, nil
	}
	r.buffer.Reset(io.NewSectionReader(p.data, offset, math.MaxInt32))
	next := func() (b byte) {
		if err == nil {
			b, err = r.buffer.ReadByte()
		}
		return b
	}
	b := next()
	object.Kind = plumbing.ObjectType(b >> 4 & 7)
	size := uint64(b & 15)
	for shift := 4; b&0x80 != 0; shift += 7 {
		b = next()
		size |= uint64(b&0x7f) << shift
	}
	switch object.Kind {
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
	case plumbing.OFSDeltaObject:
		back := int64(-1)
		for b = 0x80; b&0x80 != 0 && back < offset; {
			b = next()
			back = (back+1)<<7 | int64(b&0x7f)
		}
		base = offset - back
	case plumbing.REFDeltaObject:
		var name plumbing.Hash
		for i := range name {
			name[i] = next()
		}
		var found bool
		if base, found = p.find(name); !found {
			err = errUnknown
		}
	default:
		err = errUnknown
	}
	if err == nil {
		err = r.startInflating()
	}
	if err != nil || base < 0 {
		return object, 0, errUnknown
	}
	object.Content, err = r.readWhole(r.zlib, size)
	return object, base, err
}

// applyDelta appends to out what a delta makes of base. It has two sizes, and
// then instructions: to copy a part of base, or to insert the bytes that follow.
func applyDelta(out, base, delta []byte) ([]byte, error) {
	rest := bytes.NewBuffer(delta)
	baseSize, baseErr := binary.ReadUvarint(rest)
	size, err := binary.ReadUvarint(rest)
	if baseErr != nil || err != nil || baseSize != uint64(len(base)) || size > largest {
		return nil, errUnknown
	}
	out = slices.Grow(out, int(size))
	for rest.Len() > 0 && len(out) <= int(size) {
		instruction := rest.Next(1)[0]
		if instruction&0x80 == 0 {
			if instruction == 0 || int(instruction) > rest.Len() {
				return nil, errUnknown
			}
			out = append(out, rest.Next(int(instruction))...)
			continue
		}
		// Its low bits say which bytes of the start (four) and of the length (three) follow.
		var both uint64
		for i := range 7 {
			if instruction>>i&1 == 1 && err == nil {
				var b byte
				b, err = rest.ReadByte()
				both |= uint64(b) << (8 * i)
			}
		}
		start, length := both&math.MaxUint32, both>>32
		if length == 0 {
			length = 1 << 16
		}
		if err != nil || start+length > baseSize {
			return nil, errUnknown
		}
		out = append(out, base[start:start+length]...)
	}
	if len(out) != int(size) {
		return nil, errUnknown
	}
	return out, nil
}
