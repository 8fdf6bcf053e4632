package deps

import (
	"strings"
	"testing"
)

var movesCases = map[string]string{
	"/repo/a:/repo": "/step/a:/step", "/repo-other /x/repo": "/repo-other /x/repo", "file:///repo/a": "file:///step/a", "/x-y/repo": "/x-y/repo",
	"-I/repo/a -L/repo/b": "-I/step/a -L/step/b", "FLAGS:STRING=-I/repo": "FLAGS:STRING=-I/step", `["-I/repo"]`: `["-I/step"]`,
}

func TestMovesReplaceWholePaths(t *testing.T) {
	m := newMoves(map[string]string{"/repo": "/step"})
	for text, want := range movesCases {
		if got := m.apply(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// Only the moved path changes, and a script keeps all but its first line.
func FuzzRelocate(f *testing.F) {
	f.Add("#!/repo/.venv/bin/python -u\nprint()\n")
	for text := range movesCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		moved := newMoves(map[string]string{"/repo": "/a step"}).apply(text)
		back := strings.NewReplacer("/a step", "/repo", "/a%20step", "/repo")
		if back.Replace(moved) != back.Replace(text) {
			t.Errorf("got %q", moved)
		}
		if _, script, _ := strings.Cut(moved, "\n"); !strings.HasSuffix(fixShebang(text, moved), script) {
			t.Errorf("the script is %q", fixShebang(text, moved))
		}
	})
}
