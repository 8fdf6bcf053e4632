package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/sandboxtest"
	"gitbaton/agents/secrets"
	"gitbaton/gitops/gittest"
)

const testKey = "sk-test-0123456789"

// step is a workspace in a linked worktree.
type step struct {
	*Workspace
	t          *testing.T
	user, tree *gittest.Repo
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
	return step{w, t, user, gittest.At(t, root)}
}

func (s step) call(tool, args string) string {
	text, err := s.Tools([]string{tool})[0].Call(s.t.Context(), []byte(args))
	if err != nil {
		return "error: " + err.Error()
	}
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
		{"read", `{"path":"a.txt","offset":2,"limit":1}`, "two\n[Cut after 1 lines; continue with offset=3]"},
		{"read", `{"path":"a.txt","offset":9}`, "error: has 3 lines"},
		{"read", `{"path":"bin"}`, "error: binary"},
		{"read", `{"path":"key"}`, "[masked]\n"},
		{"read", `{"path":1}`, `error: "path" must be a string`},
		{"read", `{"path":`, "error: not valid JSON"},
		{"write", `{"path":"a.txt","content":null}`, `error: "content" is missing`},
		{"edit", `{"path":"a.txt","edits":[{"oldText":"t","newText":""}]}`, "error: lines 2 and 3"},
		{"edit", `{"path":"a.txt","edits":[{"oldText":"one\nt","newText":""},{"oldText":"two","newText":""}]}`, "error: overlap"},
		{"edit", `{"path":"a.txt","edits":[{"oldText":"three","newText":"3"},{"oldText":"one","newText":"1"}]}`, "Edited a.txt"},
		{"read", `{"path":"a.txt"}`, "1\ntwo\n3\n"},
		{"write", `{"path":"plan.md","content":"plan"}`, "Wrote plan.md"},
		{"read", `{"path":".pi/runs/r/plan.md"}`, "plan\n"},
		{"read", `{"path":"context.md"}`, "tracked\n"},
		{"ls", `{}`, ".pi/\na.txt\nbin\ncontext.md\nkey"},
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
		{"read", `{"path":"~/notes"}`, "plain\n"},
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
