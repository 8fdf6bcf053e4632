package findings

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLocate(t *testing.T) {
	before := strings.Split("func f() {\n\tcheck(user)\n\treturn err\n}", "\n")
	now := strings.Split("func f() {\n\tif bad {\n\t\treturn err\n\t}\n\n\treturn err\n\treturn errors.New(x)\n}", "\n")
	for name, test := range map[string]struct {
		said, want Finding
		wrong      string
	}{
		"a wrong line":       {said: Finding{Line: 40, Quote: "if bad {"}, want: Finding{Line: 2, Quote: "\tif bad {"}},
		"the nearest":        {said: Finding{Line: 7, Quote: "return err"}, want: Finding{Line: 6, Quote: "\treturn err"}},
		"part of a line":     {said: Finding{Quote: "New(x)"}, want: Finding{Line: 7, Quote: "\treturn errors.New(x)"}},
		"rewrapped":          {said: Finding{Quote: "if bad { return err }"}, want: Finding{Line: 2, EndLine: 4, Quote: "\tif bad {\n\t\treturn err\n\t}"}},
		"from the diff":      {said: Finding{Quote: "-\tcheck(user)\n2 +\tif bad {\n3 +\t\treturn err"}, want: Finding{Line: 2, EndLine: 3, Quote: "\tif bad {\n\t\treturn err"}},
		"from read":          {said: Finding{Quote: "2│\tif bad {"}, want: Finding{Line: 2, Quote: "\tif bad {"}},
		"removed":            {said: Finding{Quote: "-\tcheck(user)"}, want: Finding{Line: 2, Quote: "\tcheck(user)", Removed: true}},
		"said to be removed": {said: Finding{Quote: "return err", Removed: true}, want: Finding{Line: 3, Quote: "\treturn err", Removed: true}},
		"only a line":        {said: Finding{Line: 2, EndLine: 3}, want: Finding{Line: 2, EndLine: 3, Quote: "\tif bad {\n\t\treturn err"}},
		"the whole file":     {},
		"no such line":       {said: Finding{Line: 9}, wrong: "has 8 lines"},
		"no such code":       {said: Finding{Line: 2, Quote: "if good {"}, wrong: "is not in"},
		"twice":              {said: Finding{Quote: "return err"}, wrong: "2 times"},
	} {
		got, wrong := locateIn(test.said, before, now)
		if test.wrong != "" {
			test.want = test.said
		}
		if diff := cmp.Diff(test.want, got); diff != "" || !strings.Contains(wrong, test.wrong) || (wrong == "") != (test.wrong == "") {
			t.Errorf("%s: wrong = %q\n%s", name, wrong, diff)
		}
	}
}

// A quote that is cut from a file is found there, and found again where it was put.
func FuzzLocate(f *testing.F) {
	f.Add("a b\n\n  c\n12 +a b\n", "a b c", 1)
	f.Add("-\n+\n", "1 -", 0)
	f.Fuzz(func(t *testing.T, text, quote string, line int) {
		lines := strings.Split(strings.ToValidUTF8(text, "?"), "\n")
		got, wrong := locateIn(Finding{Quote: quote, Line: line % 1000}, nil, lines)
		if wrong != "" || got.Line == 0 || len(text) > longestQuote {
			return
		}
		if want := strings.Join(lines[got.Line-1:max(got.Line, got.EndLine)], "\n"); got.Quote != want {
			t.Errorf("the quote is %q, and its lines are %q", got.Quote, want)
		}
	})
}

func TestRestore(t *testing.T) {
	high, low := Finding{Severity: "high", Title: "Breaks"}, Finding{Severity: "low", Title: "Nit"}
	for name, test := range map[string]struct {
		corrected Answer
		want      string
	}{
		"left out":     {Answer{}, "high Breaks, low Nit"},
		"kept":         {Answer{Findings: []Finding{low, high}}, "low Nit, high Breaks"},
		"reworded":     {Answer{Findings: []Finding{{Severity: "high", Title: "It breaks"}, low}}, "high It breaks, low Nit"},
		"made lighter": {Answer{Findings: []Finding{{Severity: "low", Title: "Breaks"}}}, "low Breaks, high Breaks"},
		"withdrawn":    {Answer{Dropped: []Dropped{{high, "No such code."}}}, "low Nit"},
	} {
		var got []string
		for _, f := range test.corrected.Restore([]Finding{high, low}) {
			got = append(got, f.Severity+" "+f.Title)
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: %q, want %s", name, got, test.want)
		}
	}
}
