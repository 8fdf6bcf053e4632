package findings

import "testing"

func TestComplaint(t *testing.T) {
	const empty = `{"findings":[]}`
	for _, text := range []string{
		"The query in db.go is open to SQL injection.",
		"Looks fine overall, but the loop has an off-by-one error.",
		"I found one problem: the file is never closed.",
		"The name is not checked, so it will crash on an empty one.",
		"No style issues.\nRemoving Execute breaks its callers.\n" + empty,
	} {
		if Complaint(empty, []string{text}) == "" {
			t.Errorf("%q is taken for no fault", text)
		}
	}
	for _, text := range []string{
		"", empty, "I found no bugs, leaks or injection.", "The change fixes an off-by-one error and adds a regression test.",
		"This is a small bug fix.", "Nothing here is wrong.", "It doesn't introduce a race condition.", "The leak is now fixed.",
		"I checked for injection and overflows.", "Bugs: none", "```go\npanic(err)\n```",
	} {
		if said := Complaint(empty, []string{text}); said != "" {
			t.Errorf("%q is taken for a fault: %q", text, said)
		}
	}
	if Complaint(`{"findings":[],"summary":"It leaks the key."}`, nil) == "" {
		t.Error("a fault under another key is missed")
	}
}
