package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/chains/engine"
	"gitbaton/chains/findings"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/dismissal"
	"gitbaton/hooks/review/ranges"
)

// subject returns the finding as dismissals see it.
func (f Finding) subject() dismissal.Subject {
	s := dismissal.Subject{Finding: f.Finding, ID: f.ID, Scanned: f.Rule != ""}
	if len(f.Code) < longestExcerpt { // a verdict of release 1 has no quote
		s.Quote = cmp.Or(f.Quote, f.Code)
	}
	return s
}

// mark says of a finding whether it is dismissed, and whether it blocks.
func (f *Finding) mark(set *dismissal.Set, failOn string) {
	d, honoured := set.Find(f.subject())
	f.Dismissed, f.DismissedBy, f.DismissalFile = "", "", d.File
	if honoured {
		f.Dismissed, f.DismissedBy = d.Reason, d.By
	}
	f.Blocking = !honoured && findings.SeverityRank(f.Severity) >= findings.SeverityRank(failOn)
}

// FindingOf returns what a dismissal says of its finding.
func FindingOf(d dismissal.Dismissal) Finding {
	said := findings.Finding{Severity: d.Severity, Path: d.Path, Line: d.Line, Quote: d.Code, Removed: d.Removed, Title: d.Title}
	return Finding{ID: d.ID, Finding: said, Dismissed: d.Reason, DismissedBy: d.By, DismissalFile: d.File}
}

// dismissedIn returns what was dismissed in the files of a change, for its reviewers to be shown.
func (g *Gate) dismissedIn(r ranges.Range, c diff.Change) (shown []Finding) {
	// Those left out are matched all the same.
	const mostShown, longestText = 30, 400
	for _, d := range g.dismissalStore.For(r.Base.Tree, r.Tip.Tree).In(c.Paths) {
		if len(shown) == mostShown {
			break
		}
		for _, text := range []*string{&d.Code, &d.Reason, &d.Title} {
			*text = fmt.Sprintf("%.*s", longestText, *text)
		}
		shown = append(shown, FindingOf(d))
	}
	return shown
}

// Desk is where a user reads and answers what reviews have found.
type Desk struct {
	repo  *gitops.Repo
	store *dismissal.Store
}

// NewDesk returns the Desk of a checkout. Warn is told of dismissals that cannot be read.
func NewDesk(e *engine.Engine, warn func(string)) *Desk {
	return &Desk{repo: e.Repo, store: &dismissal.Store{Repo: e.Repo, Mask: e.Models.Mask, Warn: warn}}
}

// Dismissals lists those that are in force in the checkout.
func (d *Desk) Dismissals() []dismissal.Dismissal { return d.store.All() }

// Dismiss lets findings through, and writes a file for each. A finding is named by
// its id or as PATH:LINE. If one of them is unknown, none is dismissed.
func (d *Desk) Dismiss(names []string, reason string) (dismissed []Finding, err error) {
	if gitops.OneLine(reason) == "" {
		return nil, errors.New("say why the finding is wrong, with --reason TEXT; it goes on the record")
	}
	var chosen []Located
	for _, name := range list.Distinct(names) {
		found, err := d.findOrPlace(name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(d.store.All(), func(old dismissal.Dismissal) bool { return old.File == found.DismissalFile }) {
			return nil, fmt.Errorf("%s is dismissed already (%s); to dismiss it anew, first run `git baton review --reopen %s`", name, found.Dismissed, found.ID)
		}
		chosen = append(chosen, found)
	}
	for _, found := range chosen {
		f, err := d.dismiss(found, reason)
		if err != nil {
			return dismissed, err
		}
		dismissed = append(dismissed, f)
	}
	return dismissed, nil
}

func (d *Desk) dismiss(found Located, reason string) (Finding, error) {
	var others []dismissal.Subject
	for _, other := range found.In.Findings {
		others = append(others, other.subject())
	}
	f := found.Finding
	draft := d.setOf(found.In).Draft(f.subject(), others, reason)
	if err := d.store.Save(&draft); err != nil {
		return f, err
	}
	f.Dismissed, f.DismissedBy, f.DismissalFile, f.Blocking = draft.Reason, draft.By, draft.File, false
	if found.In.Commit == "" {
		return f, nil
	}
	return f, d.repo.AddToNote(trail.NotesRef, gitops.ParseHash(found.In.Commit), []string{dismissalLine(f)})
}

// findOrPlace also takes a place at which this clone knows no finding, since
// another's review, as in CI, may have found one there.
func (d *Desk) findOrPlace(name string) (Located, error) {
	found, unknown := d.Find(name)
	at := strings.LastIndexByte(name, ':')
	line, err := strconv.Atoi(name[at+1:])
	if unknown == nil || at < 0 || err != nil {
		return found, unknown
	}
	head, err := ranges.Resolve(d.repo, "")
	if err != nil {
		return found, err
	}
	text, err := d.repo.ReadFile(head.Tree, name[:at])
	if errors.Is(err, gitops.ErrNotFound) {
		return found, fmt.Errorf("HEAD has no file %s; give its path from the repository's root", name[:at])
	} else if err != nil {
		return found, err
	}
	lines := strings.Split(string(text), "\n")
	if line < 1 || line > len(lines) || strings.TrimSpace(lines[line-1]) == "" {
		return found, fmt.Errorf("%s has no code at line %d", name[:at], line)
	}
	found.In = Latest{Tree: head.Tree.String()}
	found.Finding.Finding = findings.Finding{Severity: "high", Path: name[:at], Line: line, Title: "A finding on this line"}
	return found, nil
}

// Reopen withdraws the dismissals of the findings that have those ids, and deletes their files.
func (d *Desk) Reopen(ids []string) (withdrawn []dismissal.Dismissal, err error) {
	for _, id := range list.Distinct(ids) {
		found, unknown := d.Find(id)
		matching := slices.DeleteFunc(d.store.All(), func(other dismissal.Dismissal) bool {
			return other.ID != id && other.Place() != id && other.File != found.DismissalFile
		})
		if len(matching) == 0 && found.Dismissed != "" && found.DismissalFile == "" {
			matching = []dismissal.Dismissal{{ID: found.ID, Path: found.Path, Line: found.Line, Title: found.Title, Reason: found.Dismissed}}
		}
		if len(matching) == 0 {
			return nil, cmp.Or(unknown, fmt.Errorf("this checkout has no dismissal of %s", id))
		}
		withdrawn = append(withdrawn, matching...)
	}
	for _, old := range withdrawn {
		if err := d.store.Remove(old); err != nil {
			return nil, err
		}
	}
	return withdrawn, nil
}
