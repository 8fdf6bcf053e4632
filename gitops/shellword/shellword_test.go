package shellword_test

import (
	"os/exec"
	"strings"
	"testing"

	"gitbaton/gitops/shellword"
)

func TestPlainWordsHaveNoQuotes(t *testing.T) {
	for _, text := range []string{"refs/baton/a-1", "HEAD~1..HEAD", "./café_1.go"} {
		if got := shellword.Quote(text); got != text {
			t.Errorf("Quote(%q) = %q", text, got)
		}
	}
}

func FuzzTheShellReadsBackTheText(f *testing.F) {
	for _, text := range []string{"", "a b", "it's $HOME", "~", "a:~", "*", "{a,b}", "tab\tand\nline", "\xff\x1b", `\`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsRune(text, 0) {
			t.Skip("no argument can hold a NUL")
		}
		word := shellword.Quote(text)
		got, err := exec.Command("sh", "-c", "value="+word+`; printf '[%s]' "$value" `+word).Output()
		if want := strings.Repeat("["+text+"]", 2); err != nil || string(got) != want {
			t.Errorf("the shell reads %s as %q, %v; want %q", word, got, err, want)
		}
	})
}
