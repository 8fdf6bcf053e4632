package gitops

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"gitbaton/gitops/disk"
)

// Hash names an object. Its zero value names none.
type Hash = plumbing.Hash

// ErrNotFound means that there is no such object, revision or path.
var ErrNotFound = errors.New("not found")

// ParseHash reads a full object name; anything else gives the zero Hash.
func ParseHash(text string) (hash Hash) {
	if len(text) != hex.EncodedLen(len(hash)) {
		return Hash{}
	}
	if _, err := hex.Decode(hash[:], []byte(text)); err != nil {
		return Hash{}
	}
	return hash
}

// BlobHash returns the name that content has as a blob.
func BlobHash(content []byte) Hash { return plumbing.ComputeHash(plumbing.BlobObject, content) }

// header is cat-file's first line about an object.
type header struct {
	hash Hash
	kind string
	size int64
}

// catFile asks for an object's header and, if into is not nil, its content.
func (r *Repo) catFile(name string, into *[]byte) (found header, err error) {
	if name == "" || strings.ContainsAny(name, "\n\r\x00") {
		return header{}, fmt.Errorf("%q: %w", name, ErrNotFound)
	}
	if found, content, known := r.findDirectly(name); known {
		if into != nil {
			*into = content
		}
		return found, nil
	}
	return r.askGit(name, into)
}

// askGit is catFile with no cache in between.
func (r *Repo) askGit(name string, into *[]byte) (found header, err error) {
	command := "info "
	if into != nil {
		command = "contents "
	}
	err = r.reader.ask(func(b *batch) error {
		line, err := b.request(command + name + "\n")
		if err != nil || strings.HasSuffix(line, " missing") || strings.HasSuffix(line, " ambiguous") {
			return err
		}
		fields := strings.Fields(line)
		if len(fields) != 3 {
			return fmt.Errorf("unexpected answer %q", line)
		}
		found = header{hash: ParseHash(fields[0]), kind: fields[1]}
		if found.size, err = strconv.ParseInt(fields[2], 10, 64); err != nil || into == nil {
			return err
		}
		*into = make([]byte, found.size)
		if _, err := io.ReadFull(b.out, *into); err != nil {
			return err
		}
		_, err = b.out.Discard(1)
		return err
	})
	if err == nil && found.hash.IsZero() {
		err = fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return found, err
}

// findDirectly is catFile without a process, for a hash or a full ref.
func (r *Repo) findDirectly(name string) (found header, content []byte, known bool) {
	hash := ParseHash(name)
	if hash.IsZero() {
		hash, _ = r.direct.Ref(name)
	}
	if hash.IsZero() {
		return header{}, nil, false
	}
	// Two goroutines often want the same blob at once, and the second takes what the first has read.
	r.objects.filling.Lock()
	defer r.objects.filling.Unlock()
	if content, found := r.objects.get(hash, plumbing.BlobObject); found {
		return header{hash, "blob", int64(len(content))}, content, true
	}
	object, known := r.direct.Object(hash)
	if known {
		r.objects.put(hash, object.Kind, object.Content) // who asks for a size asks for the content next
	}
	return header{hash, object.Kind.String(), int64(len(object.Content))}, object.Content, known
}

// ancestorDirectly resolves the likes of HEAD~2 without a process.
func (r *Repo) ancestorDirectly(revision string) (hash Hash, known bool) {
	const farthest = 16
	name, digits, _ := strings.Cut(revision, "~")
	steps, err := strconv.ParseUint(cmp.Or(digits, "1"), 10, 8)
	// These two files change who a commit's parents are.
	if name == revision || err != nil || steps > farthest ||
		disk.Exists(filepath.Join(r.CommonDir, "shallow")) || disk.Exists(filepath.Join(r.CommonDir, "info", "grafts")) {
		return Hash{}, false
	}
	for ; ; steps-- {
		found, content, known := r.findDirectly(name)
		if !known || found.kind != "commit" || steps == 0 {
			return found.hash, known && found.kind == "commit"
		}
		commit, err := decodeHeaded(content).commit(found.hash)
		if err != nil || len(commit.Parents) == 0 {
			return Hash{}, false
		}
		name = commit.Parents[0].String()
	}
}

// read returns the content of an object of the given kind.
func (r *Repo) read(kind plumbing.ObjectType, hash Hash) (content []byte, err error) {
	if content, found := r.objects.get(hash, kind); found {
		return content, nil
	}
	found, err := r.catFile(hash.String(), &content)
	if err != nil {
		return nil, err
	}
	if found.kind != kind.String() {
		return nil, fmt.Errorf("%s is a %s, not a %s", hash, found.kind, kind)
	}
	r.objects.put(hash, kind, content)
	return content, nil
}

// Resolve returns the commit that a revision names, or ErrNotFound.
func (r *Repo) Resolve(revision string) (Hash, error) {
	if hash, known := r.ancestorDirectly(revision); known {
		return hash, nil
	}
	found, err := r.catFile(revision, nil)
	if err == nil && found.kind != "commit" {
		found, err = r.catFile(found.hash.String()+"^{commit}", nil)
	}
	return found.hash, err
}

// Size returns an object's size in bytes, without reading it.
func (r *Repo) Size(hash Hash) (int64, error) {
	if content, found := r.objects.get(hash, plumbing.BlobObject); found {
		return int64(len(content)), nil
	}
	found, err := r.catFile(hash.String(), nil)
	return found.size, err
}

// ReadBlob returns a blob's content, which the caller must not change.
func (r *Repo) ReadBlob(hash Hash) ([]byte, error) {
	return r.read(plumbing.BlobObject, hash)
}

// WriteBlob stores content as a blob.
func (r *Repo) WriteBlob(content []byte) (Hash, error) {
	return r.write(plumbing.BlobObject, content)
}
