package gitops

import (
	"context"
	"strings"
)

// TextsInTree reports which of some texts, each on one line, occur in a tree's files.
func (r *Repo) TextsInTree(ctx context.Context, tree Hash, texts []string) (map[string]bool, error) {
	args := []string{"grep", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "--text", "--fixed-strings", "--only-matching", "-h", "-f", "-", tree.String()}
	out, err := r.git(ctx, call{args: args, stdin: strings.NewReader(strings.Join(texts, "\n") + "\n")})
	if err != nil && !saidNo(err) {
		return nil, err
	}
	found := map[string]bool{}
	for text := range strings.SplitSeq(string(out), "\n") {
		found[text] = true
	}
	return found, nil
}
