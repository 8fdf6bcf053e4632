package diff

import (
	"bytes"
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

var (
	// generatedMark matches the comments by which generators sign their files.
	generatedMark = source.Pattern(`(?m)^\s*(?://|#|/?\*|--|<!--).*(?:[Gg]enerated .*DO NOT EDIT|@generated\b)`)
	// madeFrom matches the comment in which protoc, sqlc, mockgen and others name their input.
	madeFrom = source.Pattern(`(?mi)^\s*(?://|#|\*|--)\s*source: (\S+\.(?:proto|sql|thrift|go))\s*$`)
)

func headOf(text []byte) []byte { return text[:min(len(text), 1<<10)] }

func isMarked(text []byte) bool {
	return bytes.Contains(headOf(text), []byte("enerated")) && generatedMark().Match(headOf(text))
}

// isProse reports whether a file is of a kind from which no code is generated.
func isProse(name string) bool {
	return slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name))
}

// classify returns the vendor folder that a file lies in, or else whether it is generated. Where a
// generator will be run to confirm it, a file's own mark counts; otherwise only the base's does.
func (s *summariser) classify(file *gitdiff.File) (vendored string, generated bool, err error) {
	const symlink = 0o120000
	if file.OldMode == symlink || file.NewMode == symlink {
		return "", false, nil
	}
	vendored, err = s.base.vendorFolder(Name(file))
	if file.IsRename && !strings.HasPrefix(file.OldName, vendored+"/") {
		return "", false, err // moving a file makes it neither
	}
	if vendored != "" || err != nil {
		return vendored, false, err
	}
	set, said, err := s.base.attribute(Name(file), "linguist-generated")
	wasMarked := isMarked(s.oldTexts[file.OldName]) || len(s.reader.Generate) > 0 && file.IsNew
	return "", set || !said && wasMarked && (file.IsDelete || isMarked(s.change.newTexts[file.NewName])), err
}

// sumUpGenerated leaves generated files to their generator, or else calls them unchecked.
func (s *summariser) sumUpGenerated(files []*gitdiff.File) {
	c := s.change
	if len(s.reader.Generate) == 0 {
		c.advise(generatedAdvice, files)
	}
	changed := map[string]bool{}
	for _, input := range s.inputs {
		changed[path.Base(Name(input))] = true
	}
	for _, file := range files {
		old, now := s.oldTexts[file.OldName], c.newTexts[file.NewName]
		made := madeFrom().FindSubmatch(headOf(old))
		switch {
		case len(s.reader.Generate) > 0 && printable(file.NewName) == file.NewName:
			if !s.isSmall(file) {
				c.add(file.NewName, "generated, compared with a new run", "", file)
				c.Regenerated = append(c.Regenerated, file.NewName)
			}
		case file.IsNew: // the base has no such file to vouch for
		case len(s.inputs) == 0:
			c.note(file.NewName, "generated, but nothing that it could be made from changes")
		case made != nil && !changed[path.Base(string(made[1]))] && sameHeader(old, now):
			c.note(file.NewName, "generated, but its source "+printable(string(made[1]))+" does not change")
		default:
			s.unchecked = append(s.unchecked, uncheckedFile{File: file})
		}
	}
}

// sameHeader reports whether two texts agree up to the line that names their source.
// Generators give their own versions there.
func sameHeader(old, now []byte) bool {
	return bytes.HasPrefix(now, old[:madeFrom().FindIndex(headOf(old))[1]])
}

// vendorFolder returns the folder for others' code that holds a file, or "".
func (b *baseMarks) vendorFolder(name string) (string, error) {
	set, said, err := b.attribute(name, "linguist-vendored")
	if err != nil || said && !set {
		return "", err
	}
	parts := strings.Split(name, "/")
	folders := parts[:len(parts)-1]
	at := slices.IndexFunc(folders, func(part string) bool {
		return slices.Contains([]string{"vendor", "_vendor", "node_modules", "third_party"}, part)
	})
	if set && at < 0 && len(folders) > 0 {
		at = 0
	}
	return path.Join(folders[:at+1]...), nil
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
