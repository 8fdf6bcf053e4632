package review

import (
	"context"
	"sync"

	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/hooks/review/coverage"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/ranges"
)

// contents gives what a range changes. Each part is read when it is first asked for.
type contents struct {
	change func() (diff.Change, error)
	// key is its name in notes.
	key func() (string, error)
	// outline is nil unless the change has passed before.
	outline *outline
}

func (g *Gate) contentsOf(ctx context.Context, r ranges.Range) contents {
	c := contents{
		change: sync.OnceValues(func() (diff.Change, error) { return g.changes.Read(ctx, r.Base, r.Tip) }),
		key:    sync.OnceValues(func() (string, error) { return coverage.Key(g.repo, r) }),
	}
	if known, found := settled.Get(g.repo, g.settledKey(r)); found && !g.options.NoCache {
		c.outline, c.key = &known, func() (string, error) { return known.NoteKey, nil }
	}
	return c
}

// readAhead starts to read them, and the note that they end up in. Whoever asks for a part later gets its error.
func (g *Gate) readAhead(ctx context.Context, r ranges.Range, c contents) {
	if c.outline != nil {
		return
	}
	g.ahead.Go(g.repo.PrepareTextPatch)
	g.ahead.Go(func() {
		if _, err := c.change(); err == nil && ctx.Err() == nil {
			_, _ = c.key()
			_, _ = g.repo.Note(trail.NotesRef, r.Tip.Hash) // the repository keeps what it has read
		}
	})
}

// prepareForAnswers does, while the run begins, what reading a reviewer's answer would wait for.
func (g *Gate) prepareForAnswers() {
	g.ahead.Go(func() { chains.PrepareSchema(findings.SchemaFor(findings.Reviewer)) })
}
