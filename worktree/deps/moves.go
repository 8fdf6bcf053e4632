package deps

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// moves are the folders whose paths must be replaced, the longest first.
type moves []move

type move struct{ from, to string }

// movesOf leads from the user's paths, and from those of earlier steps, to where
// the open layer's step has the same things.
func movesOf(open *layer, earlier []*layer) moves {
	paths := maps.Clone(open.Places)
	for _, l := range earlier {
		for users, then := range l.Places {
			paths[then] = cmp.Or(open.Places[users], users)
		}
	}
	// A worktree may lie within the checkout, and must not be moved again.
	for _, now := range open.Places {
		paths[now] = now
	}
	return newMoves(paths)
}

func newMoves(paths map[string]string) moves {
	var all moves
	for from, to := range paths {
		all = append(all, move{from, to}, move{fileURL(from), fileURL(to)})
	}
	slices.SortFunc(all, func(a, b move) int { return cmp.Or(len(b.from)-len(a.from), strings.Compare(a.from, b.from)) })
	return all
}

func fileURL(file string) string { return (&url.URL{Scheme: "file", Path: file}).String() }

// apply replaces each whole path in text that is, or lies below, a moved folder.
func (m moves) apply(text string) string {
	if !slices.ContainsFunc(m, func(one move) bool { return strings.Contains(text, one.from) }) {
		return text
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		i := -1
		if startsPath(text[:at]) {
			i = slices.IndexFunc(m, func(one move) bool {
				rest, found := strings.CutPrefix(text[at:], one.from)
				return found && (rest == "" || !inName(rest[0]))
			})
		}
		if i < 0 {
			out.WriteByte(text[at])
			at++
			continue
		}
		out.WriteString(m[i].to)
		at += len(m[i].from)
	}
	return out.String()
}

// startsPath reports whether a path can start after the text: after a separator,
// or a compiler's option such as -I.
func startsPath(before string) bool {
	end := len(before)
	afterOption := end >= 2 && before[end-2] == '-' && (end == 2 || strings.IndexByte(" \t\n=\"'", before[end-3]) >= 0)
	return end == 0 || !inName(before[end-1]) || afterOption
}

// inName reports whether a file's name is likely to go on with c.
func inName(c byte) bool {
	return c >= 0x80 || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("._-+~@%", c) >= 0
}

// aliases returns the checkout's path, and the one through links by which the
// user's shell knows it, since tools record either.
func aliases(checkout string) []string {
	for dir := os.Getenv("PWD"); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if dir != checkout && resolveDir(dir) == checkout {
			return []string{checkout, dir}
		}
	}
	return []string{checkout}
}
