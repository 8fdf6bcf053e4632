package eval

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/gitops"
	"gitbaton/hooks/eval/mine"
)

// Fix is the commit that mended a bug.
type Fix struct {
	Message string
	// Patch is cut if it is long, and begins with the files of the bug.
	Patch string
}

// FixOf returns the fix of a case, which is empty if it names none.
func FixOf(ctx context.Context, repo *gitops.Repo, c mine.Case) (Fix, error) {
	if c.Fix == "" {
		return Fix{}, nil
	}
	fix, err := repo.ReadCommit(gitops.ParseHash(c.Fix))
	if err != nil || len(fix.Parents) == 0 {
		return Fix{Message: fix.Message}, err
	}
	var patch strings.Builder
	if err := repo.Patch(ctx, &patch, fix.Parents[0], fix.Hash); err != nil {
		return Fix{}, fmt.Errorf("read the fix %.10s: %w", c.Fix, err)
	}
	const header = "\ndiff --git "
	var first, rest strings.Builder
	for _, file := range strings.Split("\n"+strings.TrimSuffix(patch.String(), "\n"), header)[1:] {
		names, _, _ := strings.Cut(file, "\n")
		part := &rest
		if slices.ContainsFunc(c.Lines, func(l mine.Lines) bool { return strings.HasSuffix(names, "/"+path.Base(l.Path)) }) {
			part = &first
		}
		part.WriteString(header + file)
	}
	return Fix{cut(fix.Message), cut(first.String() + rest.String())}, nil
}

const longestFix = 16 << 10

func cut(text string) string {
	if len(text) > longestFix {
		text = text[:longestFix] + "\n[The rest is cut.]"
	}
	return strings.ToValidUTF8(strings.TrimSpace(text), "")
}
