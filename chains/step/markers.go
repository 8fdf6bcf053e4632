package step

import (
	"errors"
	"slices"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/gitops"
)

// unresolved lists the files of tree that still hold markers of the conflict, and
// the conflicts that never had any and are as the merge left them.
func unresolved(repo *gitops.Repo, conflict *merge.Conflict, tree gitops.Hash) (marked, untouched []string, err error) {
	changes, err := repo.Changes(conflict.Tree, tree)
	if err != nil {
		return nil, nil, err
	}
	// Git reported a conflict, and named no file that is there.
	if len(changes) == 0 && len(conflict.Conflicts) == 0 && len(conflict.Labels) > 0 {
		return nil, conflict.Names(), nil
	}
	changed, versions := list.Paths(changes), conflict.Versions()
	decided := decidedPaths(conflict, changed)
	// Markers can be copied or moved to any file.
	for _, name := range list.Distinct(slices.Concat(conflict.Conflicts, changed)) {
		isMarked, err := holdsMarkers(repo, conflict, tree, name, versions[name])
		switch {
		case err != nil:
			return nil, nil, err
		case isMarked:
			marked = append(marked, name)
		case !decided[name]:
			untouched = append(untouched, name)
		}
	}
	return marked, untouched, nil
}

// decidedPaths returns the changed paths, which are sorted, and all that share
// a conflict with one: to change one path is to decide on the others.
func decidedPaths(conflict *merge.Conflict, changed []string) map[string]bool {
	isChanged := func(name string) bool {
		_, found := slices.BinarySearch(changed, name)
		return found
	}
	decided := map[string]bool{}
	for _, name := range changed {
		decided[name] = true
	}
	for _, paths := range conflict.About {
		if slices.ContainsFunc(paths, isChanged) {
			for _, name := range paths {
				decided[name] = true
			}
		}
	}
	return decided
}

// holdsMarkers tests one file of a resolution. sides is empty unless the file
// is one of the conflicts.
func holdsMarkers(repo *gitops.Repo, conflict *merge.Conflict, tree gitops.Hash, name string, sides map[int]gitops.Entry) (bool, error) {
	entry, err := repo.Lookup(tree, name)
	if err != nil || !entry.Exists() {
		return false, err
	}
	if conflict.Labelled(name) {
		return true, nil
	}
	if !entry.IsFile() {
		return false, nil
	}
	now, err := repo.ReadBlob(entry.Hash)
	if err != nil {
		return false, err
	}
	before, err := repo.ReadFile(conflict.Tree, name)
	if err != nil && !errors.Is(err, gitops.ErrNotFound) {
		return false, err
	}
	var merged string
	var originals []string
	for _, side := range sides {
		if !side.IsFile() {
			continue
		}
		text, err := repo.ReadBlob(side.Hash)
		if err != nil {
			return false, err
		}
		merged, originals = string(before), append(originals, string(text))
	}
	return keepsMarkers(string(now), merged, originals, conflict.Labelled), nil
}

// keepsMarkers reports whether resolved still has any of the markers that git
// put in merged, the merge of originals. Their length is taken from merged,
// since attributes and merge drivers choose it, and lines that only look like
// markers, such as a heading's underline, may stay.
func keepsMarkers(resolved, merged string, originals []string, labelled func(string) bool) bool {
	original := map[marker]bool{}
	for _, text := range originals {
		for _, m := range markersIn(text) {
			original[m] = !labelled(m.label)
		}
	}
	// allowed counts, for each sign that git wrote, the lines that it did not.
	allowed, added := map[string]int{}, map[string]int{}
	for _, m := range markersIn(merged) {
		allowed[m.sign]++
		if original[m] || m.sign[0] == '=' {
			continue
		}
		added[m.sign]++
		if m.sign[0] == '<' { // a separator has no label to know it by
			added[strings.Repeat("=", len(m.sign))]++
		}
	}
	for _, m := range markersIn(resolved) {
		allowed[m.sign]--
		if labelled(m.label) || added[m.sign] > 0 && allowed[m.sign] < added[m.sign] {
			return true
		}
	}
	return false
}

// marker is a line with the shape of a conflict marker of any length.
type marker struct{ sign, label string }

func markersIn(text string) (markers []marker) {
	for line := range strings.Lines(text) {
		sign, label, _ := strings.Cut(strings.TrimSpace(line), " ")
		if sign != "" && strings.Contains("<|=>", sign[:1]) && strings.Trim(sign, sign[:1]) == "" {
			markers = append(markers, marker{sign, label})
		}
	}
	return markers
}
