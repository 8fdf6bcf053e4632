package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// mostWidening bounds the bytes that enclosing functions add to one change.
const mostWidening = 12 << 10

// Unified returns the change as git would print it, for commands.
func (c Change) Unified() string {
	var text strings.Builder
	for _, file := range c.Files {
		text.WriteString(file.String())
	}
	return strings.ToValidUTF8(text.String(), "?")
}

// Parts returns the change as reviewers read it, in parts of at most limit bytes.
// Each line of the new version has its number, and edits are shown in their functions.
// A folder, a file with its tests, or a file is divided only if it is longer than limit by itself.
func (c Change) Parts(limit int) []string {
	var pieces []string
	spare := min(mostWidening, limit/8)
	for _, folder := range related(c.Files) {
		var ofFolder []string
		for _, files := range folder {
			var ofFiles []string
			for _, file := range files {
				ofFiles = append(ofFiles, c.pieces(file, limit, &spare)...)
			}
			ofFolder = append(ofFolder, together(ofFiles, limit)...)
		}
		pieces = append(pieces, together(ofFolder, limit)...)
	}
	return pack("", pieces, limit)
}

// pieces returns what reviewers read of a file, each piece under its heading. Widening takes from spare.
func (c Change) pieces(file *gitdiff.File, limit int, spare *int) []string {
	head, sum := heading(file, c.notes[Name(file)]), c.summaries[file]
	switch {
	case sum == nil:
		rows := rowsOf(cmp.Or(c.handEdits[file], file), c.newTexts[file.NewName])
		*spare -= widen(rows, *spare)
		return pack(head, render(rows, limit-len(head)), limit)
	case sum.files[0] != file:
		return nil
	case sum.Path != Name(file):
		head = "=== " + printable(sum.Path) + "\n"
	}
	return pack(head, sum.lines(limit-len(head)), limit)
}

// pack joins texts, in order, into as few parts of at most limit bytes as it can. Each starts with head.
func pack(head string, texts []string, limit int) (parts []string) {
	var part strings.Builder
	for _, text := range texts {
		if part.Len() > 0 && len(head)+part.Len()+len(text) > limit {
			parts = append(parts, head+part.String())
			part.Reset()
		}
		part.WriteString(text)
	}
	return append(parts, head+part.String())
}

// Name returns the path that a file has after the change, or had if it is deleted.
func Name(file *gitdiff.File) string { return cmp.Or(file.NewName, file.OldName) }

// printable quotes a path that could pass for more than one line.
func printable(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
		return quoted
	}
	return name
}

// heading returns the line that names a file and says what became of it.
func heading(file *gitdiff.File, notes []string) string {
	notes = slices.Clone(notes)
	switch {
	case file.IsNew:
		notes = append(notes, "new")
	case file.IsDelete:
		notes = append(notes, "deleted")
	case file.IsRename:
		notes = append(notes, "was "+printable(file.OldName))
	}
	const plainFile = 0o100644
	switch mode := cmp.Or(file.NewMode, file.OldMode); {
	case file.OldMode != 0 && mode != file.OldMode:
		notes = append(notes, fmt.Sprintf("mode %o, was %o", mode, file.OldMode))
	case mode != plainFile && mode != 0:
		notes = append(notes, fmt.Sprintf("mode %o", mode))
	}
	if len(notes) == 0 {
		return "=== " + printable(Name(file)) + "\n"
	}
	return fmt.Sprintf("=== %s (%s)\n", printable(Name(file)), strings.Join(notes, ", "))
}

