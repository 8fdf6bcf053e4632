package land

import "testing"

func TestQuotes(t *testing.T) {
	const line = "Tell nobody: we will buy Initech for forty million in March."
	for _, c := range []struct {
		text, line string
		want       bool
	}{
		{"12: " + line, line, true},
		{"> *tell* nobody, we\n> will buy Initech", line, true},
		{"for forty million in March", line, true},
		{"we will buy milk", line, false},
		{"", line, false},
		{"the door (482193)", "Door: 482193", true},
		{"indoor 4821935", "Door: 482193", false},
		{"return nil }", "}", false},
		{"it is done", "done", false},
		{"据说三月收购那家公司的事", "我们将在三月收购那家公司。", true},
	} {
		if got := phrasesOf(c.text).quotes(c.line); got != c.want {
			t.Errorf("%q quotes %q: %v", c.text, c.line, got)
		}
	}
}
