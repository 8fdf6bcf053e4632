package diff

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/agents/source"
	"gitbaton/gitops"
)

// baseMarks tells what the base of a change says to be generated or vendored.
type baseMarks struct {
	repo *gitops.Repo
	tree gitops.Hash
	// attributes holds the lines of each folder's .gitattributes, as words.
	attributes map[string][][]string
}

// generatedMark matches the comments by which generators sign their files.
var generatedMark = source.Pattern(`(?m)^\s*(?://|#|/?\*|--|<!--).*(?:[Gg]enerated .*DO NOT EDIT|@generated\b)`)

func isMarked(text []byte) bool {
	const head = 1 << 10
	return generatedMark().Match(text[:min(len(text), head)])
}

// classify returns the folder of others' code that a file lies in, or else whether it is generated.
// A file that is moved there from elsewhere is neither.
func (b *baseMarks) classify(file *gitdiff.File, old, now []byte) (vendored string, generated bool, err error) {
	vendored, err = b.vendorFolder(Name(file))
	if file.IsRename && !strings.HasPrefix(file.OldName, vendored+"/") {
		return "", false, err
	}
	if vendored != "" || err != nil {
		return vendored, false, err
	}
	set, said, err := b.attribute(Name(file), "linguist-generated")
	return "", set || !said && isMarked(old) && (file.IsDelete || isMarked(now)), err
}

// vendorFolder returns the folder of others' code that holds a file, if the base has that folder.
func (b *baseMarks) vendorFolder(name string) (string, error) {
	set, said, err := b.attribute(name, "linguist-vendored")
	if err != nil || said && !set {
		return "", err
	}
	parts := strings.Split(name, "/")
	at := slices.IndexFunc(parts[:len(parts)-1], func(part string) bool {
		return slices.Contains([]string{"vendor", "_vendor", "node_modules", "third_party"}, part)
	})
	if set {
		return path.Join(parts[:max(at, 0)+1]...), nil
	}
	if at < 0 {
		return "", nil
	}
	folder := path.Join(parts[:at+1]...)
	entry, err := b.repo.Lookup(b.tree, folder)
	if entry.Mode != gitops.ModeDir {
		return "", err
	}
	return folder, nil
}

// attribute returns whether the base's .gitattributes set an attribute for a file,
// and whether they say anything of it. The deepest file decides, by its last line that matches.
func (b *baseMarks) attribute(name, attribute string) (set, said bool, err error) {
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		lines, err := b.attributesIn(dir)
		if err != nil {
			return false, false, err
		}
		for _, words := range slices.Backward(lines) {
			pattern, rooted := strings.TrimPrefix(words[0], "/"), strings.Contains(words[0], "/")
			if !rooted {
				pattern = "**/" + pattern
			}
			at := slices.IndexFunc(words[1:], func(word string) bool {
				key, _, _ := strings.Cut(strings.TrimLeft(word, "-!"), "=")
				return key == attribute
			})
			if at >= 0 && doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, dir+"/")) {
				return words[1+at] == attribute || words[1+at] == attribute+"=true", true, nil
			}
		}
	}
	return false, false, nil
}

func (b *baseMarks) attributesIn(dir string) ([][]string, error) {
	lines, known := b.attributes[dir]
	if known {
		return lines, nil
	}
	text, err := b.repo.ReadFile(b.tree, path.Join(dir, ".gitattributes"))
	if err != nil && !errors.Is(err, gitops.ErrNotFound) {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 && words[0][0] != '#' {
			lines = append(lines, words)
		}
	}
	b.attributes[dir] = lines
	return lines, nil
}
