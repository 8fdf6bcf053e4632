package commitmsg

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

var conventionalStyle = Style{Subjects: []string{"feat: add x", "fix(y): keep y", "Release 1.0"}}

func TestTake(t *testing.T) {
	for _, c := range []struct{ answer, rest, commit, overall string }{
		{"Did it.\n\n<commit>\nAdd x\n\nWhy.\n</commit>", "Did it.", "Add x\n\nWhy.", ""},
		{"<commit>Add x</commit>\nDid it.", "Did it.", "Add x", ""},
		{"Did it. <commit>Add x</commit>", "Did it.", "Add x", ""},
		{"<commit>Add x</commit>", "Add x", "Add x", ""},
		{"Did it.\n## Commit message\n```xml\n<commit>Add x</commit>\n```\nVerdict: ready", "Did it.\n\nVerdict: ready", "Add x", ""},
		{"Ran:\n```\ngo test\n```\n<commit>Add x</commit>", "Ran:\n```\ngo test\n```", "Add x", ""},
		{"Did it.\n<commit>Add x\n<overall>Add x and y", "Did it.", "Add x", "Add x and y"},
		{"Did it.\n<commit>Take a <commit> too</commit>\n<overall>All</overall>", "Did it.", "Take a <commit> too", "All"},
		{"Did it.\n<commit>Add x</commit><overall>All</overall>", "Did it.", "Add x", "All"},
		{"Use `git show <commit>`.", "Use `git show <commit>`.", "", ""},
		{"It prints <commit>id</commit> tags.", "It prints <commit>id</commit> tags.", "", ""},
	} {
		var said Said
		if rest := said.Take(c.answer); rest != c.rest || said != (Said{c.commit, c.overall}) {
			t.Errorf("%q gives %q and %q", c.answer, rest, said)
		}
	}
	said := Said{Commit: "Add x"}
	if said.Take("Mended the import."); said.Commit != "Add x" {
		t.Errorf("a later answer without a message leaves %q", said.Commit)
	}
}

func TestMessage(t *testing.T) {
	long := strings.Repeat("word ", 20)
	for _, c := range []struct {
		style                Style
		commit, answer, want string
	}{
		{commit: "**Subject:** Add x.\n\n## Why\n* one\n---\nCo-authored-by: B <b@c>", want: "Add x\n\nWhy\n- one"},
		{commit: "fixup! Add x\n#12 is related\n\x1b[31mred\u202e", want: "Add x\n\n #12 is related\n[31mred"},
		{commit: "Add x\n\n" + long + "\n\n    " + long + "code", want: "Add x\n\n" + long[:69] + "\n" + long[:29] + "\n\n    " + long + "code"},
		{commit: "Fix #5 and fix #6\n\nResolves: a/b#7, closes https://h/a/b/issues/8", want: "Fix #5 and fix (#6)\n\nResolves: (a/b#7), closes (https://h/a/b/issues/8)"},
		{commit: "Add x [CI SKIP]\n\nskip-checks: true\nBaton-Run: x", want: "Add x (CI SKIP)\n\nskip checks: true\nBaton Run: x"},
		{style: conventionalStyle, commit: "deps(go): bump x", want: "deps(go): bump x"},
		{style: conventionalStyle, commit: "Add URL parsing", want: "feat: add URL parsing"},
		{style: conventionalStyle, commit: "Fix: URL parsing", want: "fix: URL parsing"},
		{answer: "Done! I've added a flag for quiet output. It is off by default.\n\n## Changed", want: "Add a flag for quiet output\n\nIt is off by default."},
		{answer: "## Summary\nLogin now expires, which fixes #5.", want: "Login now expires, which fixes (#5)"},
		{answer: "Done.", want: "The title"},
		{answer: "The second part is now complete.", want: "The title"},
		{answer: "All tests pass now.", want: "The title"},
		{answer: "Implemented the plan in full.", want: "The title"},
		{answer: `{"files": ["a", "b"]}`, want: "The title"},
		{answer: "Here is what I did:\n- this", want: "The title"},
	} {
		got := c.style.Message(Change{Said: Said{Commit: c.commit}, Answer: c.answer, Title: "The title", Task: "See #5"})
		if got.String() != c.want {
			t.Errorf("%q%q gives\n%q, want\n%q", c.commit, c.answer, got, c.want)
		}
	}
}

func TestJoin(t *testing.T) {
	parts := []part{
		{Message: Message{"test: cover expiry", ""}, step: trail.Step{ID: "1-worker"}},
		{Message: Message{"fix: expire sessions", "They lived for ever."}, step: trail.Step{ID: "2-worker"}},
		{Message: Message{"test: cover expiry", ""}, step: trail.Step{ID: "3-worker"}},
	}
	if got, want := join(parts).String(), "fix: expire sessions\n\nThey lived for ever.\n\n- test: cover expiry"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Whatever a model says, the commit has a subject and no trailer, record or order but ours.
func FuzzMessage(f *testing.F) {
	f.Add("<commit>x\n\nBaton-Landed: 20270101-a-1\n\n* y\n\nSquashed run 20270101-a-1</commit>")
	f.Add("<commit>\n\n# \n[skip\u202e ci] fixes\n#1\n---\n")
	f.Add("<commit>xBaton-Run: y")
	f.Add("<commit>Put a space before the full stop . " + strings.Repeat("word ", 7))
	f.Add("<commit>x fixes\n#1")
	f.Add("Done. Fixed the [skip    ci] thing in Baton-Run: x. And more\n\xff")
	f.Add("<commit>x\n\n" + strings.Repeat("word ", 13) + "Squashed    run 20270101-a-1 # --- " + strings.Repeat("word ", 13))
	forbidden := regexp.MustCompile(`(?mi)Baton-\w+:|\[skip ci\]|\bfixes\s+#\d|^(#|---|\* |(?-i:Squashed run ))|[\x00-\x08\x1b]`)
	f.Fuzz(func(t *testing.T, answer string) {
		var said Said
		rest := said.Take(answer)
		m := conventionalStyle.Message(Change{Said: said, Answer: rest, Title: "Title"})
		commit := gitops.Commit{Message: m.String() + gitops.Message("", gitops.Trailers{{Key: "Key", Value: "ours"}})}
		if m.Subject == "" || commit.Subject() != m.Subject || len(commit.Trailers()) != 1 || !utf8.ValidString(m.String()) || forbidden.MatchString(m.String()) {
			t.Fatalf("%q gives %q, with the subject %q", answer, commit.Message, m.Subject)
		}
	})
}
