package textfile

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// An edit changes its match and no other byte, whatever the line ends around it.
func TestEditKeepsTheRest(t *testing.T) {
	around := rapid.StringMatching(`(\xEF\xBB\xBF)?([ab é\t]|\n|\r\n){0,30}`)
	rapid.Check(t, func(t *rapid.T) {
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		got, err := replaceOnce(before+"X"+end+"Y"+after, "X\nY", "1\n2\n3")
		if want := before + "1" + end + "2" + end + "3" + after; got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

// Whatever a file holds, writing it back as it was read with one line changed
// changes that line alone.
func TestRewriteChangesOnlyTheChangedLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 2000 {
		var before, written, want string
		count := 1 + random.IntN(12)
		changed := random.IntN(count)
		for i := range count {
			text, end := pick("", "}", "caf\xe9", "caf\xe8", "\x83\x65", "é", strconv.Itoa(i)), pick("\n", "\r\n")
			before += text + end
			if i == changed {
				text = "changed"
			}
			written += Visible(text) + "\n"
			want += text + end
		}
		if got, err := Rewrite(before, written); got != want {
			t.Fatalf("%q written over %q gives %q, %v", written, before, got, err)
		}
	}
}

func TestEditKeepsTheFilesForm(t *testing.T) {
	text := "x\ny"
	for before, after := range map[string]string{
		"\ufeffa\r\nb\r\nc\n":      "\ufeffx\r\ny\r\nc\n",
		"\xe9\r\na\nb":             "\xe9\r\nx\ny",
		"\xff\xfea\x00\n\x00b\x00": "\xff\xfex\x00\n\x00y\x00",
	} {
		if got, err := replaceOnce(before, "a\nb", text); err != nil || got != after {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
}

// Writing back what read shows of a file changes none of its bytes.
func FuzzRewrite(f *testing.F) {
	for _, seed := range []string{"a\r\nb\nc", "\ufeffa\n", "\xff\xfea\x00\r\x00\n\x00", "caf\xe9\ncaf\xe8\n", "a\rb\r"} {
		f.Add(seed, "a\nx\n")
	}
	f.Fuzz(func(t *testing.T, data, other string) {
		_, _ = Rewrite(data, other) // it may refuse, and must not crash
		text, err := Text(data)
		if err != nil || strings.HasPrefix(text, utf8BOM) || strings.Contains(text, "\r\n") {
			return
		}
		if again, err := Rewrite(data, Visible(text)); again != data {
			t.Errorf("got %q, %v", again, err)
		}
	})
}
