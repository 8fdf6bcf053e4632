package gitops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Ref is a full reference name, such as refs/heads/main.
type Ref string

const branchPrefix = "refs/heads/"

// Branch returns the ref of a branch.
func Branch(name string) Ref { return Ref(branchPrefix + name) }

// Short returns a branch's name as people write it.
func (r Ref) Short() string { return strings.TrimPrefix(string(r), branchPrefix) }

// ErrRefMoved means that a ref was not where its update expected it.
var ErrRefMoved = errors.New("moved by someone else")

// RefUpdate points Ref at To, or deletes it if To is zero, provided that it
// points at From (zero: that it does not exist). A symbolic ref is replaced,
// not followed.
type RefUpdate struct {
	Ref      Ref
	From, To Hash
	// Force skips the comparison with From.
	Force bool
}

func (u RefUpdate) deletes() bool { return u.To.IsZero() }

// UpdateRefs makes all of the updates or none. A deletion may wait for `git gc`.
func (r *Repo) UpdateRefs(updates ...RefUpdate) error {
	var script strings.Builder
	for _, u := range updates {
		if strings.ContainsRune(string(u.Ref), 0) {
			return fmt.Errorf("%q is not a valid ref", u.Ref)
		}
		from := u.From.String()
		if u.Force {
			from = ""
		}
		fmt.Fprintf(&script, "option no-deref\x00update %s\x00%s\x00%s\x00", u.Ref, u.To, from)
	}
	err := r.commitBesideGC(script.String(), updates)
	if err == nil {
		return nil
	}
	// Git's wording varies with its version and backend; the refs do not.
	for _, u := range updates {
		if now, readErr := r.ReadRef(u.Ref); readErr == nil && !u.Force && now != u.From {
			return fmt.Errorf("%s was %w", u.Ref, ErrRefMoved)
		}
	}
	return err
}

// MoveRef points ref at to, and fails with ErrRefMoved unless it still points at from.
func (r *Repo) MoveRef(ref Ref, from, to Hash) error {
	return r.UpdateRefs(RefUpdate{Ref: ref, From: from, To: to})
}

// ReadRef returns what ref points at, or zero if it does not exist.
func (r *Repo) ReadRef(ref Ref) (Hash, error) {
	if hash, known := r.direct.Ref(string(ref)); known && hash.IsZero() {
		return hash, nil
	}
	found, err := r.catFile(string(ref), nil)
	if errors.Is(err, ErrNotFound) {
		return Hash{}, nil
	}
	return found.hash, err
}

// Pointer is a ref and what it points at.
type Pointer struct {
	Ref  Ref
	Hash Hash
}

// Refs lists, by name, the refs that match a pattern: a glob, or a prefix
// that ends at a slash.
func (r *Repo) Refs(ctx context.Context, patterns ...string) ([]Pointer, error) {
	if refs, known := r.direct.RefsIn(patterns...); known {
		var pointers []Pointer
		for _, name := range slices.Sorted(maps.Keys(refs)) {
			pointers = append(pointers, Pointer{Ref: Ref(name), Hash: refs[name]})
		}
		return pointers, nil
	}
	out, err := r.git(ctx, call{args: append([]string{"for-each-ref", "--format=%(objectname)%09%(refname)", "--"}, patterns...)})
	return parsePointers(out), err
}

// parsePointers reads lines of an object's name, a tab and a ref.
func parsePointers(out []byte) (pointers []Pointer) {
	for line := range strings.Lines(string(out)) {
		hash, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		pointers = append(pointers, Pointer{Ref: Ref(ref), Hash: ParseHash(hash)})
	}
	return pointers
}

// CurrentBranch returns the branch that is checked out, or "" on a detached HEAD.
func (c *Checkout) CurrentBranch(ctx context.Context) (Ref, error) {
	if ref, plain := c.plainHead(); plain {
		return ref, nil
	}
	ref, err := c.line(ctx, "symbolic-ref", "--quiet", "HEAD")
	if answeredNo(err) {
		return "", nil
	}
	return Ref(ref), err
}

// plainHead spares a process where the files leave no doubt: HEAD holds a commit,
// or names a branch whose own file holds one. With reftable it names no such branch.
func (c *Checkout) plainHead() (branch Ref, plain bool) {
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(c.GitDir, name)) // git is then asked
		return strings.TrimSuffix(string(text), "\n")
	}
	// A link is the old form of a symbolic ref.
	if info, err := os.Lstat(filepath.Join(c.GitDir, "HEAD")); c.GitDir == "" || err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	head := read("HEAD")
	if name, found := strings.CutPrefix(head, "ref: "+branchPrefix); found {
		return Branch(name), filepath.IsLocal(name) && !ParseHash(read(branchPrefix+name)).IsZero()
	}
	return "", !ParseHash(head).IsZero()
}

// PrepareToCommit starts the git that moves refs, so that the first move need not wait for it.
func (r *Repo) PrepareToCommit() { r.refs.prepare() }
