package handwork

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each command is read in the folder "in". A "?" stands for Elsewhere.
var commands = map[string]string{
	"npm ci && npm run gen 2>&1 | sed s/a/b/ | tail >/dev/null": "",
	"pip install x && python -c 'import x; print(x)'":           "",
	"make >$TMPDIR/log; cp build/app /tmp/app":                  "",
	"echo a >x; cat <<E >>../y\n> z\nE":                         "in/x y",
	"(cd a && sed -i.bak -e s/a/b/ f); echo | tee g /w/h":       "in/a/f in/g h",
	"timeout 5 sh -c 'cd a; perl -pi -e s/a/b/ f'; cp -r a b":   "in/a/f in/b",
	"sed -i s/a/b/ $f":                                  "?",
	"find . -name f | xargs sed -i s/a/b/":              "?",
	"patch -p1 </tmp/p":                                 "?",
	"python3.12 - <<'E'\nopen(x.__file__, 'w')\nE":      "?",
	"echo >>~/.cargo/registry/src/f":                    "?",
	"make && cp a/conf dist/":                           "in/dist/conf",
	"top=$(cd .. && pwd); echo >f":                      "in/f",
	"cd a && make && cd - && echo >f":                   "in/f",
	"pushd a; pushd b; popd; echo >f; popd; echo >g":    "in/a/f in/g",
	"bash -euo pipefail -c 'echo >f'; sh -xc 'echo >g'": "in/f in/g",
	"install -m 644 a b":                                "in/b",
	"node /tmp/fix.js":                                  "?",
	"uv run python fix.py; ./gen.sh":                    "in/fix.py in/gen.sh",
}

func TestRead(t *testing.T) {
	for command, want := range commands {
		work := Read(command, "/w", "in")
		got := slices.Concat(work.Files, work.Scripts)
		if work.Elsewhere {
			got = append(got, "?")
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for command := range commands {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		for _, name := range Read(command, "/w", "in").Files {
			if !filepath.IsLocal(name) {
				t.Errorf("%q is not in the worktree", name)
			}
		}
	})
}
