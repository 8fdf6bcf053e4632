package ui

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	gfm "github.com/yuin/goldmark/v2/renderer/html"
	"golang.org/x/net/html"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

var markupSeeds = []string{
	"<script>alert(1)</script>", "<div\nonclick=x>\n\ntext", "<!-- a\n\nb -->", "a <b\nc>", "![a](b.png) [c](d) <ftp://e.invalid>",
	"[![a](b)](c)", "![a][b]\n\n[b]: c.png", "```\"><img>\nx\n```", "| a |\n|:-:|\n| <i> |", "``````\n</details>", "\r```\r<b>", `{"a":"<b>"}`,
	"www.a.invalid http://a.invalid", "\\", "&lt;b&gt;",
}

// tagsOf returns the tags of a page, each with its attributes' names.
func tagsOf(page string) (tags []string) {
	tokens := html.NewTokenizer(strings.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		if token := tokens.Token(); token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken {
			for _, attribute := range token.Attr {
				token.Data += " " + attribute.Key
			}
			tags = append(tags, token.Data)
		}
	}
	return tags
}

func FuzzProseStaysText(f *testing.F) {
	for _, seed := range markupSeeds {
		f.Add(seed)
	}
	allowed := strings.Split("p,br,hr,h1,h2,h3,h4,h5,h6,em,strong,del,pre,code,code class,span class,ul,ol,ol start,li,blockquote,table,thead,tbody,tr,th,td,th style,td style", ",")
	f.Fuzz(func(t *testing.T, text string) {
		page, err := renderProse(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, tag := range tagsOf(string(page)) {
			if !slices.Contains(allowed, tag) {
				t.Errorf("<%s> in %s", tag, page)
			}
		}
	})
}

func asOnGitHub(t *testing.T, source []byte) string {
	var page bytes.Buffer
	tree := parser.New(parser.WithExtensions(extension.NewGFMParser())).Parse(source)
	if err := gfm.New(gfm.WithExtensions(extension.NewGFMHTMLRenderer())).Render(&page, source, tree); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// Whatever an agent writes, the rendered description has the same elements.
func FuzzMarkdownReportStaysText(f *testing.F) {
	for _, seed := range markupSeeds {
		f.Add(seed)
	}
	rendered := func(t *testing.T, text string) []string {
		text = "a" + text
		step := audit.StepDetails{StepSummary: audit.StepSummary{ID: "1-a", Title: text, Model: text}, Decisions: []string{text}}
		source, err := ReportMarkdown(audit.Report{
			Details:  audit.Details{Summary: audit.Summary{ID: "20270101-a-1", Status: trail.Done, Task: text + "\n.", Output: text}, Steps: []audit.StepDetails{step}},
			Handoffs: []audit.Version{{Name: text, Text: text}},
		})
		if err != nil {
			t.Fatal(err)
		}
		return tagsOf(asOnGitHub(t, source))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := rendered(t, "\n"+text), rendered(t, ""); !slices.Equal(got, want) {
			t.Errorf("elements %q, want %q", got, want)
		}
	})
}

func FuzzDescriptionIsOnlyProse(f *testing.F) {
	for _, seed := range append(markupSeeds, "`a` `<b>`` <i> `", "\\`<b>`", "- `a\n- <b>`", "a\n===", "    <b>") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		page := asOnGitHub(t, []byte(markdownParagraphs(text)))
		for _, tag := range tagsOf(page) {
			if !slices.Contains([]string{"p", "code", "ul", "ol", "ol start", "li"}, tag) {
				t.Errorf("<%s> in %s", tag, page)
			}
		}
		if strings.Contains(page, "<!-- raw HTML") {
			t.Errorf("HTML in %s", page)
		}
	})
}

func TestDescriptionKeepsListsAndCode(t *testing.T) {
	got := markdownParagraphs("Call `f(*x)` once,\nnot *twice*.\n\n- one\n  more\n- two\n")
	if want := "Call `f(*x)` once, not \\*twice\\*.\n\n- one more\n- two"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAListedSubjectDoesNotRunIntoItsBody(t *testing.T) {
	const body = "- Add b\n  It was missing.\n- A long item, which its writer has wrapped just before the name of\n  Ada Lovelace\n"
	const want = "- Add b: It was missing.\n- A long item, which its writer has wrapped just before the name of Ada Lovelace"
	if got := markdownParagraphs(body); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDescriptionGivesNoQuickAction(t *testing.T) {
	if got, want := markdownParagraphs("Done.\n\n/merge\n"), "Done.\n\n\\/merge"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTerminalIsNotObeyed(t *testing.T) {
	const line = "+a\x1b]0;title\x07\r\n"
	for terminal, want := range map[bool]string{false: line, true: "+a\uFFFD]0;title\uFFFD\n"} {
		var out strings.Builder
		if err := (&Stream{Writer: &out, Terminal: terminal}).Content(line); err != nil || out.String() != want {
			t.Errorf("on a terminal %v: %q, %v; want %q", terminal, &out, err, want)
		}
	}
	var out strings.Builder
	(&Stream{Writer: &out, Terminal: true, colour: true}).Patch("@@ -0,0 +1 @@\n" + line)
	if want := "\x1b[32m+a\uFFFD]0;title\uFFFD\x1b[0m\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("patch %q, want it to end in %q", &out, want)
	}
}
