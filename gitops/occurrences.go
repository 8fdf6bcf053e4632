package gitops

import (
	"context"
	"strconv"
	"strings"
)

// Occurrence is a place where a word stands.
type Occurrence struct {
	Word, Path string
	Line       int
}

// Occurrences finds whole words in the text files of a tree, in order of path.
// A partial clone fetches nothing for it.
func (r *Repo) Occurrences(ctx context.Context, tree Hash, words []string) ([]Occurrence, error) {
	args := []string{
		"grep", "--no-color", "--no-column", "--no-recurse-submodules", "--full-name", "-I", "-z", "--line-number",
		"--word-regexp", "--fixed-strings", "--only-matching", "-f", "-", tree.String(),
	}
	out, err := r.git(ctx, call{args: args, stdin: strings.NewReader(strings.Join(words, "\n") + "\n"), env: []string{"GIT_NO_LAZY_FETCH=1"}})
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	var found []Occurrence
	// Each is "<tree>:<path>\0<line>\0<word>\n".
	for rest := string(out); rest != ""; {
		var place, line, word string
		place, rest, _ = strings.Cut(rest, "\x00")
		line, rest, _ = strings.Cut(rest, "\x00")
		word, rest, _ = strings.Cut(rest, "\n")
		number, _ := strconv.Atoi(line)
		found = append(found, Occurrence{word, strings.TrimPrefix(place, tree.String()+":"), number})
	}
	return found, nil
}
