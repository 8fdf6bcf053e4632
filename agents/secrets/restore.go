package secrets

import (
	"cmp"
	"fmt"
	"strings"
)

// File is a file's path and content.
type File struct{ Path, Text string }

// HasPlaceholder reports whether there may be something to restore in a text.
func HasPlaceholder(text string) bool {
	return strings.Contains(text, placeholderStart) && placeholder.matches(text)
}

// Restorer puts secrets back in a text that was written from a masked view of some files.
type Restorer struct {
	masker *Masker
	// values are by placeholder, with "" for one that stands for two things.
	values map[string]string
	// lines are the files' own by their masked form, both without indentation.
	lines map[string]string
	// literal are the placeholders that the files really contain.
	literal map[string]bool
	// keys is how many known keys the files hold.
	keys int
}

// Restorer knows the secrets of the files, and the recognised ones that m has masked.
func (m *Masker) Restorer(files ...File) *Restorer {
	r := &Restorer{masker: m, values: map[string]string{}, lines: map[string]string{}, literal: map[string]bool{}}
	for _, file := range files {
		found := m.Find(file.Path, file.Text)
		r.keys += len(m.knownKeys(file.Text))
		for _, s := range found {
			for _, value := range s.Values(file.Text) {
				remember(r.values, placeholderOf(s.Rule, value), value)
			}
		}
		if len(found) > 0 || HasPlaceholder(file.Text) {
			r.learnLines(file.Text, m.Replace(file.Text, found))
		}
	}
	return r
}

func (r *Restorer) learnLines(text, masked string) {
	originals, shown := strings.Split(text, "\n"), strings.Split(masked, "\n")
	for i, line := range originals {
		// Only a known key that spans lines makes the two differ in length.
		if len(shown) == len(originals) && HasPlaceholder(shown[i]) {
			remember(r.lines, strings.TrimSpace(shown[i]), strings.TrimSpace(line))
		}
		if HasPlaceholder(line) {
			for _, mark := range placeholder.get().FindAllString(line, -1) {
				r.literal[mark] = true
			}
		}
	}
}

// Restore returns the files' new text with the secrets in the place of their
// placeholders. It fails if that would take a guess. A placeholder that the
// files really contain is ordinary text.
func (r *Restorer) Restore(text string) (string, error) { return r.restoreKeeping(r.keys, text) }

// RestoreEdit is Restore for a part of the files and what replaces it.
func (r *Restorer) RestoreEdit(old, replacement string) (_, _ string, err error) {
	if old, err = r.restore(old, true); err != nil {
		return "", "", err
	}
	replacement, err = r.restoreKeeping(len(r.masker.knownKeys(old)), replacement)
	return old, replacement, err
}

// restoreKeeping takes [masked] on a new line for a known key only if the text
// would otherwise lose one of its keys. Else it is just that word.
func (r *Restorer) restoreKeeping(keys int, text string) (string, error) {
	restored, err := r.restore(text, false)
	if err != nil || len(r.masker.knownKeys(restored)) >= keys {
		return restored, err
	}
	return r.restore(text, true)
}

func (r *Restorer) restore(text string, withKeys bool) (string, error) {
	var restored strings.Builder
	for line := range strings.Lines(text) {
		if HasPlaceholder(line) {
			var err error
			if line, err = r.restoreLine(line, withKeys); err != nil {
				return "", err
			}
		}
		restored.WriteString(line)
	}
	return restored.String(), nil
}

func (r *Restorer) restoreLine(line string, withKeys bool) (restored string, err error) {
	content := strings.TrimSpace(line)
	if original := r.lines[content]; original != "" {
		return strings.Replace(line, content, original, 1), nil
	}
	restored = placeholder.get().ReplaceAllStringFunc(line, func(mark string) string {
		value, inFiles := r.values[mark]
		if mark == keyPlaceholder && (!inFiles || !withKeys) || !inFiles && r.literal[mark] {
			return mark
		}
		if !inFiles {
			value = r.masker.meaningOf(mark)
		}
		if value == "" || r.literal[mark] {
			err = fmt.Errorf("%s stands for a secret that was hidden from you, and it is not clear which; read the file that holds it again, or leave its line as it was", mark)
		}
		return cmp.Or(value, mark)
	})
	return restored, err
}

func (m *Masker) meaningOf(mark string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.meanings[mark]
}
