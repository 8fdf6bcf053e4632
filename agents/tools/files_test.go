package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/agents/models"
	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/sandboxtest"
	"gitbaton/agents/secrets"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/gittest"
)

const testKey = "sk-test-0123456789"

// step is a workspace in a linked worktree.
type step struct {
	*Workspace
	t          *testing.T
	user, tree *gittest.Repo
	seen       *[]models.Message
}

func newStep(t *testing.T, files map[string]string, adjust ...func(*Config)) step {
	user, pool := gittest.New(t, files), t.TempDir()
	root, home := filepath.Join(pool, "1"), os.Getenv("HOME")
	user.Git("worktree", "add", "-q", "-b", "step", root)
	gittest.At(t, home).Write(map[string]string{".ssh/id": "private", "notes": "plain"})
	repo := user.Open()
	masker := &secrets.Masker{}
	masker.AddKey(testKey)
	config := Config{
		Root: root, Git: repo.Linked(root, filepath.Join(repo.CommonDir, "worktrees", "1")),
		RunDir: ".pi/runs/r", Handoffs: []string{"plan.md", "context.md"},
		Env:         []string{"CHECKOUT=" + user.Dir},
		Secrets:     masker,
		Credentials: []string{home + "/.ssh"}, Sandbox: sandboxtest.Host(t, sandbox.Config{Checkout: user.Dir, Hidden: []string{"TEST_API_KEY"}}),
	}
	for _, f := range adjust {
		f(&config)
	}
	w := Open(config)
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return step{w, t, user, gittest.At(t, root), new([]models.Message)}
}

func (s step) call(tool, args string) string {
	*s.seen = append(*s.seen, models.Message{Parts: []models.Part{{Kind: models.ToolCall, Call: &models.Call{Args: args}}}})
	text, err := s.Tools([]string{tool})[0].Call(WithExchange(s.t.Context(), &Exchange{Seen: *s.seen}), []byte(args))
	if err != nil {
		text = "error: " + err.Error()
	}
	*s.seen = append(*s.seen, models.Message{Parts: []models.Part{{Kind: models.Text, Text: text}}})
	return text
}

// expect makes each call in turn. A result is exact; an error need only hold the text.
func (s step) expect(calls [][3]string) {
	s.t.Helper()
	for _, c := range calls {
		got := s.call(c[0], c[1])
		reason, fails := strings.CutPrefix(c[2], "error: ")
		if refused := fails && strings.HasPrefix(got, "error: ") && strings.Contains(got, reason); !refused && got != c[2] {
			s.t.Errorf("%s %s\n got %q\nwant %q", c[0], c[1], got, c[2])
		}
	}
}

func TestFileTools(t *testing.T) {
	s := newStep(t, map[string]string{"a.txt": "one\ntwo\nthree\n", "context.md": "tracked", "bin": "a\x00b", "key": testKey})
	s.expect([][3]string{
		{"read", `{"path":"a.txt","offset":2,"limit":1}`, "2│two\n[Lines 2-2 of 3]"},
		{"read", `{"path":"a.txt","offset":9}`, "error: has 3 lines"},
		{"read", `{"path":"bin"}`, "error: binary"},
		{"read", `{"path":"key"}`, "1│[masked]\n[1 line in all]"},
		{"read", `{"path":1}`, `error: "path" must be a string`},
		{"read", `{"path":`, "error: not valid JSON"},
		{"write", `{"path":"a.txt","content":null}`, `error: "content" is missing`},
		{"edit", `{"path":"a.txt","edits":[{"oldText":"t","newText":""}]}`, "error: lines 2 and 3"},
		{"edit", `{"path":"a.txt","edits":[{"oldText":"one\nt","newText":""},{"oldText":"two","newText":""}]}`, "error: overlap"},
		{"edit", `{"path":"a.txt","edits":[{"oldText":"three","newText":"3"},{"oldText":"one","newText":"1"}]}`, "Edited a.txt in 2 places\n1│1\n2│two\n3│3"},
		{"read", `{"path":"a.txt"}`, "1│1\n2│two\n3│3\n[3 lines in all]"},
		{"write", `{"path":"plan.md","content":"plan"}`, "Wrote plan.md"},
		{"read", `{"path":".pi/runs/r/plan.md"}`, "1│plan\n[1 line in all]"},
		{"read", `{"path":"context.md"}`, "1│tracked\n[1 line in all]"},
		{"ls", `{}`, "a.txt\nbin\ncontext.md\nkey"},
	})
}

