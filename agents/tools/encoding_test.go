package tools

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// changeFile calls a tool on a file f that holds before, and returns what it then holds.
func changeFile(t *testing.T, before, tool, args string) (string, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(file, []byte(before), 0o600); err != nil {
		t.Fatal(err)
	}
	w := Open(Config{Root: filepath.Dir(file)})
	_, refusal := w.Tools([]string{tool})[0].Call(context.Background(), json.RawMessage(args))
	after, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(after), refusal
}

func TestChangesKeepTheFilesForm(t *testing.T) {
	write := func(content string) [2]string {
		return [2]string{"write", `{"path":"f","overwrite":true,"content":"` + content + `"}`}
	}
	add := func(content string) [2]string {
		return [2]string{"write", `{"path":"f","append":true,"content":"` + content + `"}`}
	}
	edit := func(edit string) [2]string { return [2]string{"edit", `{"path":"f","edits":[` + edit + `]}`} }
	for name, c := range map[string]struct {
		before        string
		call          [2]string
		after, refuse string
	}{
		"Latin-1":            {"# caf\xe9\nx = 1\n", write(`# caf\ufffd\nx = 2\n`), "# caf\xe9\nx = 2\n", ""},
		"lines that look so": {"\xe9\n\xe8\xe8\n1\n", write(`\ufffd\n\ufffd\ufffd\n2\n`), "\xe9\n\xe8\xe8\n2\n", ""},
		"CRLF":               {"y\r\nx = 1", write(`y\nx = 2\nz\n`), "y\r\nx = 2\r\nz\r\n", ""},
		"mixed":              {"a\r\n\nb\n\r\nc\r\n", write(`new\na\n\nb\n\nC\n`), "new\r\na\r\n\nb\n\r\nC\r\n", ""},
		"CR":                 {"a\rb\r", write(`a\nc\n`), "a\rc\r", ""},
		"BOM":                {"\ufeffa\n", write(`b\n`), "\ufeffb\n", ""},
		"BOM given":          {"\ufeffa\n", write(`\ufeffb\n`), "\ufeffb\n", ""},
		"UTF-16LE":           {"\xff\xfea\x00\r\x00\n\x00", write(`é\n`), "\xff\xfe\xe9\x00\r\x00\n\x00", ""},
		"UTF-16BE":           {"\xfe\xff\x00a", write(`b`), "\xfe\xff\x00b", ""},
		"append":             {"caf\xe9\r\nb", add(`c\n`), "caf\xe9\r\nb\r\nc\r\n", ""},
		"append in UTF-16":   {"\xff\xfea\x00\n\x00", add(`b`), "\xff\xfea\x00\n\x00b\x00", ""},
		"edit in Latin-1":    {"caf\xe9 1\r\n", edit(`{"oldText":"1","newText":"2\n3"}`), "caf\xe9 2\r\n3\r\n", ""},

		"a changed unreadable line": {"caf\xe9 1\n", write(`caf\ufffd 2\n`), "", "use edit"},
		"UTF-8 into Latin-1":        {"caf\xe9\n", write(`café\n`), "", "not UTF-8"},
		"UTF-8 edited in":           {"caf\xe9 1\n", edit(`{"oldText":"1","newText":"é"}`), "", "not UTF-8"},
		"unreadable oldText":        {"caf\xe9\n", edit(`{"oldText":"caf\ufffd","newText":"x"}`), "", "text around it"},
		"UTF-16 with no mark":       {"a\x00\n\x00", write(`b\n`), "", "with a command"},
		"UTF-32":                    {"\xff\xfe\x00\x00a\x00\x00\x00", write(`b`), "", "with a command"},
		"half a surrogate":          {"\xff\xfea\x00\x00\xd8", edit(`{"oldText":"a","newText":"b"}`), "", "with a command"},

		"unknown argument":   {"a", [2]string{"write", `{"path":"f","content":"b","mode":"a"}`}, "", `no argument "mode"`},
		"unknown, nested":    {"a", edit(`{"oldText":"a","newText":"b","regex":true}`), "", `no argument "regex"`},
		"unknown in command": {"a", [2]string{"bash", `{"command":"rm f","workdir":"sub"}`}, "", `no argument "workdir"`},
		"an argument twice":  {"a", [2]string{"write", `{"path":"f","content":"b","content":"c"}`}, "", "twice"},
	} {
		after, err := changeFile(t, c.before, c.call[0], c.call[1])
		if c.refuse != "" {
			c.after = c.before
		}
		if after != c.after || (err == nil) != (c.refuse == "") || err != nil && !strings.Contains(err.Error(), c.refuse) {
			t.Errorf("%s: got %q, %v; want %q, %q", name, after, err, c.after, c.refuse)
		}
	}
}
