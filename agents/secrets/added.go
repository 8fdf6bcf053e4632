package secrets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gitbaton/gitops"
)

// LargestFile is the size above which a file in git is not read.
const LargestFile = 128 << 20

// Blob is a file or link in git, as text.
type Blob struct {
	File
	// Editable is false if changing the text could corrupt the file: it is binary or UTF-16.
	Editable bool
	// TooLarge means that it was not read.
	TooLarge bool
}

// Decode returns a file's bytes as text that the rules can match.
func Decode(data string) string {
	if !strings.HasPrefix(data, "\xff\xfe") && !strings.HasPrefix(data, "\xfe\xff") {
		return data
	}
	// The decoder replaces what it cannot read, and so never fails.
	text, _, _ := transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	return text
}

// ReadBlob gives no text for an entry that is absent or a submodule.
func ReadBlob(repo *gitops.Repo, path string, entry gitops.Entry) (Blob, error) {
	blob := Blob{File: File{Path: path}}
	if !entry.IsFile() && entry.Mode != gitops.ModeSymlink {
		return blob, nil
	}
	size, err := repo.Size(entry.Hash)
	if blob.TooLarge = size > LargestFile; err != nil || blob.TooLarge {
		return blob, err
	}
	content, err := repo.ReadBlob(entry.Hash)
	if err != nil {
		return blob, fmt.Errorf("read %s: %w", path, err)
	}
	data := string(content)
	blob.Text = Decode(data)
	blob.Editable = blob.Text == data && !strings.Contains(data, "\x00")
	return blob, nil
}

// Baseline tells the secrets that a change adds from those that it only keeps or moves.
type Baseline struct {
	masker  *Masker
	repo    *gitops.Repo
	changes []gitops.Change
	// old holds the fingerprints from the old sides of changes, once they are needed.
	old map[string]bool
}

// Baseline takes as old the secrets that the changed files held before.
func (m *Masker) Baseline(repo *gitops.Repo, changes []gitops.Change) *Baseline {
	return &Baseline{masker: m, repo: repo, changes: changes}
}

// Added returns a file's secrets that are neither old nor marked as allowed.
func (b *Baseline) Added(file File) ([]Secret, error) {
	found := slices.DeleteFunc(b.masker.Find(file.Path, file.Text), func(s Secret) bool { return s.Allowed })
	if len(found) > 0 && b.old == nil {
		b.old = map[string]bool{}
		for _, change := range b.changes {
			old, err := ReadBlob(b.repo, change.Path, change.Old)
			if err != nil {
				return nil, err
			}
			for _, s := range b.masker.Find(old.Path, old.Text) {
				b.old[s.Fingerprint(old.Text)] = true
			}
		}
	}
	return slices.DeleteFunc(found, func(s Secret) bool { return b.old[s.Fingerprint(file.Text)] }), nil
}

// Addition is a file with the secrets that were added to it.
type Addition struct {
	Blob
	Secrets []Secret
}

// AbsentFrom drops the secrets that a tree holds anywhere, and the files that are left with none.
func AbsentFrom(ctx context.Context, repo *gitops.Repo, tree gitops.Hash, additions []Addition) ([]Addition, error) {
	var lines []string
	for _, a := range additions {
		for _, s := range a.Secrets {
			lines = append(lines, s.lines(a.Text)...)
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	slices.Sort(lines)
	held, err := repo.TextsInTree(ctx, tree, slices.Compact(lines))
	if err != nil {
		return nil, fmt.Errorf("look for secrets that are committed already: %w", err)
	}
	var absent []Addition
	for _, a := range additions {
		a.Secrets = slices.DeleteFunc(a.Secrets, func(s Secret) bool {
			return !slices.ContainsFunc(s.lines(a.Text), func(line string) bool { return !held[line] })
		})
		if len(a.Secrets) > 0 {
			absent = append(absent, a)
		}
	}
	return absent, nil
}

func (s Secret) lines(text string) []string {
	return strings.FieldsFunc(strings.Join(s.Values(text), "\n"), func(c rune) bool { return c == '\n' })
}

// Lines returns the number of the line on which each secret starts. They are in order.
func Lines(text string, found []Secret) []int {
	numbers, line, at := make([]int, len(found)), 1, 0
	for i, s := range found {
		line += strings.Count(text[at:s.Start()], "\n")
		numbers[i], at = line, s.Start()
	}
	return numbers
}
