package deps

import (
	"strings"
	"testing"
)

func TestEditsByHandAreTakenBack(t *testing.T) {
	const checkout = `mkdir -p node_modules/a node_modules/b node_modules/.cache node_modules/.pnpm/c/node_modules/c .venv/lib/p/__pycache__ target sub
		echo 1 | tee Cargo.toml sub/f node_modules/a/i.js node_modules/b/i.js node_modules/b/package.json node_modules/.cache/x \
			node_modules/.pnpm/c/node_modules/c/i.js .venv/pyvenv.cfg .venv/lib/p/m.py .venv/lib/p/__pycache__/m.pyc target/out`
	const patch = `mkdir patches; echo patch-package >package.json
		printf 'diff --git a/%s b/%s\n--- a/%s\n+++ b/%s\n@@ -1 +1 @@\n-1\n+2\n' $f $f $f $f >patches/a+1.patch; `
	cases := []struct{ before, byHand, after, want string }{
		{byHand: "echo 2 | tee node_modules/a/i.js .venv/lib/p/m.py", want: ".venv/lib/p/m.py node_modules/a/i.js"},
		{byHand: "echo 2 >node_modules/.pnpm/c/node_modules/c/i.js", want: "node_modules/.pnpm/c/node_modules/c/i.js"},
		{byHand: "echo 2 | tee node_modules/b/new.js node_modules/b/package.json", want: "node_modules/b/new.js node_modules/b/package.json"},
		{byHand: "echo 2 | tee node_modules/a/i.js node_modules/b/i.js node_modules/b/package.json node_modules/.package-lock.json", want: "node_modules/a/i.js"},
		{byHand: "mkdir .venv/lib/p.dist-info; echo 2 >.venv/lib/p/m.py; echo p/m.py,, >.venv/lib/p.dist-info/RECORD"},
		{byHand: "echo 2 | tee node_modules/.cache/x .venv/lib/p/__pycache__/m.pyc target/out; echo 1 >node_modules/a/i.js"},
		{byHand: "f=node_modules/a/i.js; " + patch + "echo 2 >$f"},
		{byHand: "f=node_modules/a/i.js; " + patch + "echo 22 >$f", want: "node_modules/a/i.js"},
		{before: "echo 2 >node_modules/a/i.js", byHand: "echo 2 >.venv/lib/p/m.py", after: "echo 2 >node_modules/b/i.js", want: ".venv/lib/p/m.py"},
		{before: "mkdir -p sub/node_modules/n; echo 1 >sub/node_modules/n/package.json", byHand: "echo 2 >sub/node_modules/n/i.js", want: "sub/node_modules/n/i.js"},
	}
	bothWays(t, checkout, func(t *testing.T, p *project) {
		for _, c := range cases {
			s := p.begin("").run(c.before)
			p.must(p.store.Begin(s.name, Writer{ByHand: true}))
			s.run(c.byHand)
			p.must(p.store.Begin(s.name, Writer{}))
			s.run(c.after)
			patched, err := p.store.Patched(t.Context(), s.name, s.worktree.OwnIndex())
			p.must(err)
			if got := strings.Join(patched, " "); got != c.want {
				t.Errorf("%s: got %q, want %q", c.byHand, got, c.want)
			}
			s.seal()
			p.begin("", s).run(`test -z "$(grep -s 2 /dev/null ` + c.want + `)"`)
		}
	})
}

func TestAnEditInACacheIsTakenBack(t *testing.T) {
	const checkout = `mkdir -p ../mod/a@v1.0.0 ../mod/cache/a/@v; echo 1 | tee ../mod/a@v1.0.0/a.go ../mod/cache/a/@v/list`
	bothWays(t, checkout, func(t *testing.T, p *project) {
		if !p.sandbox.Overlays {
			t.Skip("only overlays give a step caches of its own")
		}
		p.sandbox.Caches = []string{p.dir + "/mod"}
		s := p.begin("")
		p.must(p.store.Begin(s.name, Writer{ByHand: true}))
		s.run("echo 2 | tee ../mod/a@v1.0.0/a.go ../mod/cache/a/@v/list").seal()
		p.begin("", s).run("grep 1 ../mod/a@v1.0.0/a.go; grep 2 ../mod/cache/a/@v/list")
	})
}
