package dismissal

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/source"
	"gitbaton/chains/findings"
	"gitbaton/gitops"
)

// Subject is a finding, as far as dismissals need it.
type Subject struct {
	findings.Finding
	ID string
	// Scanned means that it is a secret which the scanner found.
	Scanned bool
}

// entry is a dismissal, with how it stands to a change.
type entry struct {
	Dismissal
	// isNew means that the change's base does not have it.
	isNew bool
	// trusted is false if only the change itself has it. It then covers no critical finding.
	trusted bool
}

// Set is the dismissals that bear on one change. It reads nothing until it is asked.
type Set struct {
	store     *Store
	base, tip gitops.Hash
	entries   func() []entry
	texts     map[version]*text
}

// version is a file of a tree.
type version struct {
	tree gitops.Hash
	path string
}

// For returns the dismissals for the change between two trees, either of which may be zero.
func (s *Store) For(base, tip gitops.Hash) *Set {
	set := &Set{store: s, base: base, tip: tip, texts: map[version]*text{}}
	set.entries = sync.OnceValue(func() (entries []entry) {
		trusted, before := s.trusted(), s.inTree(base)
		for _, d := range trusted.sorted() {
			_, old := before[d.File]
			entries = append(entries, entry{d, !old, true})
		}
		for _, d := range s.inTree(tip).sorted() {
			// The user's own edit of a file replaces the committed one, but the policy's does not hide the change's.
			if other, known := trusted[d.File]; !known || !s.Policy.IsZero() && !reflect.DeepEqual(d, other) {
				entries = append(entries, entry{d, !reflect.DeepEqual(d, before[d.File]), false})
			}
		}
		return entries
	})
	return set
}

// Arriving lists the dismissals that the change adds or edits.
func (s *Set) Arriving() []Dismissal {
	before := s.store.inTree(s.base)
	return slices.DeleteFunc(s.store.inTree(s.tip).sorted(), func(d Dismissal) bool { return reflect.DeepEqual(d, before[d.File]) })
}

// Holds reports whether a path is a valid dismissal before or after the change, and nothing else after it.
func (s *Set) Holds(name string) bool {
	if !IsFile(name) {
		return false
	}
	_, valid := s.store.inTree(s.tip)[name]
	file, err := s.store.Repo.Lookup(s.tip, name)
	return valid || err == nil && !file.Exists()
}

// read returns the text of a file, or nil if it has none.
func (s *Set) read(tree gitops.Hash, path string) *text {
	v := version{tree, path}
	if _, known := s.texts[v]; !known && !tree.IsZero() {
		s.texts[v] = nil
		if content, err := s.store.Repo.ReadFile(tree, path); err == nil {
			s.texts[v] = new(newText(s.store.Mask(string(content))))
		} else if !errors.Is(err, gitops.ErrNotFound) {
			s.store.warn(fmt.Errorf("read %s for its dismissal: %w", path, err))
		}
	}
	return s.texts[v]
}

// site is where a finding stands.
type site struct {
	tree gitops.Hash
	// text is nil if there is no such file.
	text  *text
	quote []string
	// places has where the quote stands, the finding's own place first.
	places []span
}

func (s *Set) siteOf(f Subject) site {
	at := site{tree: s.tip, quote: newText(s.store.Mask(f.Quote)).lines}
	if f.Removed || s.read(s.tip, f.Path) == nil {
		at.tree = s.base
	}
	at.text = s.read(at.tree, f.Path)
	if at.text == nil {
		return at
	}
	if i := slices.Index(at.text.numbers, f.Line); i >= 0 && len(at.quote) == 0 {
		at.quote = at.text.lines[i : i+1]
	}
	at.places = at.text.places(at.quote, f.Line)
	return at
}

// hasLeft reports whether a dismissal's code is no longer in the file that it names.
func (s *Set) hasLeft(d Dismissal, tree gitops.Hash) bool {
	old := s.read(tree, d.Path)
	if old == nil || d.Content != "" {
		return old == nil
	}
	_, there := d.locate(*old, false)
	return !there
}

// isAbout reports whether a finding is the one that was dismissed, however grave it is.
func (s *Set) isAbout(e entry, f Subject, at site) bool {
	samePath := e.Path == f.Path
	switch {
	case e.ID == f.ID:
		return true
	case f.Scanned || f.Distinct || e.Removed != f.Removed || slices.Contains(e.Except, f.ID):
		return false
	case len(at.places) > 0:
		place, found := e.locate(*at.text, !samePath)
		return found && place.overlaps(at.places[0]) && (samePath || s.hasLeft(e.Dismissal, at.tree))
	case len(at.quote) > 0: // a remembered finding, whose code has gone since
		return samePath && slices.EqualFunc(newText(e.Code).lines, at.quote, sameLine)
	case at.text != nil:
		return e.Content == at.text.digest() && (samePath || s.hasLeft(e.Dismissal, at.tree))
	}
	// With no code to hold on to, a dismissal must not outlive its own change.
	return e.isNew && samePath && e.Code == "" && strings.EqualFold(e.Title, f.Title)
}

