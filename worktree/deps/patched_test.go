package deps

import (
	"strings"
	"testing"
)

func TestPatched(t *testing.T) {
	const checkout = `mkdir -p node_modules/a node_modules/b node_modules/.cache node_modules/.pnpm/c/node_modules/c .venv/lib/p/__pycache__ target
		echo 1 | tee Cargo.toml node_modules/a/i.js node_modules/b/i.js node_modules/b/package.json node_modules/.cache/x \
			node_modules/.pnpm/c/node_modules/c/i.js .venv/pyvenv.cfg .venv/lib/p/m.py .venv/lib/p/__pycache__/m.pyc target/out`
	// The file system's clock is coarse, so this waits for its next tick.
	const later = `; until touch ../tick; test ../tick -nt node_modules/.package-lock.json; do :; done; `
	bothWays(t, checkout, func(t *testing.T, p *project) {
		for script, want := range map[string]string{
			"echo 2 | tee node_modules/a/i.js .venv/lib/p/m.py":                                                        ".venv/lib/p/m.py node_modules/a/i.js",
			"echo 2 >node_modules/.pnpm/c/node_modules/c/i.js":                                                         "node_modules/.pnpm/c/node_modules/c/i.js",
			"echo 2 | tee node_modules/a/i.js node_modules/.package-lock.json" + later + "echo 3 >node_modules/b/i.js": "node_modules/b/i.js",
			"echo 2 | tee node_modules/b/package.json node_modules/b/i.js":                                             "",
			"echo 2 | tee node_modules/.cache/x .venv/lib/p/__pycache__/m.pyc target/out":                              "",
			"echo 1 >node_modules/a/i.js; echo new >node_modules/a/new.js":                                             "",
		} {
			s := p.begin("").run(script)
			patched, err := p.store.Patched(s.name, s.worktree.Dir)
			p.must(err)
			if got := strings.Join(patched, " "); got != want {
				t.Errorf("%s: got %q, want %q", script, got, want)
			}
		}
	})
}
