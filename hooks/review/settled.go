package review

import (
	"fmt"
	"os"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// settled holds, by settledKey, the ordinary changes in which nothing was found.
const settled store.Table[outline] = "settled"

// outline is as much of a change as finding its verdict takes, so that a push which
// has been judged need not compare its files again. It is no verdict itself: the
// chain and the rules are looked at each time, and secrets have a memory of their own.
type outline struct {
	Paths                         []string
	Files                         [][2]string // the old and the new name
	ContentKey, PathsKey, NoteKey string
}

// settledKey stands for all that decides how a range is read, `git replace` included.
func (g *Gate) settledKey(r ranges.Range) string {
	reader := g.changes
	how := fmt.Sprintf("%q %q %v %q", reader.Ignore, reader.Generate, reader.Thorough, reader.Risky)
	return store.Digest(r.Base.Tree.String(), r.Tip.Tree.String(), how, os.Getenv("GIT_NO_REPLACE_OBJECTS"))
}

// settle keeps the outline of a change, unless its report has more to say than that it passed.
func (g *Gate) settle(report Report, of contents) error {
	c := report.change
	remarks := len(report.Findings) + len(c.Unread) + len(c.Summarised) + len(c.Unchecked) + len(c.Advice) + len(c.Regenerated) + len(c.Policy)
	if of.outline != nil || report.Verdict != Passed || remarks > 0 {
		return nil
	}
	noteKey, err := of.key()
	if err != nil {
		return err
	}
	kept := outline{Paths: c.Paths, ContentKey: c.ContentKey, PathsKey: c.PathsKey, NoteKey: noteKey}
	for _, file := range c.Files {
		kept.Files = append(kept.Files, [2]string{file.OldName, file.NewName})
	}
	return settled.Put(g.repo, g.settledKey(report.Range), kept)
}

// settledVerdict returns the verdict on an outlined change, if it needs none of the change's text, and that change without its text.
func (g *Gate) settledVerdict(r ranges.Range, of contents) (c diff.Change, verdict result, found bool) {
	if of.outline == nil || g.load() != nil {
		return c, verdict, false
	}
	c = diff.Change{Base: r.Base.Tree, Paths: of.outline.Paths, ContentKey: of.outline.ContentKey, PathsKey: of.outline.PathsKey}
	for _, names := range of.outline.Files {
		c.Files = append(c.Files, &gitdiff.File{OldName: names[0], NewName: names[1]})
	}
	verdict, found = g.cached(c)
	return c, verdict, found && len(verdict.Findings) == 0
}
