package tools

import "testing"

func TestOnlySeveralLinesAreLeftOutOfAnEditsResult(t *testing.T) {
	s := newStep(t, map[string]string{"a.txt": "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n"})
	s.expect([][3]string{{
		"edit", `{"path":"a.txt","edits":[{"oldText":"a","newText":"A"},{"oldText":"e","newText":"E"},{"oldText":"j","newText":"J"}]}`,
		"Edited a.txt in 3 places\n1│A\n2│b\n3│c\n4│d\n5│E\n6│f\n…\n9│i\n10│J",
	}})
}
