package tools

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/secrets"
	"gitbaton/gitops"
)

// maxMaskedFile bounds a file that is masked as a whole. Of a larger one, only
// the part that is shown is masked.
const maxMaskedFile = 4 << 20

// maskedFile masks a file before any part of it is picked out: a line from the
// middle of a private key would not be recognised alone.
func (w *Workspace) maskedFile(p location, text io.Reader) io.Reader {
	start, err := io.ReadAll(io.LimitReader(text, maxMaskedFile))
	if err != nil || len(start) == maxMaskedFile {
		return io.MultiReader(bytes.NewReader(start), text) // a failure shows again
	}
	return strings.NewReader(w.config.Secrets.MaskFile(p.rel, string(start)))
}

// grepMasker returns a function that masks the lines that grep finds below a
// location. It reads a line's file only if the line could be part of a private key.
func (w *Workspace) grepMasker(p location) func(gitops.GrepLine) string {
	const keyLine = 40
	var lines []string
	p.rel = ""
	return func(line gitops.GrepLine) string {
		if line.Path != p.rel && slices.ContainsFunc(strings.Fields(line.Text), func(word string) bool { return len(word) >= keyLine }) {
			p.rel, lines = line.Path, nil
			if text := startOf(p, maxMaskedFile); strings.Contains(text, "PRIVATE KEY") {
				lines = strings.Split(w.config.Secrets.MaskFile(p.rel, text), "\n")
			}
		}
		if line.Path == p.rel && line.Number <= len(lines) {
			line.Text = lines[line.Number-1]
		}
		return w.mask(line.Text)
	}
}

// startOf returns the start of a file, or nothing if it cannot be read.
func startOf(p location, limit int64) string {
	data, _ := p.head(limit)
	return secrets.Decode(data)
}

// isCode is false for handoffs, memory and all else that is to hold no secret.
func (w *Workspace) isCode(p location) bool {
	return p.worktree && !slices.ContainsFunc([]string{agents.MemoryDir, w.config.RunDir}, func(dir string) bool { return strings.HasPrefix(p.rel, dir+"/") })
}

// unmask puts the secrets that a model was shown masked back in the texts that
// it gives for a file: its whole content, or pairs of old and new text.
// The note, for the end of the tool's result, tells of secrets that the model itself wrote.
func (w *Workspace) unmask(ctx context.Context, name string, texts ...*string) (note string, err error) {
	masker := w.config.Secrets
	var joined strings.Builder
	for _, text := range texts {
		joined.WriteString(*text + "\n")
	}
	all := joined.String()
	if found := slices.DeleteFunc(masker.Find(name, all), func(s secrets.Secret) bool { return s.Allowed }); len(found) > 0 {
		note = fmt.Sprintf("\n[This holds what looks like a secret (%s), which will be masked when it is checked and committed. "+
			"Read a real one from the environment, and put a made-up one together at run time.]", found[0].Rule)
	}
	if !secrets.HasPlaceholder(all) {
		return note, nil
	}
	p, err := w.locate(ctx, name, forWriting)
	if err != nil {
		return "", err
	}
	defer p.root.Close()
	if !w.isCode(p) {
		return note, nil
	}
	restorer := masker.Restorer(secrets.File{Path: p.rel, Text: startOf(p, maxEditSize)})
	if len(texts) == 1 {
		*texts[0], err = restorer.Restore(*texts[0])
	}
	for i := 0; i+1 < len(texts) && err == nil; i += 2 {
		*texts[i], *texts[i+1], err = restorer.RestoreEdit(*texts[i], *texts[i+1])
	}
	if err != nil {
		return "", fmt.Errorf("%s is unchanged: %w", name, err)
	}
	return note, nil
}

// texts returns all that an edit gives, for unmask.
func (args editArgs) texts() (texts []*string) {
	for i := range args.Edits {
		if edit := &args.Edits[i]; edit.NewText != nil { // edit refuses one without
			texts = append(texts, &edit.OldText, edit.NewText)
		}
	}
	return texts
}