// Find returns the dismissal of a finding. If all that it has is one that the change
// may not bring for itself, that is returned, and honoured is false.
func (s *Set) Find(f Subject) (d Dismissal, honoured bool) {
	covers := func(severity string) bool {
		return findings.SeverityRank(f.Severity) <= findings.SeverityRank(severity)
	}
	if old, found := byID.Get(s.store.Repo, f.ID); found && covers(old.Severity) {
		return Dismissal{ID: f.ID, Path: f.Path, Title: f.Title, Reason: old.Reason, Severity: old.Severity, By: s.store.Repo.User().Name}, true
	}
	var at site
	if len(s.entries()) > 0 && !f.Scanned {
		at = s.siteOf(f)
	}
	for _, e := range s.entries() { // the trusted ones come first
		if covers(e.Severity) && s.isAbout(e, f, at) {
			return e.Dismissal, e.trusted || !strings.EqualFold(f.Severity, "critical")
		}
	}
	return Dismissal{}, false
}

// In lists the dismissals whose code is in one of those files, each with its present place and code.
func (s *Set) In(paths []string) (found []Dismissal) {
	changed := map[string]bool{}
	for _, path := range paths {
		changed[path] = true
	}
	for _, e := range s.entries() {
		tree, files := s.tip, []string{e.Path}
		if e.Removed {
			tree = s.base
		}
		if file, _ := s.store.Repo.Lookup(tree, e.Path); file.Exists() && !changed[e.Path] {
			continue
		}
		if s.hasLeft(e.Dismissal, tree) {
			files = paths
		}
		for _, path := range files {
			if d, there := e.in(s.read(tree, path), path); there && changed[path] {
				found = append(found, d)
				break
			}
		}
	}
	return found
}

// in returns the dismissal as it stands in a file, if it does.
func (d Dismissal) in(t *text, path string) (Dismissal, bool) {
	if t == nil {
		return d, false
	}
	place, there := d.locate(*t, path != d.Path)
	if there {
		d.Line, d.Code = t.numbers[place.start], strings.Join(t.lines[place.start:place.end], "\n")
	}
	d.Path = path
	return d, there || d.Content != "" && d.Content == t.digest()
}

// Draft returns the dismissal of a finding. Those of the others that are on the
// same code were reported beside it, so it leaves them open.
func (s *Set) Draft(f Subject, others []Subject, reason string) Dismissal {
	d := Dismissal{
		ID: f.ID, Path: f.Path, Line: f.Line, Removed: f.Removed, Severity: strings.ToLower(f.Severity),
		Title: s.store.Mask(f.Title), Reason: s.store.Mask(gitops.OneLine(reason)), By: s.store.Repo.User().Name,
	}
	if f.Scanned {
		return d
	}
	at := s.siteOf(f)
	d.Code = strings.Join(at.quote, "\n")
	if len(at.places) > 0 {
		d.Near, d.Repeated = at.text.near(at.places[0]), len(at.places) > 1
	} else if len(at.quote) == 0 && at.text != nil {
		d.Content = at.text.digest()
	}
	for _, other := range others {
		if other.ID != f.ID && other.Path == f.Path && s.isAbout(entry{Dismissal: d}, other, s.siteOf(other)) {
			d.Except = append(d.Except, other.ID)
		}
	}
	if aboutSecret().MatchString(f.Category + " " + f.Title + " " + f.Detail + " " + d.Code) {
		d.hideCode()
	}
	return d
}

// aboutSecret matches what is said of the secrets that a reviewer sees and the scanner does not.
var aboutSecret = source.Pattern(`(?i)secret|passw|passphrase|credential|token|(api|access|private|signing|encryption).?key|hard.?coded`)

// value matches what could be a secret in a line of code: a word after a quote, a colon or an equals sign.
var value = source.Pattern("[\"'`:=] ?([^\\s\"'`:=,;()@]{6,})")

// hideCode leaves of the code only its digests, and takes its values out of the title and the reason.
func (d *Dismissal) hideCode() {
	for _, match := range value().FindAllStringSubmatch(d.Code, -1) {
		d.Title, d.Reason = strings.ReplaceAll(d.Title, match[1], "..."), strings.ReplaceAll(d.Reason, match[1], "...")
	}
	lines := newText(d.Code).lines
	for i, line := range lines {
		lines[i] = hide(line)
	}
	d.Code = strings.Join(lines, "\n")
}
