// Package ignore matches paths against patterns written as in .gitignore.
//
// Two forms that git takes literally have a meaning here: {a,b} stands for
// either text, and a leading "./" anchors a pattern as "/" does.
package ignore

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Matcher is a list of patterns. The zero Matcher matches nothing.
type Matcher struct {
	globs []rule
	// paths holds the patterns that name one path, so that a list of
	// thousands of files is not searched for each of them.
	paths map[string]rule
}

type rule struct {
	// rank counts from 1. Of the rules that match a path, the highest decides.
	rank             int
	negated, dirOnly bool
	glob             *regexp.Regexp
}

// Compile reads each pattern as a line of a .gitignore in the repository's
// root. It refuses a malformed one, which git would silently never match.
func Compile(patterns []string) (Matcher, error) {
	m := Matcher{paths: map[string]rule{}}
	for i, pattern := range patterns {
		if err := m.add(pattern, i+1); err != nil {
			return Matcher{}, fmt.Errorf("%q is not a valid pattern: %w", pattern, err)
		}
	}
	return m, nil
}

func (m *Matcher) add(line string, rank int) error {
	r := rule{rank: rank}
	pattern := trimTrailingSpaces(line)
	pattern, r.negated = strings.CutPrefix(pattern, "!")
	pattern, r.dirOnly = strings.CutSuffix(pattern, "/")
	if pattern == "" || strings.HasPrefix(line, "#") {
		return nil
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	pattern = strings.TrimPrefix(path.Clean(pattern), "/")
	if !r.dirOnly && !strings.ContainsAny(pattern, special) {
		m.paths[pattern] = r
		return nil
	}
	var err error
	r.glob, err = compileGlob(pattern)
	m.globs = append(m.globs, r)
	return err
}

// trimTrailingSpaces leaves a space that a backslash quotes.
func trimTrailingSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	return line[:min(len(line), len(trimmed)+backslashes%2)]
}

// Match reports whether the patterns cover a clean path from the repository's
// root. As in git, a folder that matches covers all that is in it, and no
// negated pattern takes any of that back.
func (m Matcher) Match(name string, isDir bool) bool {
	for i := range len(name) {
		if name[i] != '/' {
			continue
		}
		if covered, _ := m.MatchItself(name[:i], true); covered {
			return true
		}
	}
	covered, _ := m.MatchItself(name, isDir)
	return covered
}

// MatchItself is Match without regard to the folders above the path. decided
// says whether any pattern matches it, negated or not.
func (m Matcher) MatchItself(name string, isDir bool) (covered, decided bool) {
	exact, found := m.paths[name]
	text := bytesAsRunes(name)
	for _, r := range slices.Backward(m.globs) {
		if r.rank > exact.rank && (isDir || !r.dirOnly) && r.glob.MatchString(text) {
			return !r.negated, true
		}
	}
	return found && !exact.negated, found
}

// Literal returns the pattern that matches one path, whatever its characters.
func Literal(name string) string {
	pattern := []byte("./")
	for i, c := range []byte(name) {
		if strings.IndexByte(special, c) >= 0 || c == ' ' && i == len(name)-1 {
			pattern = append(pattern, '\\')
		}
		pattern = append(pattern, c)
	}
	return string(pattern)
}
