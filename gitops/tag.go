package gitops

import (
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
)

// Peeled is what a revision names, with its annotated tags taken off.
type Peeled struct {
	// Tags are the tags on the way, outermost first.
	Tags []Tag
	// Of these, the one that the last tag points at is set.
	Commit, Tree, Blob Hash
}

// Tag is an annotated tag.
type Tag struct {
	Hash          Hash
	Name, Message string
}

// Peel follows a revision through annotated tags.
func (r *Repo) Peel(revision string) (peeled Peeled, err error) {
	found, err := r.catFile(revision, nil)
	for err == nil && found.kind == plumbing.TagObject.String() {
		var content []byte
		if content, err = r.read(plumbing.TagObject, found.hash); err != nil {
			return peeled, fmt.Errorf("read the tag %s: %w", found.hash, err)
		}
		tag := decodeHeaded(content)
		peeled.Tags = append(peeled.Tags, Tag{found.hash, tag.first("tag"), tag.message})
		found, err = r.catFile(tag.first("object"), nil)
	}
	switch found.kind {
	case plumbing.CommitObject.String():
		peeled.Commit = found.hash
	case plumbing.TreeObject.String():
		peeled.Tree = found.hash
	default:
		peeled.Blob = found.hash
	}
	return peeled, err
}
