package gitops

import (
	"context"
	"strings"
)

// PushedTo names a remote-tracking branch that reaches a commit, such as "origin/main", or returns "".
func (r *Repo) PushedTo(ctx context.Context, commit Hash) (string, error) {
	out, err := r.git(ctx, call{args: []string{"for-each-ref", "--format=%(refname)", "--contains", commit.String(), trackingPrefix}})
	for ref := range strings.FieldsSeq(string(out)) {
		if !strings.HasSuffix(ref, "/HEAD") {
			return strings.TrimPrefix(ref, trackingPrefix), err
		}
	}
	return "", err
}
