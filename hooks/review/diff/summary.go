package diff

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/agents/source"
	"gitbaton/chains/list"
	"gitbaton/gitops"
)

const (
	// smallEdit is the most bytes of a diff that is shown although it could be summarised.
	smallEdit = 1500
	// mostSmallEdits bounds those of one change together.
	mostSmallEdits = 12 << 10
)

// summary stands in the place of one or more files' diffs.
type summary struct {
	Unread
	text  string
	files []*gitdiff.File
	// excerpt holds its one file's rows, of which some are shown.
	excerpt []row
}

// summariser decides which files of a change reviewers need not read. Code that the change
// adds is left out only if something other than the change confirms it, or else is listed as unchecked.
type summariser struct {
	reader   Reader
	change   *Change
	base     *baseMarks
	tip      gitops.Hash
	oldTexts map[string][]byte
	// spare is what is left of mostSmallEdits.
	spare int
	// inputs are the changed files that others could be generated from.
	inputs    []*gitdiff.File
	unchecked []uncheckedFile
	// notDownloaded are the vendored files whose packages the caches lack.
	notDownloaded []*gitdiff.File
}

// summarise fills in the change's summaries.
func (s *summariser) summarise() error {
	c := s.change
	var generated, candidates []*gitdiff.File
	vendored := map[string][]*gitdiff.File{}
	for _, file := range c.Files {
		if slices.Contains(c.Policy, file.OldName) || slices.Contains(c.Policy, file.NewName) {
			continue
		}
		folder, isGenerated, err := s.classify(file)
		switch {
		case err != nil:
			return fmt.Errorf("see whether %s is generated: %w", Name(file), err)
		case folder != "":
			vendored[folder] = append(vendored[folder], file)
		case isGenerated:
			generated = append(generated, file)
		case !isProse(Name(file)):
			s.inputs = append(s.inputs, file)
		}
		candidates = append(candidates, file)
	}
	for _, folder := range slices.Sorted(maps.Keys(vendored)) {
		if err := s.sumUpVendored(folder, vendored[folder]); err != nil {
			return fmt.Errorf("check %s: %w", folder, err)
		}
	}
	c.advise(vendoredAdvice, s.notDownloaded)
	done := map[*gitdiff.File]bool{}
	for _, file := range s.unchecked {
		done[file.File] = true
	}
	for _, file := range candidates {
		done[file] = done[file] || c.summaries[file] != nil || c.handEdits[file] != nil || s.sumUpAlone(file)
	}
	s.sumUpGenerated(slices.DeleteFunc(generated, func(file *gitdiff.File) bool { return done[file] }))
	return s.sumUpUnchecked()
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
	case file.IsDelete:
		if !s.isSmall(file) {
			c.add(Name(file), "deleted", outline(old), file)
		}
	case len(old) > 0 && differInLineEndsOnly(old, now):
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

// isSmall reports whether a file's diff is cheap enough to show anyway, and counts it if so.
func (s *summariser) isSmall(file *gitdiff.File) bool {
	size := diffSize(file)
	if size > min(smallEdit, s.spare) {
		return false
	}
	s.spare -= size
	return true
}

// diffSize counts the bytes of a file's hunks.
func diffSize(file *gitdiff.File) (size int) {
	for _, hunk := range file.TextFragments {
		for _, line := range hunk.Lines {
			size += len(line.Line)
		}
	}
	return size
}

func (c *Change) add(name, why, text string, files ...*gitdiff.File) *summary {
	sum := &summary{Unread: Unread{name, why}, text: text}
	c.Summarised = append(c.Summarised, sum.Unread)
	c.include(sum, files...)
	return sum
}

func (c *Change) include(sum *summary, files ...*gitdiff.File) {
	sum.files = append(sum.files, files...)
	for _, file := range files {
		c.summaries[file] = sum
	}
}

// note adds a remark to a file's heading.
func (c *Change) note(name, remark string) { c.notes[name] = append(c.notes[name], remark) }

// Shown returns the files whose diffs reviewers are given.
func (c Change) Shown() []*gitdiff.File {
	return slices.DeleteFunc(slices.Clone(c.Files), func(file *gitdiff.File) bool { return c.summaries[file] != nil })
}

// Withholds reports whether a summary stands in the place of any edited lines.
func (c Change) Withholds() bool {
	return slices.ContainsFunc(c.Files, func(file *gitdiff.File) bool { return c.summaries[file] != nil && len(file.TextFragments) > 0 })
}

// lines returns what reviewers read of it, under its heading. No line can pass for a heading or for the diff's end.
func (s *summary) lines(room int) (lines []string) {
	if len(s.files[0].TextFragments) == 0 && s.Path == Name(s.files[0]) {
		return nil // the heading says it all
	}
	added, removed := Size(s.files...)
	lines = []string{fmt.Sprintf("[Summarised, not shown: %s, +%d -%d]\n", s.Why, added, removed)}
	for line := range strings.Lines(s.text) {
		lines = append(lines, spread("| ", line, room)...)
	}
	if odd := render(s.excerpt, room); len(odd) > 0 {
		lines = append(append(lines, "| These lines are the least like what its generator wrote before:\n"), odd...)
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
		isCallback := strings.Contains(line, "=>") && strings.TrimLeft(line, " \t}") != line
		if !isCallback && declaration().MatchString(line) || definition().MatchString(line) {
			declared = append(declared, strings.TrimRight(strings.Join(strings.Fields(line), " "), " {:"))
		}
	}
	if len(declared) == 0 {
		return ""
	}
	return "It declared: " + list.UpTo(most, clipped(declared)) + "\n"
}

func withLF(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

func differInLineEndsOnly(old, now []byte) bool {
	return len(old)-countCRLF(old) == len(now)-countCRLF(now) && bytes.Equal(withLF(old), withLF(now))
}

func countCRLF(text []byte) int { return bytes.Count(text, []byte("\r\n")) }

func lineEnds(old, now []byte) string {
	return fmt.Sprintf("%d lines end in CRLF, where %d did", countCRLF(now), countCRLF(old))
}

// evenLineEnds gives both versions of an edited file the same line ends if the change
// converts them, or else every line would differ. It returns what to tell reviewers of that.
func evenLineEnds(old, now *version) (note string) {
	mostlyCRLF := func(text []byte) bool { return 2*countCRLF(text) > bytes.Count(text, []byte("\n")) }
	if len(old.text) == 0 || len(now.text) == 0 || mostlyCRLF(old.text) == mostlyCRLF(now.text) || differInLineEndsOnly(old.text, now.text) {
		return ""
	}
	note = lineEnds(old.text, now.text)
	*old, *now = version{text: withLF(old.text), altered: true}, version{text: withLF(now.text), altered: true}
	return note
}
