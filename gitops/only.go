package gitops

import (
	"path"
	"strings"
)

// Only returns before with those of the changes on the way to after that paths
// select. See [Selects].
func (r *Repo) Only(before, after Hash, paths []string) (Hash, error) {
	if len(paths) == 0 {
		return after, nil
	}
	changes, err := r.Changes(before, after)
	if err != nil {
		return Hash{}, err
	}
	edits := Edits{}
	selects := selector(paths)
	for _, change := range changes {
		if selects(change.Path) {
			edits[change.Path] = change.New
		}
	}
	return r.EditTree(before, edits)
}

// selector is [Selects] for many names. Its time does not grow with the number of plain paths.
func selector(paths []string) func(name string) bool {
	plain := map[string]bool{}
	var excluded, globs []string
	for _, pattern := range paths {
		switch {
		case strings.HasPrefix(pattern, ExcludeMark):
			excluded = append(excluded, pattern)
		case strings.ContainsAny(pattern, globCharacters):
			globs = append(globs, pattern)
		default:
			plain[path.Clean(pattern)] = true
		}
	}
	return func(name string) bool {
		included := len(excluded) == len(paths) || plain["."] || len(globs) > 0 && Selects(globs, name)
		for at := name; !included && at != "."; at = path.Dir(at) {
			included = plain[at]
		}
		return included && Selects(excluded, name)
	}
}

const globCharacters = `\*?[`

// escapeGlob returns the glob that matches only name.
func escapeGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}

// Exactly returns the paths by which [Selects] takes in the named files and no others.
func Exactly(names []string) (paths []string) {
	for _, name := range names {
		if strings.HasPrefix(name, ExcludeMark) {
			name = "./" + name
		}
		paths = append(paths, escapeGlob(name))
	}
	return paths
}

// ExcludeMark starts a path that takes files out of a selection.
const ExcludeMark = ":!"

// Selects reports whether paths, from the root, take in the file name. As in
// git, each is a file, a folder, or a glob whose * crosses folders, and one that
// starts with ExcludeMark takes files out, of the others or else of all.
func Selects(paths []string, name string) bool {
	included, restricted := false, false
	for _, pattern := range paths {
		pattern, excludes := strings.CutPrefix(pattern, ExcludeMark)
		matches := covers(pattern, name)
		if excludes && matches {
			return false
		}
		included, restricted = included || matches, restricted || !excludes
	}
	return included || !restricted
}

func covers(pattern, name string) bool {
	pattern = path.Clean(pattern)
	flat := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	matches, _ := path.Match(flat(pattern), flat(name)) // a bad glob is a plain name
	return matches || pattern == "." || strings.HasPrefix(name+"/", pattern+"/")
}
