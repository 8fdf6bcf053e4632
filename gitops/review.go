package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// TextPatcher makes any number of patches with one git. It takes every file as
// text, whatever its attributes say.
type TextPatcher struct{ git *batch }

// TextPatcher returns a TextPatcher, which the caller closes.
func (r *Repo) TextPatcher() *TextPatcher {
	args := []string{"diff-tree", "--stdin", "-r", "-M", "-p", "--text", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
	return &TextPatcher{&batch{checkout: &r.Checkout, args: args}}
}

// Close ends its git.
func (p *TextPatcher) Close() { p.git.close() }

// Patch returns the unified diff between two trees.
func (p *TextPatcher) Patch(ctx context.Context, from, to Hash) (string, error) {
	// Git echoes a line that names no object, and no line of a patch starts like this one.
	const end = "# end\n"
	var patch strings.Builder
	err := p.git.ask(func(b *batch) error {
		process := b.cmd.Process
		defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
		patch.Reset()
		trees := from.String() + " " + to.String()
		if heading, err := b.request(trees + "\n" + end); err != nil || heading != trees {
			return cmp.Or(err, fmt.Errorf("cannot compare the trees %s", trees))
		}
		for {
			line, err := b.out.ReadString('\n')
			if err != nil || line == end {
				return err
			}
			patch.WriteString(line)
		}
	})
	return patch.String(), cmp.Or(context.Cause(ctx), err)
}

// HooksDir returns the folder in which git looks for hooks, and whether a
// setting from outside the repository chose it, so that others use it too.
func (r *Repo) HooksDir(ctx context.Context) (dir string, shared bool, err error) {
	out, err := r.git(ctx, call{args: []string{"rev-parse", "--path-format=absolute", "--git-path", "hooks"}, asUser: true})
	if err != nil {
		return "", false, err
	}
	setting, err := r.git(ctx, call{args: []string{"config", "--show-scope", "--type=path", "--get", "core.hooksPath"}, asUser: true})
	if saidNo(err) {
		err = nil
	}
	shared = strings.HasPrefix(string(setting), "global\t/") || strings.HasPrefix(string(setting), "system\t/")
	return strings.TrimSuffix(string(out), "\n"), shared, err
}

// AddToNote appends to a commit's note those of lines that it lacks.
func (r *Repo) AddToNote(ref Ref, commit Hash, lines []string) error {
	for {
		if err := r.addToNote(ref, commit.String(), lines); !errors.Is(err, ErrRefMoved) {
			return err
		}
	}
}

// Note returns a commit's note, or "".
func (r *Repo) Note(ref Ref, commit Hash) (string, error) {
	notes, err := r.readNotes(ref)
	if err != nil {
		return "", err
	}
	_, text, err := r.findNote(notes.Tree, commit.String())
	return text, err
}

// readNotes returns the tip of a notes ref, which is zero before the first note.
func (r *Repo) readNotes(ref Ref) (Commit, error) {
	tip, err := r.ReadRef(ref)
	if err != nil || tip.IsZero() {
		return Commit{}, err
	}
	return r.ReadCommit(tip)
}

// findNote returns where a note is, or belongs, and its text.
func (r *Repo) findNote(tree Hash, name string) (place, text string, err error) {
	// Git splits a note's name into folders as their number grows, and reads any mixture.
	places := []string{name[:2] + "/" + name[2:], name, name[:2] + "/" + name[2:4] + "/" + name[4:]}
	for _, place := range places {
		content, err := r.ReadFile(tree, place)
		if !errors.Is(err, ErrNotFound) {
			return place, strings.TrimSuffix(string(content), "\n") + "\n", err
		}
	}
	return places[0], "", nil
}

func (r *Repo) addToNote(ref Ref, name string, lines []string) error {
	last, err := r.readNotes(ref)
	if err != nil {
		return err
	}
	next := Commit{Tree: last.Tree, Message: "Note a review\n"}
	if !last.Hash.IsZero() {
		next.Parents = []Hash{last.Hash}
	}
	place, old, err := r.findNote(next.Tree, name)
	if err != nil {
		return err
	}
	note := old
	for _, line := range lines {
		if line = OneLine(line) + "\n"; !strings.Contains("\n"+note, "\n"+line) {
			note += line
		}
	}
	if note == old {
		return nil
	}
	edits := Edits{}
	if err := r.Put(edits, place, []byte(note)); err != nil {
		return err
	}
	if next.Tree, err = r.EditTree(next.Tree, edits); err != nil {
		return err
	}
	if next.Hash, err = r.WriteCommit(next); err != nil {
		return err
	}
	return r.MoveRef(ref, last.Hash, next.Hash)
}
