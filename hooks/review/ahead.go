package review

import (
	"context"
	"sync"

	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/hooks/review/coverage"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/ranges"
)

// Prepare does the part of a review's work that needs no repository, for a
// caller that would otherwise only wait for git.
func Prepare() {
	for _, agent := range []string{findings.Reviewer, findings.Checker} {
		chains.PrepareSchema(findings.SchemaFor(agent))
	}
}

// contents gives what a range changes. Each part is read when it is first asked for.
type contents struct {
	change func() (diff.Change, error)
	// key is its name in notes.
	key func() (string, error)
}

func (g *Gate) contentsOf(ctx context.Context, r ranges.Range) contents {
	return contents{
		change: sync.OnceValues(func() (diff.Change, error) { return g.changes.Read(ctx, r.Base, r.Tip) }),
		key:    sync.OnceValues(func() (string, error) { return coverage.Key(g.repo, r) }),
	}
}

// readAhead starts to read them. Whoever asks for a part later gets its error.
func (g *Gate) readAhead(ctx context.Context, c contents) {
	g.ahead.Go(g.repo.PrepareTextPatch)
	g.ahead.Go(func() {
		if _, err := c.change(); err == nil && ctx.Err() == nil {
			_, _ = c.key()
		}
	})
}
