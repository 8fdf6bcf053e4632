// Package direct reads objects and refs from a repository's files. A short job
// asks for a few dozen, and starting a git for them would be a tenth of its time.
// A long one asks for many thousands, and would spend most of it on round trips.
//
// It answers only where git would say the same. For all else, faults included,
// it reports that it does not know, and the caller asks git.
package direct

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // it is how git names objects
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"gitbaton/gitops/disk"
)

const (
	// largest is the size of the largest object, and of the largest file of refs, that is read for an answer.
	largest = 256 << 10
	// small is the size up to which reading an object is always quicker than asking for it.
	small = 32 << 10
	// allowance is how many bytes of larger ones are unpacked before git, with its caches, is the quicker.
	allowance = 16 << 20
)

var errUnknown = errors.New("left to git")

// Object is an object's kind and content, which the caller must not change.
type Object struct {
	Kind    plumbing.ObjectType
	Content []byte
}

// Reader reads one checkout's repository. It is safe for concurrent use.
type Reader struct {
	gitDir, commonDir string
	usable            func() bool

	mu       sync.Mutex
	packs    []*pack
	listed   bool
	bases    baseCache
	unpacked int
	buffer   *bufio.Reader
	zlib     io.ReadCloser
}

// Open returns a Reader, which opens no file until it is asked. The caller closes it.
func Open(gitDir, commonDir string) *Reader {
	r := &Reader{gitDir: gitDir, commonDir: commonDir, buffer: bufio.NewReader(nil)}
	r.usable = sync.OnceValue(r.isPlain)
	return r
}

// Close closes its files.
func (r *Reader) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.packs {
		p.close()
	}
	r.packs, r.listed, r.bases = nil, false, baseCache{}
}

func (r *Reader) path(name string) string { return filepath.Join(r.commonDir, name) }

// isPlain reports whether refs are files, and no object stands in for another.
func (r *Reader) isPlain() bool {
	const longest = 4 << 20 // it is read only this once
	packed, err := r.packedRefs(longest)
	replacements, _ := os.ReadDir(r.path("refs/replace")) // there is seldom such a folder
	return err == nil && !bytes.Contains(packed, []byte(" refs/replace/")) && len(replacements) == 0 &&
		os.Getenv("GIT_REPLACE_REF_BASE")+os.Getenv("GIT_REFERENCE_BACKEND") == "" &&
		disk.IsDir(r.path("refs/heads")) // with reftable it is a file
}

// Object returns an object, if it is small and in the repository itself.
func (r *Reader) Object(hash plumbing.Hash) (_ Object, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.usable() {
		return Object{}, false
	}
	object, err := r.packed(hash)
	if err != nil {
		object, err = r.loose(hash)
	}
	return object, err == nil && object.isNamed(hash)
}

// isNamed checks the content against its name, so that no fault in a file, or in our reading of it, gives a wrong answer.
func (o Object) isNamed(hash plumbing.Hash) bool {
	sum := sha1.New() //nolint:gosec // it is how git names objects
	fmt.Fprintf(sum, "%s %d\x00", o.Kind, len(o.Content))
	sum.Write(o.Content)
	return bytes.Equal(sum.Sum(nil), hash[:])
}

// loose reads a file that holds, compressed, "KIND SIZE", a NUL and the content.
func (r *Reader) loose(hash plumbing.Hash) (Object, error) {
	name := hash.String()
	file, err := os.Open(r.path("objects/" + name[:2] + "/" + name[2:]))
	if err != nil {
		return Object{}, err
	}
	defer file.Close()
	r.buffer.Reset(file)
	if err := r.startInflating(); err != nil {
		return Object{}, err
	}
	const longestHeader = 32
	plain := bufio.NewReaderSize(r.zlib, longestHeader)
	header, err := plain.ReadSlice(0)
	word, number, _ := strings.Cut(strings.TrimSuffix(string(header), "\x00"), " ")
	kind, kindErr := plumbing.ParseObjectType(word)
	size, sizeErr := strconv.ParseUint(number, 10, 64)
	if err := errors.Join(err, kindErr, sizeErr); err != nil {
		return Object{}, err
	}
	content, err := r.readWhole(plain, size)
	return Object{kind, content}, err
}

// startInflating has r.zlib read from r.buffer.
func (r *Reader) startInflating() (err error) {
	if r.zlib != nil {
		return r.zlib.(zlib.Resetter).Reset(r.buffer, nil)
	}
	r.zlib, err = zlib.NewReader(r.buffer)
	return err
}

// readWhole reads so many bytes, and counts them against the allowance.
func (r *Reader) readWhole(stream io.Reader, size uint64) ([]byte, error) {
	if size > small {
		if size > largest || r.unpacked > allowance {
			return nil, errUnknown
		}
		r.unpacked += int(size)
	}
	content := make([]byte, size)
	_, err := io.ReadFull(stream, content)
	return content, err
}
