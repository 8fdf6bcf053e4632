package deps

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkStep provides a node_modules of 30,000 files of 4 KiB, and seals it.
func BenchmarkStep(b *testing.B) {
	p := &project{t: b, dir: resolveDir(b.TempDir())}
	p.checkout = p.at("repo")
	p.sh(p.dir, "git init -q repo; git init -q work; echo node_modules | tee repo/.gitignore work/.gitignore")
	for n := range 30_000 {
		file := filepath.Join(p.checkout.Dir, fmt.Sprintf("node_modules/p%d/d%d/%d.js", n/30, n%3, n))
		p.must(os.MkdirAll(filepath.Dir(file), 0o777))
		p.must(os.WriteFile(file, make([]byte, 4096), 0o666))
	}
	worktree := p.at("work").OwnIndex()
	for name, overlays := range map[string]bool{"copies": false, "overlays": true} {
		b.Run(name, func(b *testing.B) {
			p.t = b
			for b.Loop() {
				p.keep()
				_, err := p.store.Provide(b.Context(), "step", worktree, nil, Sandbox{Overlays: overlays})
				p.must(err)
				_, err = p.store.Seal(b.Context(), "step", worktree)
				p.must(err)
			}
		})
	}
}