func TestFileToolsAreConfined(t *testing.T) {
	s := newStep(t, map[string]string{"src/a": "a", "b": "b"}, func(c *Config) {
		c.InScope = func(rel string) bool { return strings.HasPrefix(rel, "src/") }
		c.Readable = []string{os.Getenv("HOME")}
	})
	for link, target := range map[string]string{"out": s.user.Dir, "dangling": s.user.Dir + "/new", "admin": "../.git", "b": "../b"} {
		if err := os.Symlink(target, filepath.Join(s.tree.Dir, "src", link)); err != nil {
			t.Fatal(err)
		}
	}
	write := func(path, want string) [3]string {
		return [3]string{"write", `{"path":"` + path + `","content":""}`, want}
	}
	s.expect([][3]string{
		write("../x", "error: outside your worktree"), write("src/out/b", "error: outside your worktree"),
		write("src/dangling", "error: outside your worktree"), write("~/notes", "error: outside your worktree"),
		write("src/admin", "error: .git"), write("src/.GIT/config", "error: .git"), write("src/b", "error: scope"),
		write(".pi/runs/r/run.json", "error: record"), write(".pi/runs/r/steps/1/output.md", "error: record"),
		write(".pi/agent-memory/m/MEMORY.md", "Wrote .pi/agent-memory/m/MEMORY.md"),
		{"read", `{"path":"~/notes"}`, "1│plain\n[1 line in all]"},
		{"read", `{"path":"~/.ssh/id"}`, "error: credentials"},
		{"grep", `{"pattern":"private","path":"~/"}`, "No matches"},
		{"grep", `{"pattern":"plain","path":"~/"}`, os.Getenv("HOME") + "/notes:1: plain"},
		{"grep", `{"pattern":"b","path":"src"}`, "No matches"},
	})
}

func TestSearch(t *testing.T) {
	s := newStep(t, map[string]string{
		".gitignore": "build\n", ".gitattributes": "*.go -diff\n", "src/a.go": "x\nfunc É1()\ny\n", "gone.go": "", "bin": "\x00\nfunc",
	})
	s.tree.Write(map[string]string{"new 文.ts": "func b\n", "build/out.go": "func c\n"})
	if err := os.Remove(s.tree.Dir + "/gone.go"); err != nil {
		t.Fatal(err)
	}
	s.expect([][3]string{
		{"grep", `{"pattern":"func"}`, "new 文.ts:1: func b\nsrc/a.go:2: func É1()"},
		{"grep", `{"pattern":"é\\d","ignoreCase":true,"context":1}`, "src/a.go-1- x\nsrc/a.go:2: func É1()\nsrc/a.go-3- y"},
		{"grep", `{"pattern":"func","glob":"*.{ts,js}"}`, "new 文.ts:1: func b"},
		{"grep", `{"pattern":"func","limit":1}`, "new 文.ts:1: func b\n[Cut after 1 matches; narrow the search or raise limit]"},
		{"grep", `{"pattern":"func","path":"build"}`, "build/out.go:1: func c"},
		{"grep", `{"pattern":"1(","literal":true}`, "src/a.go:2: func É1()"},
		{"grep", `{"pattern":"1("}`, "error: git grep"},
		{"find", `{"pattern":"*.{go,ts}"}`, "new 文.ts\nsrc/a.go"},
		{"find", `{"pattern":"*","path":"build"}`, "build/out.go"},
	})
}

func numberedFile(lines int) string {
	var text strings.Builder
	for n := range lines {
		fmt.Fprintf(&text, "line %d\n", n+1)
	}
	return text.String()
}

func TestReadRanges(t *testing.T) {
	s := newStep(t, map[string]string{"long": numberedFile(2500), "a": "a", "a:1-2": "odd name"})
	s.expect([][3]string{
		{"read", `{"path":"long:9-9,2-3,3-3"}`, "2│line 2\n3│line 3\n9│line 9\n[Lines 2-3, 9-9 of 2500]"},
		{"read", `{"path":"a:1-2"}`, "1│odd name\n[1 line in all]"},
		{"read", `{"paths":["long:2500-2600","gone","a"]}`,
			"==> long:2500-2600 <==\n2500│line 2500\n[Lines 2500-2500 of 2500]\n==> gone <==\n[gone: no such file or directory; the folder \".\" holds: a a:1-2 long]\n==> a <==\n1│a\n[1 line in all]"},
		{"read", `{"paths":["gone","../out"]}`, "error: outside your worktree"},
		{"read", `{}`, `error: "path" is missing`},
	})
	const end = "[Lines 1-2000 of 2500; the result is full, so continue with offset=2001]\n==> a <==\n[No room is left; read it in another call]"
	if got := s.call("read", `{"paths":["long","a"]}`); !strings.HasSuffix(got, end) {
		t.Errorf("a full result ends in %q", got[len(got)-200:])
	}
}

func TestWriteKeepsWhatWasNotSeen(t *testing.T) {
	s := newStep(t, map[string]string{"a": "one\ntwo\nthree\n", "b": "bee\n", "c": "sea\n", "d": "dee " + testKey + "\n"})
	s.expect([][3]string{
		{"write", `{"path":"a","content":"1"}`, "error: not seen 3 of its 3 lines"},
		{"read", `{"path":"a","limit":2}`, "1│one\n2│two\n[Lines 1-2 of 3]"},
		{"write", `{"path":"a","content":"1"}`, "error: not seen 1 of its 3 lines, from line 3"},
		{"write", `{"path":"a","content":"1│one\n2│2\n3│three\n[3 lines in all]"}`, "Wrote a" + unnumberedNote},
		{"bash", `{"command":"cat a b; printf '%s\\n' four >>a"}`, "one\n2\nthree\nbee\n"},
		{"write", `{"path":"a","content":"1"}`, "error: from line 4"},
		{"write", `{"path":"b","content":"1"}`, "Wrote b"},
		{"write", `{"path":"c","content":"1","overwrite":true}`, "Wrote c"},
		{"read", `{"path":"d"}`, "1│dee [masked]\n[1 line in all]"},
		{"write", `{"path":"d","content":"1"}`, "Wrote d"},
	})
}

