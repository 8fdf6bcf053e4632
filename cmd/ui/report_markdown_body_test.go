package ui

import "testing"

func TestAListedSubjectDoesNotRunIntoItsBody(t *testing.T) {
	const body = "- Add b\n  It was missing.\n- A long item, which its writer has wrapped just before the name of\n  Ada Lovelace\n"
	const want = "- Add b: It was missing.\n- A long item, which its writer has wrapped just before the name of Ada Lovelace"
	if got := markdownParagraphs(body); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
