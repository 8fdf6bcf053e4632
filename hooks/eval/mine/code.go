package mine

import (
	"hash/fnv"
	"path"
	"slices"
	"strings"
	"unicode"

	"gitbaton/agents/source"
)

// The suffixes of source code, by what starts a comment there.
var (
	hashComments = strings.Fields(".py .pyx .rb .sh .bash .zsh .pl .pm .r .jl .ex .exs .nim .cr .ps1 .tf .coffee .gd")
	dashComments = strings.Fields(".lua .sql .hs .elm")
	lispComments = strings.Fields(".clj .cljs .el .lisp .scm")
	otherCode    = strings.Fields(".go .c .h .cc .cpp .cxx .hpp .hh .m .mm .cu .rs .zig .java .kt .scala .groovy .cs .fs .swift .dart " +
		".js .jsx .mjs .cjs .ts .tsx .vue .svelte .php .ml .erl .sol .v .sv .f90")
)

// otherFolders hold tests, documents, and code that is not the project's own.
var otherFolders = strings.Fields("test tests testing testdata __tests__ spec fixtures e2e docs example examples bench benchmarks vendor node_modules third_party dist")

var notCode = source.Pattern(`(?i)(?:^|/)(?:test_[^/]*|conftest\.py|setup\.py|conf\.py|tests?\.\w+)$|[_.-](?:tests?|spec|min|pb|gen|generated)\.\w+$|(?-i:[a-z]Tests?\.\w+$)`)

// codeGlobs select the files of code, so that git compares no others.
func codeGlobs() (globs []string) {
	for _, suffix := range slices.Concat(hashComments, dashComments, lispComments, otherCode) {
		globs = append(globs, "*"+suffix)
	}
	for _, folder := range otherFolders {
		globs = append(globs, "!"+folder+"/", "!*/"+folder+"/*")
	}
	return append(globs, "!*_test.go")
}

// isTest reports whether a file that codeGlobs select is a test or generated after all.
func isTest(name string) bool { return notCode().MatchString(name) }

// A fingerprint stands for a line of code whatever its layout. It is 0 for a
// line that does nothing: a blank, a comment, an import, a version or a bracket.
type fingerprint uint32

// language tells the code of a file from its comments.
type language struct{ comments []string }

func languageOf(name string) language {
	switch suffix := path.Ext(name); {
	case slices.Contains(hashComments, suffix):
		return language{[]string{"#"}}
	case slices.Contains(dashComments, suffix):
		return language{[]string{"--"}}
	case slices.Contains(lispComments, suffix):
		return language{[]string{";"}}
	}
	return language{[]string{"//", "/*", "* ", "*/"}}
}

var importStarts = []string{"import ", "from ", "#include", "use ", "using ", "package "}

// versionLine matches a line that only states a version, which fixes raise in passing.
var versionLine = source.Pattern(`^(?:\w+ )?\w*(?:[Vv]ersion|VERSION|build)\w* *:?= *(?:["']v?\d|0x)`)

// code returns a line without its comment, or "" if nothing else is left.
func (l language) code(line string) string {
	line = strings.TrimSpace(line)
	starts := func(start string) bool { return strings.HasPrefix(line, start) }
	if slices.ContainsFunc(l.comments, starts) || slices.ContainsFunc(importStarts, starts) || statesVersion(line) {
		return ""
	}
	before, _, found := strings.Cut(line, " "+l.comments[0]+" ")
	if found && strings.Count(before, `"`)%2 == 0 && strings.Count(before, "'")%2 == 0 {
		return before
	}
	return line
}

func statesVersion(line string) bool {
	// Most lines are ruled out far quicker than by the pattern.
	likely := strings.Contains(line, "ersion") || strings.Contains(line, "VERSION") || strings.Contains(line, "build")
	return likely && versionLine().MatchString(line)
}

// withoutLayout returns code without what formatters add, move and swap.
func withoutLayout(code string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(`,;'"\`, r) {
			return -1
		}
		return r
	}, code)
}

func (l language) fingerprint(line string) fingerprint {
	text := withoutLayout(l.code(line))
	if strings.Trim(text, "(){}[]*") == "" {
		return 0
	}
	sum := fnv.New32a()
	_, _ = sum.Write([]byte(text)) // a hash takes all
	return fingerprint(max(sum.Sum32(), 1))
}

func (l language) fingerprints(lines []string) []fingerprint {
	fingerprints := make([]fingerprint, len(lines))
	for i, line := range lines {
		fingerprints[i] = l.fingerprint(line)
	}
	return fingerprints
}

// sameCode reports whether lines differ only in layout and comments.
func (l language) sameCode(before, after []string) bool {
	joined := func(lines []string) string {
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(withoutLayout(l.code(line)))
		}
		return text.String()
	}
	old, now := joined(before), joined(after)
	if len(before) == len(after) {
		return old == now
	}
	// Lines that are wrapped anew gain and lose brackets.
	return noBrackets.Replace(old) == noBrackets.Replace(now)
}

var noBrackets = strings.NewReplacer("(", "", ")", "")

var word = source.Pattern(`\w+|[<>=!&|+*/%-]+`)

func (l language) words(lines []string) wordCounts {
	counts := wordCounts{}
	for _, line := range lines {
		for _, found := range word().FindAllString(l.code(line), -1) {
			counts[found]++
		}
	}
	return counts
}

// inDocstring returns for each line of a Python file, from 1, whether it is part of a docstring.
func inDocstring(text string) map[int]bool {
	inside, number, open, prose := map[int]bool{}, 0, false, false
	for line := range strings.Lines(text) {
		number++
		if !open {
			start := strings.TrimLeft(strings.TrimSpace(line), "ru")
			prose = strings.HasPrefix(start, `"""`) || strings.HasPrefix(start, "'''")
		}
		if prose {
			inside[number] = true
		}
		if (strings.Count(line, `"""`)+strings.Count(line, "'''"))%2 == 1 {
			open = !open
		}
	}
	return inside
}