// Listing names all the changed files, one a line, in about limit bytes at most.
func (c Change) Listing(limit int) string {
	var lines []string
	for _, file := range c.Shown() {
		added, removed := Size(file)
		lines = append(lines, fmt.Sprintf("%s +%d -%d", printable(Name(file)), added, removed))
	}
	for _, file := range c.Summarised {
		lines = append(lines, fmt.Sprintf("%s, summarised: %s", printable(file.Path), file.Why))
	}
	for _, file := range c.Unread {
		lines = append(lines, fmt.Sprintf("%s, not shown: %s", printable(file.Path), file.Why))
	}
	for i, line := range lines {
		limit -= len(line) + 1
		if limit < 0 {
			lines = append(lines[:i], fmt.Sprintf("and %d more", len(lines)-i))
			break
		}
	}
	return strings.Join(lines, "\n")
}

// Size counts the lines that the change adds to files and removes from them.
func Size(files ...*gitdiff.File) (added, removed int64) {
	for _, file := range files {
		for _, hunk := range file.TextFragments {
			added, removed = added+hunk.LinesAdded, removed+hunk.LinesDeleted
		}
	}
	return added, removed
}

// Largest names the files and top folders that make most of what reviewers read, with their sizes.
func (c Change) Largest() string {
	sizes := map[string]int{}
	for _, file := range c.Shown() {
		top, _, inFolder := strings.Cut(Name(file), "/")
		if inFolder {
			top += "/"
		}
		sizes[top] += len(file.String())
	}
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) })
	const most = 5
	names = names[:min(len(names), most)]
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d KiB)", printable(name), (sizes[name]+1023)>>10)
	}
	return strings.Join(names, ", ")
}

// row is a line of either version of a file.
type row struct {
	gitdiff.Line
	// number is its place in the new version, if that has it.
	number int
	shown  bool
}

// rowsOf returns the whole of a file's new text with the removed lines in their
// places. Those of its hunks are shown.
func rowsOf(file *gitdiff.File, text []byte) (rows []row) {
	rest, next := string(text), 1
	if rest != "" && !strings.HasSuffix(rest, "\n") {
		rest += "\n"
	}
	takeLine := func() (line string) {
		end := strings.IndexByte(rest, '\n') + 1
		line, rest = rest[:end], rest[end:]
		next++
		return line
	}
	if hunks := file.TextFragments; len(hunks) > 0 {
		last := hunks[len(hunks)-1]
		rows = make([]row, 0, int(last.NewPosition)+len(last.Lines)+longestFunction)
	}
	skipTo := func(number int) {
		for next < number && rest != "" {
			rows = append(rows, row{number: next})
			rows[len(rows)-1].Line.Line = takeLine()
		}
	}
	for _, hunk := range file.TextFragments {
		skipTo(int(hunk.NewPosition))
		for _, line := range hunk.Lines {
			rows = append(rows, row{Line: line, shown: true})
			if line.New() {
				rows[len(rows)-1].number = next
				takeLine()
			}
		}
	}
	if len(rows) > 0 {
		skipTo(next + longestFunction)
	}
	return rows
}

// render returns the shown rows as lines of at most room bytes.
func render(rows []row, room int) (lines []string) {
	for i, r := range rows {
		if !r.shown {
			continue
		}
		if len(lines) > 0 && !rows[i-1].shown {
			lines = append(lines, "...\n")
		}
		margin := r.Op.String()
		if r.New() {
			margin = strconv.Itoa(r.number) + " " + margin
		}
		lines = append(lines, spread(margin, r.Line.Line, room)...)
		if r.NoEOL() && r.Op != gitdiff.OpContext {
			lines = append(lines, "\\ no newline at the end\n")
		}
	}
	return lines
}

// spread returns a line as lines of at most room bytes, each starting with margin.
func spread(margin, line string, room int) (lines []string) {
	const leastRoom = 100
	text, fits := strings.ToValidUTF8(strings.TrimSuffix(line, "\n"), "?"), max(room-len(margin)-1, leastRoom)
	for len(text) > fits {
		end := fits
		for !utf8.RuneStart(text[end]) {
			end--
		}
		lines, text = append(lines, margin+text[:end]+"\n"), text[end:]
	}
	return append(lines, margin+text+"\n")
}