func TestEditReports(t *testing.T) {
	s := newStep(t, map[string]string{"a.go": "package a\n\nfunc f() {\n\tsend(\"" + testKey + "\")\n}\n", "long": numberedFile(300)})
	s.expect([][3]string{
		{"edit", `{"path":"a.go","oldText":"func f() {\n\tsend()","newText":""}`, "error: the nearest text is:\n1│package a\n2│\n3│func f() {\n4│\tsend(\"[masked]\")\n5│}"},
		{"edit", `{"path":"a.go","oldText":"func f() {","newText":"func f() {\n  if true {"}`,
			"Edited a.go\n2│\n3│func f() {\n4│  if true {\n5│\tsend(\"[masked]\")\n[The change is made, but now a.go does not parse: 6:3: expected '}', found 'EOF']"},
		{"edit", `{"path":"long","oldText":"line 7\n","newText":"line 7\n"}`, "long is unchanged: it already has the new text"},
		{"edit", `{"path":"long","oldText":"0\n","newText":""}`, "error: 30 places"},
	})
	if got := s.call("edit", `{"path":"long","oldText":"line","newText":"row","replaceAll":true}`); len(got) > 1500 || !strings.HasSuffix(got, "more]") {
		t.Errorf("300 changes gave %q", got)
	}
}

func TestRunsStayOutOfSearches(t *testing.T) {
	s := newStep(t, map[string]string{"a.md": "name\n", ".pi/runs/r/plan.md": "name\n", ".pi/runs/older/plan.md": "name\n", ".pi/baton.toml": ""})
	s.expect([][3]string{
		{"grep", `{"pattern":"name"}`, "a.md:1: name"},
		{"grep", `{"pattern":"name","path":".pi/runs/r"}`, ".pi/runs/r/plan.md:1: name"},
		{"find", `{"pattern":"*.md"}`, "a.md"},
		{"find", `{"pattern":".pi/runs/r/*"}`, ".pi/runs/r/plan.md"},
		{"ls", `{"path":".pi"}`, "baton.toml"},
		{"ls", `{"path":".pi/runs"}`, "older/\nr/"},
	})
}

func TestDependenciesSourceIsReadOnly(t *testing.T) {
	modules := t.TempDir()
	gittest.At(t, modules).Write(map[string]string{"example.org/m@v1/m.go": "package m\n", "cache/vcs/x/config": "package token\n"})
	t.Setenv("GOMODCACHE", modules)
	s := newStep(t, map[string]string{"a": "a"})
	file := disk.Resolve(modules) + "/example.org/m@v1/m.go"
	if err := os.Symlink(os.Getenv("HOME")+"/notes", modules+"/link"); err != nil {
		t.Fatal(err)
	}
	s.expect([][3]string{
		{"read", `{"path":"` + file + `"}`, "1│package m\n[1 line in all]"},
		{"grep", `{"pattern":"package","path":"` + modules + `"}`, file + ":1: package m"},
		{"find", `{"pattern":"{*.go,config}","path":"` + modules + `"}`, file},
		{"write", `{"path":"` + file + `","content":"","overwrite":true}`, "error: outside your worktree"},
		{"read", `{"path":"` + modules + `/cache/vcs/x/config"}`, "error: outside your worktree"},
		{"read", `{"path":"` + modules + `/link"}`, "error: outside your worktree"},
		{"read", `{"path":"` + s.user.Dir + `/a"}`, "error: outside your worktree"},
		{"read", `{"path":"~/notes"}`, "error: can be read (" + modules},
	})
}

func TestAnEditSentTwiceIsToldSo(t *testing.T) {
	const edit = `{"path":"calc.sh","edits":[{"oldText":"$1 - $2","newText":"$1 + $2"}]}`
	newStep(t, map[string]string{"calc.sh": "add() {\n\techo $(($1 + $2))\n}\n"}).expect([][3]string{
		{"edit", edit, "error: newText is already at line 2"},
	})
}

func TestInstructionsEndAResult(t *testing.T) {
	s := newStep(t, map[string]string{"src/a": "a"}, func(c *Config) {
		c.Instructions = func(rel string) string { return "for " + rel }
	})
	s.expect([][3]string{
		{"ls", `{"path":"src"}`, "a\n\nfor src"},
		{"read", `{"path":"src/deep/b"}`, "error: the folder \"src\" holds: a\n\nfor src/deep/b"},
		{"bash", `{"command":"echo hi"}`, "hi\n\nfor ."},
	})
}
