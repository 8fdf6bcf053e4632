package gitops

import (
	"bufio"
	"bytes"
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"gitbaton/gitops/disk"
)

const someHash = "0123456789012345678901234567890123456789"

func FuzzParseConflicts(f *testing.F) {
	f.Add(someHash + "\x00100644 " + someHash + " 2\ta\x00\x001\x00a\x00CONFLICT (contents)\x00In a\n")
	f.Add(someHash + "\x00\x00-1\x00CONFLICT\x00x")
	f.Fuzz(func(t *testing.T, out string) {
		if merged, err := parseConflicts(strings.Split(out, "\x00")); err == nil && merged.Clean() {
			t.Error("a failed merge reads as clean")
		}
	})
}

func FuzzReadEdits(f *testing.F) {
	f.Add(someHash + "\ndiff --git a/a b/a\nindex " + someHash + ".." + someHash + " 100644\n--- a/a\n+++ \"b/\\303\"\n@@ -1,0 +2 @@\n+new\n")
	f.Fuzz(func(t *testing.T, out string) {
		err := readEdits(bufio.NewReader(strings.NewReader(out)), func(_ Hash, files []FileEdit) {
			if len(files) == 0 || slices.ContainsFunc(files, func(file FileEdit) bool { return len(file.Hunks) == 0 }) {
				t.Errorf("%+v is no edit", files)
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func FuzzReadGrep(f *testing.F) {
	f.Add("a\x001\x002\x00a match\n--\nb\x007\x00near one\n")
	f.Fuzz(func(t *testing.T, out string) {
		readGrep(strings.NewReader(out), func(line GrepLine) bool {
			if !strings.Contains(out, line.Path+"\x00") || strings.Contains(line.Text, "\n") {
				t.Errorf("read %+v", line)
			}
			return true
		})
	})
}

func FuzzStatusInPieces(f *testing.F) {
	f.Add([]byte("H 100644 "+someHash+" 0\ta\x00C 100644 "+someHash+" 0\ta\x00H 160000 "+someHash+" 0\tm\x00? new\x00"), uint(60))
	f.Fuzz(func(t *testing.T, out []byte, cut uint) {
		var whole, pieces statusReader
		if _, err := whole.Write(out); err != nil {
			return
		}
		for piece := range slices.Chunk(out, int(cut%100)+1) {
			if _, err := pieces.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(whole.status, pieces.status) {
			t.Errorf("%+v, but in pieces %+v", whole.status, pieces.status)
		}
	})
}

// A pattern that is searched for as plain words must find what it finds as an expression.
func FuzzWords(f *testing.F) {
	f.Add(`one|t\.o`, "a t.o")
	f.Add(`one|`, "two")
	f.Fuzz(func(t *testing.T, pattern, line string) {
		words, plain := Grep{Pattern: pattern}.words()
		expression, err := regexp.Compile(pattern)
		if !plain || err != nil || !utf8.ValidString(line) {
			return
		}
		found := slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains([]byte(line), word) })
		if found != expression.MatchString(line) {
			t.Errorf("the words %q: %v", words, found)
		}
	})
}

func FuzzExactly(f *testing.F) {
	f.Add("x/[b].txt", "x/b.txt")
	f.Add(":!a", "a")
	f.Fuzz(func(t *testing.T, name, other string) {
		isPath := func(text string) bool {
			return fs.ValidPath(text) && text != "." && !strings.Contains(text, "\x00")
		}
		if !isPath(name) || !isPath(other) {
			return
		}
		// As in git, a glob also takes in a file of that very name.
		paths := Exactly([]string{name})
		selects := selector(paths)
		if !selects(name) || selects(other) && !disk.Within(other, name, paths[0]) {
			t.Errorf("%q takes in itself: %v, and the other: %v", paths, selects(name), selects(other))
		}
	})
}

func FuzzSelection(f *testing.F) {
	f.Add("/*\n!/*/\n/a/\n!/a/*/\n/a/b/\n", "a/b", "c")
	f.Add("/a/*.txt\n", "a", "c.txt")
	f.Add("/x/../a/c\n", "a", "c")
	repo := &Repo{Checkout: Checkout{config: func() (map[string]string, error) { return nil, nil }}}
	f.Fuzz(func(t *testing.T, patterns, dir, file string) {
		selection, err := repo.Selection(Sparse{Patterns: patterns}, nil)
		if name := dir + "/" + file; err == nil && fs.ValidPath(name) && selection.Has(name) && !selection.MayHaveIn(dir) {
			t.Errorf("%s is selected, in a folder of which nothing is", name)
		}
	})
}
