package diff

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gitbaton/agents/source"
	"gitbaton/gitops"
)

// fileLimit is the largest file that is opened.
const fileLimit = 32 << 20

// version is one side of a changed file.
type version struct {
	// text is what reviewers are shown, and altered says that the blob differs.
	text    []byte
	altered bool
	// unread is why they are shown nothing.
	unread string
}

// replace adds the edit, if one is needed, that puts the version in the place of a tree's entry.
func (v version) replace(repo *gitops.Repo, edits gitops.Edits, name string, entry gitops.Entry) (err error) {
	switch {
	case v.unread != "" && entry.Exists():
		edits[name] = gitops.Entry{}
	case v.altered:
		entry.Hash, err = repo.WriteBlob(v.text)
		edits[name] = entry
	}
	return err
}

// lfsPointer matches a whole pointer file, so that no code can hide in one.
var lfsPointer = source.Pattern(`\Aversion https://git-lfs\.github\.com/spec/v1\noid sha256:[0-9a-f]{64}\nsize \d+\n\z`)

func readVersions(repo *gitops.Repo, p gitops.Change) (old, now version, err error) {
	old, err = readVersion(repo, p.Old, false)
	if err == nil {
		now, err = readVersion(repo, p.New, len(old.text) > 0)
	}
	return old, now, err
}

// readVersion tells text from binary by content alone, since the change under review
// can set attributes. A file that was text stays text, whatever bytes are added.
func readVersion(repo *gitops.Repo, entry gitops.Entry, wasText bool) (version, error) {
	if !entry.IsFile() {
		return version{}, nil
	}
	if size, err := repo.Size(entry.Hash); err != nil || size > fileLimit {
		return version{unread: fmt.Sprintf("larger than %d MiB", fileLimit>>20)}, err
	}
	content, err := repo.ReadBlob(entry.Hash)
	switch {
	case err != nil || lfsPointer().Match(content):
		return version{unread: "kept in Git LFS"}, err
	case !slices.Contains(content, 0):
		return version{text: content}, nil
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	text, nuls := withoutPadding(decoded)
	if !wasText && !bytes.HasPrefix(text, []byte("#!")) && looksBinary(text, nuls) {
		return version{unread: "binary"}, err
	}
	return version{text: text, altered: true}, err
}

// withoutPadding puts one NUL in the place of each run of them, and counts those.
func withoutPadding(content []byte) (text []byte, nuls int) {
	text = slices.CompactFunc(slices.Clone(content), func(a, b byte) bool { return a == 0 && b == 0 })
	return text, bytes.Count(text, []byte{0})
}

// looksBinary needs more evidence than git, to which one NUL in a comment is enough.
func looksBinary(text []byte, nuls int) bool {
	const strayNULs = 4
	controls, size := 0, len(text)-nuls
	for _, b := range text {
		if b < ' ' && !strings.ContainsRune("\x00\t\n\f\r\x1b", rune(b)) {
			controls++
		}
	}
	// A tenth of compressed data is control characters. Text in an old encoding
	// has none, although it is not UTF-8.
	return controls*32 >= size || nuls > strayNULs && len(bytes.ToValidUTF8(text, nil)) < len(text)*9/10
}

// ordinals says of each hunk how many earlier places in the old text it would
// fit as well. That tells identical hunks apart, and unlike a line number it survives a rebase.
func ordinals(old []byte, hunks []*gitdiff.TextFragment) []int {
	// Past this many, the line number serves, and the search stays linear.
	const mostPlaces = 1000
	lines, places := slices.Collect(strings.Lines(string(old))), map[string][]int{}
	for _, hunk := range hunks {
		for _, line := range hunk.Lines {
			places[line.Line] = nil
		}
	}
	for i, line := range lines {
		if known, inHunk := places[line]; inHunk {
			places[line] = append(known, i)
		}
	}
	counts := make([]int, len(hunks))
	for n, hunk := range hunks {
		start, end := int(hunk.OldPosition)-1, int(hunk.OldPosition+hunk.OldLines)-1
		if start < 0 || end <= start || end > len(lines) {
			continue
		}
		rarest := slices.MinFunc(lines[start:end], func(a, b string) int { return len(places[a]) - len(places[b]) })
		if len(places[rarest]) > mostPlaces {
			counts[n] = -start
			continue
		}
		offset := slices.Index(lines[start:end], rarest)
		for _, place := range places[rarest] {
			if at := place - offset; at >= 0 && at < start && slices.Equal(lines[at:at+end-start], lines[start:end]) {
				counts[n]++
			}
		}
	}
	return counts
}
