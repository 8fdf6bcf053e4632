package gitops

import (
	"errors"
	"strings"
)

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
