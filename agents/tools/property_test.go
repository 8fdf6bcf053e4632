package tools

import (
	"context"
	"encoding/json"
	"gitbaton/agents/secrets"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// However output arrives and wherever it is cut, no part of a key is shown.
func TestOutputNeverShowsPartOfAKey(t *testing.T) {
	temp, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer temp.Close()
	key := strings.Repeat("§", 30)
	rapid.Check(t, func(t *rapid.T) {
		gap, times := rapid.IntRange(1, 3000).Draw(t, "gap"), rapid.IntRange(1, 100).Draw(t, "times")
		text := strings.Repeat(strings.Repeat(".", gap)+key, times)
		out := &output{temp: temp}
		for size := rapid.IntRange(100, 70_000).Draw(t, "size"); text != ""; text = text[min(size, len(text)):] {
			_, _ = out.Write([]byte(text[:min(size, len(text))]))
		}
		got := out.finish(func(s string) string { return strings.ReplaceAll(s, key, "[masked]") })
		if strings.Contains(got, "§") || len(got) > maxResult {
			t.Fatalf("%d bytes, with part of the key at %d", len(got), strings.Index(got, "§"))
		}
	})
}

// No path, through whatever links, reads or writes outside the worktree or in .git.
func TestFileToolsStayInside(t *testing.T) {
	base := t.TempDir()
	root := filepath.Join(base, "root")
	for _, dir := range []string{"root/d", "root/.git", "out"} {
		if err := os.MkdirAll(filepath.Join(base, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"up": "..", "abs": base + "/out", "d/back": "..", "loop": "loop", "git": ".git", "dangling": "../out/new"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	guarded := []string{filepath.Join(base, "out", "f"), filepath.Join(root, ".git", "f")}
	for _, file := range guarded {
		if err := os.WriteFile(file, []byte("guarded"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tools := Open(Config{Root: root}).Tools([]string{"read", "write"})
	more := map[string]string{"write": `,"content":"x","overwrite":true`}
	names := rapid.SampledFrom([]string{"..", ".", "d", "up", "abs", "back", "loop", "git", ".git", "dangling", "root", "out", "f"})
	rapid.Check(t, func(t *rapid.T) {
		path := strings.Join(rapid.SliceOfN(names, 1, 3).Draw(t, "path"), "/") + rapid.SampledFrom([]string{"", "/f"}).Draw(t, "end")
		for _, tool := range tools {
			if got, _ := tool.Call(t.Context(), []byte(`{"path":"`+path+`"`+more[tool.Name]+`}`)); strings.Contains(got, "guarded") {
				t.Fatalf("%s read %q", path, got)
			}
		}
		for _, file := range guarded {
			text, _ := os.ReadFile(file)
			if entries, _ := os.ReadDir(filepath.Dir(file)); string(text) != "guarded" || len(entries) != 1 {
				t.Fatalf("%s wrote at %s", path, file)
			}
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"path":"a\u001b[2J"}`)
	f.Add(`{"path":null}`)
	f.Add(`[1]`)
	tool := New("read", "", `{"properties":{"path":{"type":"string"}},"required":["path"]}`,
		func(context.Context, struct{ Path string }) (string, error) { return "", nil })
	f.Fuzz(func(t *testing.T, args string) {
		var given map[string]*json.RawMessage
		if _, err := tool.Call(t.Context(), []byte(args)); err == nil && (json.Unmarshal([]byte(args), &given) != nil || given["path"] == nil) {
			t.Error("the tool ran without its argument")
		}
		if line := Summary("read", args); strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("the summary is %q", line)
		}
	})
}

// Wherever the text has got to, its last line shows no part of a key, and nothing that a terminal obeys.
func TestLastLineIsSafe(t *testing.T) {
	var masker secrets.Masker
	masker.AddKey("§§§§§§§§§§§§")
	private := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("Zm9vQmFy", 8)+"\n", 5) + "-----END " + "PRIVATE KEY-----\n"
	pieces := rapid.SampledFrom([]string{"§§§§§§§§§§§§", private, "word", " ", "\n", "\r", "\x1b[2J", "\u202e", "\xff", strings.Repeat("é ", 3000)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 12).Draw(t, "pieces"), "")
		var l LastLine
		l.Add(text[:rapid.IntRange(0, len(text)).Draw(t, "end")])
		line := lastLineOf(l.take(), masker.Mask)
		if strings.Contains(line, "§") || strings.Contains(line, "Zm9v") || !utf8.ValidString(line) || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Fatalf("the line is %q", line)
		}
	})
	if got := lastLineOf("first\n 10%\r\x1b[1m 20%\x1b[0m done\tso fa", masker.Mask); got != "20% done so" {
		t.Errorf("the line is %q", got)
	}
}
