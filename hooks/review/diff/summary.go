package diff

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/agents/source"
	"gitbaton/chains/list"
)

const (
	// smallEdit is the most bytes of a diff that is shown although it could be summarised.
	// What is edited by hand among generated files is usually that small.
	smallEdit = 1500
	// mostSmallEdits bounds those of one change together.
	mostSmallEdits = 12 << 10
)

// summary stands in the place of one or more files' diffs.
type summary struct {
	Unread
	text  string
	files []*gitdiff.File
}

// summariser decides which files of a change reviewers need not read. What is generated
// or vendored it learns from the base alone, so that no change can hide code by saying so.
type summariser struct {
	change   *Change
	base     *baseMarks
	oldTexts map[string][]byte
	// spare is what is left of mostSmallEdits.
	spare int
}

// summarise fills in the change's summaries.
func (s *summariser) summarise() error {
	c := s.change
	var generated []*gitdiff.File
	vendored := map[string][]*gitdiff.File{}
	for _, file := range c.Files {
		if slices.Contains(c.Policy, file.OldName) || slices.Contains(c.Policy, file.NewName) || s.sumUpAlone(file) {
			continue
		}
		folder, isGenerated, err := s.base.classify(file, s.oldTexts[file.OldName], c.newTexts[file.NewName])
		switch {
		case err != nil:
			return fmt.Errorf("see whether %s is generated: %w", Name(file), err)
		case folder != "":
			vendored[folder] = append(vendored[folder], file)
		case isGenerated:
			generated = append(generated, file)
		case file.IsDelete && !s.isSmall(file):
			c.add(Name(file), "deleted", outline(s.oldTexts[file.OldName]), file)
		}
	}
	// With nothing changed that they are made from, these were edited by hand.
	if len(generated) < len(c.Files) {
		for _, file := range generated {
			if !s.isSmall(file) {
				c.add(Name(file), "generated", "", file)
			}
		}
	}
	if slices.ContainsFunc(c.Paths, isManifest) {
		for _, folder := range slices.Sorted(maps.Keys(vendored)) {
			s.sumUpVendored(folder, vendored[folder])
		}
	}
	return nil
}

// sumUpAlone deals with a file whose own two versions say what it is.
func (s *summariser) sumUpAlone(file *gitdiff.File) (done bool) {
	c := s.change
	old, now := s.oldTexts[file.OldName], c.newTexts[file.NewName]
	switch edited := len(file.TextFragments) > 0; {
	case !edited && file.IsRename:
		c.add(Name(file), "renamed", "", file)
	case !edited && !file.IsNew && !file.IsDelete:
		c.add(Name(file), "mode changed", "", file)
	case !edited:
	case len(old) > 0 && bytes.Equal(withLF(old), withLF(now)):
		c.add(Name(file), "line ends changed", lineEnds(old, now)+"; nothing else differs.\n", file)
	default:
		text, isLock := lockSummary(file.NewName, old, now)
		if isLock && !s.isSmall(file) {
			c.add(Name(file), "lock file", text, file)
		}
		return isLock
	}
	return true
}

func (s *summariser) sumUpVendored(folder string, files []*gitdiff.File) {
	// A bump edits many files a little, so small edits tell of nothing unless they are few.
	const few = 5
	if len(files) <= few {
		files = slices.DeleteFunc(files, s.isSmall)
	}
	if len(files) == 0 {
		return
	}
	var folders []string
	for _, file := range files {
		folders = append(folders, path.Dir(Name(file)))
	}
	const most = 30
	s.change.add(folder+"/", "vendored", fmt.Sprintf("%d files, in %s\n", len(files), list.UpTo(most, clipped(list.Distinct(folders)))), files...)
}

// isSmall reports whether a file's diff is cheap enough to show anyway, and counts it if so.
func (s *summariser) isSmall(file *gitdiff.File) bool {
	size := 0
	for _, hunk := range file.TextFragments {
		for _, line := range hunk.Lines {
			size += len(line.Line)
		}
	}
	if size > min(smallEdit, s.spare) {
		return false
	}
	s.spare -= size
	return true
}

func (c *Change) add(name, why, text string, files ...*gitdiff.File) {
	sum := &summary{Unread{name, why}, text, files}
	c.Summarised = append(c.Summarised, sum.Unread)
	for _, file := range files {
		c.summaries[file] = sum
	}
}

// Shown returns the files whose diffs reviewers are given.
func (c Change) Shown() []*gitdiff.File {
	return slices.DeleteFunc(slices.Clone(c.Files), func(file *gitdiff.File) bool { return c.summaries[file] != nil })
}

// lines returns what reviewers read of it, under its heading. No line can pass for a heading or for the diff's end.
func (s *summary) lines(room int) (lines []string) {
	if len(s.files[0].TextFragments) == 0 && len(s.files) == 1 {
		return nil // the heading says it all
	}
	added, removed := Size(s.files...)
	lines = []string{fmt.Sprintf("[Summarised, not shown: %s, +%d -%d]\n", s.Why, added, removed)}
	for line := range strings.Lines(s.text) {
		lines = append(lines, spread("| ", line, room)...)
	}
	return lines
}

// definition matches the start of a type or a module.
var definition = source.Pattern(`^(?:\w+\s+){0,3}(?:class|type|interface|struct|enum|trait|module)\s+\w`)

// outline returns the first lines of what a deleted file declared.
func outline(text []byte) string {
	const most = 40
	var declared []string
	for line := range strings.Lines(string(text)) {
		if declaration().MatchString(line) || definition().MatchString(line) {
			declared = append(declared, strings.TrimRight(strings.Join(strings.Fields(line), " "), " {:"))
		}
	}
	if len(declared) == 0 {
		return ""
	}
	return "It declared: " + list.UpTo(most, clipped(declared)) + "\n"
}

func withLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

func countCRLF(text []byte) int { return bytes.Count(text, []byte("\r\n")) }

func lineEnds(old, now []byte) string {
	return fmt.Sprintf("%d lines end in CRLF, where %d did", countCRLF(now), countCRLF(old))
}

// evenLineEnds gives both versions of an edited file the same line ends if the change
// converts them, or else every line would differ. It returns what to tell reviewers of that.
func evenLineEnds(old, now *version) (note string) {
	mostlyCRLF := func(text []byte) bool { return 2*countCRLF(text) > bytes.Count(text, []byte("\n")) }
	if len(old.text) == 0 || len(now.text) == 0 || mostlyCRLF(old.text) == mostlyCRLF(now.text) || bytes.Equal(withLF(old.text), withLF(now.text)) {
		return ""
	}
	note = lineEnds(old.text, now.text)
	*old, *now = version{text: withLF(old.text), altered: true}, version{text: withLF(now.text), altered: true}
	return note
}

// isManifest reports whether a file is one by which dependencies are chosen.
func isManifest(name string) bool {
	base := path.Base(name)
	return lockParser(base) != nil || slices.Contains([]string{"go.mod", "modules.txt", "package.json", "Cargo.toml", "composer.json", "Gemfile", "vendor.txt"}, base)
}
