package step

import (
	"strings"
	"testing"

	"gitbaton/gitops"
)

func TestKeepsMarkers(t *testing.T) {
	const ours, theirs = "Title\n=======\n> quote\nA\n", "Title\n=======\n> quote\nB\n"
	for _, size := range []int{1, 3, 7, 32} {
		// A merge driver has labels of its own.
		for _, label := range []string{"0a1b2c", ".merge_file_x"} {
			signs := strings.NewReplacer("OPEN", strings.Repeat("<", size), "BASE", strings.Repeat("|", size),
				"MIDDLE", strings.Repeat("=", size), "CLOSE", strings.Repeat(">", size), "LABEL", label)
			whole := func(text string) string { return "Title\n=======\n> quote\n" + signs.Replace(text) }
			const hunk = "OPEN LABEL\nA\nBASE 99\nO\nMIDDLE\nB\nCLOSE LABEL\n"
			for text, want := range map[string]bool{
				hunk: true, "A\nMIDDLE\r\nB\n": true, "OPEN\nA\nB\n": true, "A\nB\nCLOSE theirs\n": true, "A\nBASE 99\n": true, "  OPEN LABEL\n": true,
				"A\nB\n": false, "A\nB\nNew heading\n===========\n": false, "": false,
			} {
				if got := keepsMarkers(whole(text), whole(hunk), []string{ours, theirs}, gitops.Merged{Labels: []string{"0a1b2c"}}.Labelled); got != want {
					t.Errorf("size %d, label %s, %q: got %v", size, label, text, got)
				}
			}
		}
	}
}

func TestRefersToUser(t *testing.T) {
	for answer, want := range map[string]bool{
		"A person must decide: 80 or 443?":                                  true,
		"**A person must decide:** none of the ports suits both":            true,
		"They cannot both hold. A human needs to choose the port.":          true,
		"There is no compromise, so a person must decide.":                  true,
		"a.txt: nothing a person must decide. b.txt: a person must decide.": true,
		"Kept both.": false,
		"Kept both; there is nothing that a person must decide.": false,
		"Kept both.\nA person must decide: nothing.":             false,
	} {
		if got := RefersToUser(answer); got != want {
			t.Errorf("%q: got %v", answer, got)
		}
	}
}
