package gitops

import (
	"context"
	"fmt"
	"strconv"
)

// LineLog returns the newest commits, up to most, that changed some lines of a
// file of a commit: each with its date, its message and its edit of those lines.
func (r *Repo) LineLog(ctx context.Context, at Hash, path string, first, last, most int) (string, error) {
	out, err := r.git(ctx, call{args: []string{
		"log", "--no-color", "--no-ext-diff", "--no-textconv", "--no-notes", "--no-show-signature", "--format=commit %h %as%n%w(0,2,2)%B",
		"-n", strconv.Itoa(most), fmt.Sprintf("-L%d,%d:%s", first, last, path), at.String(), "--",
	}})
	return string(out), err
}
