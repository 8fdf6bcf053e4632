package step

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/redact"
	"gitbaton/gitops"
)

// hasScope reports whether there are files that a step may not change.
func (r *Runner) hasScope(spec Spec) bool {
	return len(r.Options.Scope) > 0 || spec.itemServed() != nil
}

// itemServed returns the step of a fan-out over paths that the step is, or works for, or nil.
func (s Spec) itemServed() *Spec {
	switch {
	case s.isPathItem():
		return &s
	case s.parent != nil:
		return s.parent.spec.itemServed()
	}
	return nil
}

// scopeName says whose scope bounds a step.
func (s Spec) scopeName() string {
	if s.itemServed() != nil {
		return "its item's scope"
	}
	return "the run's scope"
}

// inScope reports whether a step may change a file.
//
// An item of a fan-out over paths never changes another's. Unless the user has
// given a scope, it also leaves alone the files that all items share: hundreds
// of edits to one of those would each conflict with the others.
func (r *Runner) inScope(spec Spec, name string) bool {
	if redact.IsNote(r.Run.ID, name) {
		return true
	}
	item := spec.itemServed()
	if allowed := r.scope.Allows(name); !allowed || item == nil {
		return allowed
	}
	items, err := r.itemsOf(item.FanOut)
	if err != nil {
		return false
	}
	if owner, owned := items.ownerOf(name); owned {
		return owner.Path == item.Item.Path
	}
	if len(r.Options.Scope) > 0 || item.FanOut.Paths.By == chains.ByFile && isNamedAfter(name, item.Item.Path) {
		return true
	}
	before, err := r.Run.Repo.Lookup(item.Base.Tree, name)
	return err == nil && !before.Exists()
}

// pathItems is the list of a fan-out over paths.
type pathItems struct {
	byPath map[string]chains.Item
	globs  plan.Scope
}

// itemsOf reads a fan-out's list, once for all its steps.
func (r *Runner) itemsOf(f *chains.FanOut) (pathItems, error) {
	read, _ := r.pathItems.LoadOrStore(f, sync.OnceValues(func() (pathItems, error) {
		all, err := f.Items("")
		items := pathItems{byPath: make(map[string]chains.Item, len(all))}
		for _, item := range all {
			items.byPath[item.Path] = item
		}
		if err == nil {
			items.globs, err = plan.NewScope(f.Paths.Globs)
		}
		return items, err
	}))
	return read.(func() (pathItems, error))()
}

// ownerOf returns the item that is a file, or the nearest folder around it.
// The repository's root, as an item, has only the files that lie directly in it.
func (p pathItems) ownerOf(name string) (item chains.Item, owned bool) {
	for at := name; at != "."; at = path.Dir(at) {
		if item, owned = p.byPath[at]; owned {
			return item, true
		}
	}
	item, owned = p.byPath["."]
	return item, owned && path.Dir(name) == "."
}

// isNamedAfter reports whether a file goes with another by its name: as its header
// in the same folder, or as its test, which projects keep in any folder.
func isNamedAfter(name, item string) bool {
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	own := regexp.QuoteMeta(stem(item))
	isTest := regexp.MustCompile(fmt.Sprintf(`^(?i:test_?%[1]s|%[1]s[._-]?(tests?|spec))$`, strings.ToValidUTF8(own, ".")))
	return isTest.MatchString(stem(name)) || stem(name) == stem(item) && path.Dir(name) == path.Dir(item)
}

// OutOfScope returns the changes that a step may not make, of those that lead to after.
func (r *Runner) OutOfScope(spec Spec, after gitops.Hash) ([]gitops.Change, error) {
	if !r.hasScope(spec) {
		return nil, nil
	}
	changes, err := r.Run.Repo.Changes(spec.given(), after)
	return slices.DeleteFunc(changes, func(c gitops.Change) bool { return r.inScope(spec, c.Path) }), err
}
