package textfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func replaceOnce(data, old, fresh string) (string, error) {
	edited, err := Replace(data, []Edit{{OldText: old, NewText: &fresh}})
	return edited.Data, err
}

func TestLooseEdits(t *testing.T) {
	const code = "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n"
	for _, c := range []struct{ name, file, old, fresh, want string }{
		{"spaces for tabs", code, "    if a {\n        b()\n    }", "    if a {\n        for {\n            b()\n        }\n    }", "func f() {\n\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n}\n"},
		{"moved left", code, "if a {\n\tb()\n}", "c()\nif a {\n\tb()\n}", "func f() {\n\tc()\n\tif a {\n\t\tb()\n\t}\n}\n"},
		{"starts after the indentation", code, "if a {\n    b()\n  }", "if c {\n    b()\n  }\n  d()", "func f() {\n\tif c {\n\t\tb()\n\t}\n\td()\n}\n"},
		{"one line shows the level", code, "    b()\n", "    b()\n  } else {\n    c()\n", "func f() {\n\tif a {\n\t\tb()\n\t} else {\n\t\tc()\n\t}\n}\n"},
		{"removed", code, "    if a {\n        b()\n    }\n", "", "func f() {\n}\n"},
		{"tabs for spaces", "a:\n  b: 1\n", "a:\n\tb: 1", "a:\n\tb:\n\t\tc: 1", "a:\n  b:\n    c: 1\n"},
		{"trailing space stays", "a  \r\nb \r\nc\r\n", "a\nb\nc", "a\nx\nb\nc", "a  \r\nx\r\nb \r\nc\r\n"},
		{"trailing space is not added", "a\nb\n", "a \nb ", "a \nc ", "a\nc\n"},
		{"curly file", "It’s “fine”.\n", `It's "fine".`, `It's "fine", isn't it "so".`, "It’s “fine”, isn’t it “so”.\n"},
		{"straight file", "say(\"a\")\n", "say(“a”)", "say(“a”, “b”)", "say(\"a\", \"b\")\n"},
		{"both kinds", "x = 'it’s'\n", "x = 'it's'", "x = 'it's' + 'y'", "x = 'it’s' + 'y'\n"},
		{"exact beats loose", "\ta\n  a\n", "\ta", "\tb", "\tb\n  a\n"},
		{"our numbers", code, "3│\t\tb()\n4│\t}", "3│\t\tc()\n\t\td()\n4│\t}", "func f() {\n\tif a {\n\t\tc()\n\t\td()\n\t}\n}\n"},
		{"numbers in the new text alone", "a\nb\n", "b", "2│c\n3│d", "a\nc\nd\n"},
		{"cat -n", "a\nb\n", "     2\tb", "     2\tc", "a\nc\n"},
		{"a file of numbered lines", "1│a\n2│b\n", "2│b", "2│c", "1│a\n2│c\n"},
		{"a table", "1\ta\n", "1\ta", "1\ta\n2\tb", "1\ta\n2\tb\n"},

		{"two loose matches", "\ta\n\t\ta\n", " a", "b", "error: 2 places"},
		{"overlapping matches", "aaa", "aa", "b", "error: 2 places"},
		{"a number that is a key", "404: gone\n", "410: gone", "410: left", "error: not found"},
		{"space within a line", "a  b\n", "a b", "c", "error: not found"},
		{"indented text is not the end of a word", "prefix\n", "  fix", "x", "error: not found"},
		{"levels in doubt", "if a:\n    b()\nc()\n", "  b()\n  c()", "  b()\n  d()\n  c()", "error: in doubt"},
	} {
		got, err := replaceOnce(c.file, c.old, c.fresh)
		reason, fails := strings.CutPrefix(c.want, "error: ")
		if fails && (err == nil || !strings.Contains(err.Error(), reason)) || !fails && got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestEveryBadEditIsReported(t *testing.T) {
	_, err := Replace("x := 1\nreturn total(x)\nx := 1\nend\n", []Edit{
		{OldText: "x := 1", NewText: new("")}, {OldText: "end", NewText: new("")},
		{OldText: "return totals(y)", NewText: new("")}, {OldText: "nd\n", NewText: new("")},
	})
	mismatches, _ := errors.AsType[Mismatches](err)
	got := map[int][]Lines{}
	for _, m := range mismatches {
		got[m.Edit] = m.Places
	}
	if diff := cmp.Diff(map[int][]Lines{0: {{1, 1}, {3, 3}}, 2: {{2, 2}}, 3: nil}, got); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestReplaceAll(t *testing.T) {
	got, err := Replace("\tf(“a”)\nkeep\n\t\tf(“a”)\n", []Edit{{OldText: ` f("a")`, NewText: new(" f(\"a\")\n g()"), ReplaceAll: true}})
	want := Edited{Data: "\tf(“a”)\n\tg()\nkeep\n\t\tf(“a”)\n\t\tg()\n", Changed: []Lines{{1, 2}, {4, 5}}, Restyled: true}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(err, diff)
	}
}

// statement is a line of a made-up program, which can be written in any style.
type statement struct {
	depth int
	text  string
}

func randomProgram(random *rand.Rand, name string, depth, count int) (lines []statement) {
	for i := range count {
		lines = append(lines, statement{depth, fmt.Sprintf("%s%d(%q);", name, i, name)})
		depth = max(depth+random.IntN(3)-1, 0)
	}
	return lines
}

type style struct {
	unit, trail, end string
	curly, numbered  bool
}

func randomStyle(random *rand.Rand) style {
	return style{unit: []string{"\t", "  ", "    "}[random.IntN(3)], end: "\n", curly: random.IntN(3) == 0}
}

func (s style) write(lines []statement) (text string) {
	for i, l := range lines {
		line := strings.Repeat(s.unit, l.depth) + l.text + s.trail
		if s.curly {
			line = quoteKinds[1].curl("", line)
		}
		if s.numbered {
			line = Numbered(i+1, line)
		}
		text += line + s.end
	}
	return text
}

// In whatever style an edit is written, the file ends up as if it had been written in the file's.
func TestAnEditTakesTheFilesStyle(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		ours, theirs := randomStyle(random), randomStyle(random)
		ours.end = []string{"\n", "\r\n"}[random.IntN(2)]
		theirs.trail, theirs.numbered = strings.Repeat(" ", random.IntN(2)), random.IntN(4) == 0
		depth := 1 + random.IntN(3)
		before := randomProgram(random, "before", depth, random.IntN(4))
		// The old text shows two levels, as it must for a third to be known.
		old := append([]statement{{depth, `open("x");`}}, randomProgram(random, "old", depth+1, 1+random.IntN(3))...)
		after := randomProgram(random, "after", depth, random.IntN(4))
		at := 1 + random.IntN(len(old))
		fresh := slices.Concat(old[:at], randomProgram(random, "new", old[at-1].depth, random.IntN(4)), old[min(at+random.IntN(2), len(old)):])

		file, oldText := ours.write(slices.Concat(before, old, after)), theirs.write(old)
		newText := style{unit: theirs.unit, end: "\n", curly: theirs.curly, numbered: theirs.numbered}.write(fresh)
		got, err := replaceOnce(file, oldText, newText)
		if want := ours.write(slices.Concat(before, fresh, after)); got != want {
			t.Fatalf("in %q\n%q -> %q\ngives %q, %v\n want %q", file, oldText, newText, got, err, want)
		}
		twice := file + ours.write(old)
		if got, err := replaceOnce(twice, oldText, newText); err == nil {
			t.Fatalf("in %q, %q matches twice but gives %q", twice, oldText, got)
		}
	}
}

func FuzzReplace(f *testing.F) {
	f.Add("a\r\nb\r\n", "a\nb", "c", false)
	f.Add("\xff\xfea\x00", "a", "b", false)
	f.Add("if a {\n\t“b” \n}\n", "  \"b\"\n  ", "  \"c\"\n    d\n", true)
	f.Add(" a\n \n\tb’\n", "\n\nb' ", "\n c", false)
	f.Add("a\nb\n", "1│a\n2│b", "1│c", false)
	f.Fuzz(func(t *testing.T, text, old, fresh string, all bool) {
		edited, err := Replace(text, []Edit{{OldText: old, NewText: &fresh, ReplaceAll: all}})
		if err != nil || edited.Unnumbered || strings.Contains(text+old+fresh, "\r") || !utf8.ValidString(text) || !utf8.ValidString(old) || !utf8.ValidString(fresh) {
			return
		}
		if want := strings.ReplaceAll(text, old, fresh); !edited.Restyled && edited.Data != want {
			t.Errorf("got %q, want %q", edited.Data, want)
		}
		// A loose edit changes what the edit says, and otherwise only white space and the form of quotes.
		bare := strings.NewReplacer(" ", "", "\t", "")
		before, after, from, to := bare.Replace(straighten(text)), bare.Replace(straighten(edited.Data)), bare.Replace(straighten(old)), bare.Replace(straighten(fresh))
		explains := func(at int) bool { return before[:at]+to+before[at+len(from):] == after }
		if edited.Restyled && !all && !slices.ContainsFunc(occurrences(before, from, 1, true), explains) {
			t.Errorf("got %q", edited.Data)
		}
		if same, err := Replace(text, []Edit{{OldText: old, NewText: &old, ReplaceAll: all}}); !same.Unnumbered && same.Data != text {
			t.Errorf("an edit that changes nothing gives %q, %v", same.Data, err)
		}
	})
}
