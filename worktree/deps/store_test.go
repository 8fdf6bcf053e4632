package deps

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const installed = `mkdir -p node_modules/a node_modules/b/lib web/node_modules/w target/debug build
	echo 1 >node_modules/a/index.js; touch node_modules/b/lib/x web/package.json web/node_modules/w/x target/debug/x build/x`

func TestChangesFollowTheRun(t *testing.T) {
	bothWays(t, installed, func(t *testing.T, p *project) {
		first := p.step(`test -f web/node_modules/w/x; test -f target/debug/x; test ! -e build
			echo 2 >node_modules/a/index.js; chmod 700 web/node_modules/w/x; rm -r node_modules/b; mkdir node_modules/c; ln -s a node_modules/l`)
		second := p.step(`grep 2 node_modules/l/index.js; test -x web/node_modules/w/x; test "$(ls node_modules | xargs)" = 'a c l'
			mkdir node_modules/b; touch node_modules/b/y; rm -r node_modules/a; touch node_modules/a`, first)
		p.step(`test "$(ls node_modules/b)" = y; test -f node_modules/a`, first, second)

		const untouched = `grep 1 node_modules/a/index.js; test ! -x web/node_modules/w/x; test "$(ls node_modules | xargs)" = 'a b'`
		p.sh(p.checkout.Dir, untouched)
		reader := p.step(untouched)
		if layers, _ := p.store.Layers(reader.name); len(layers) > 0 {
			t.Errorf("a step that changed nothing left the layers %v", layers)
		}
		p.must(p.store.Remove())
		p.sh(p.dir, "test ! -e layers")
	})
}

func TestFoldersMadeAndRemoved(t *testing.T) {
	bothWays(t, installed, func(_ *testing.T, p *project) {
		first := p.step(`wipe target; wipe node_modules; mkdir -p node_modules/new
			mkdir env; touch env/pyvenv.cfg; echo '*' >env/.gitignore`)
		second := p.step(`test ! -e target; test "$(ls node_modules)" = new; test -f env/pyvenv.cfg; mkdir -p target/release; touch target/y`, first)
		p.step(`test "$(ls target | xargs)" = 'release y'; test -f env/pyvenv.cfg`, first, second)
	})
}

func TestRenamedParent(t *testing.T) {
	bothWays(t, installed, func(_ *testing.T, p *project) {
		first := p.step(`touch web/node_modules/new; mv web site`)
		p.begin("mv web site", first).run(`test -f site/node_modules/w/x; test -f site/node_modules/new`)
	})
}

func TestParallelStepsAreCombined(t *testing.T) {
	bothWays(t, installed, func(_ *testing.T, p *project) {
		left := p.step(`mkdir -p node_modules/@s/left .venv/left; echo left | tee node_modules/a/index.js node_modules/both`)
		right := p.step(`mkdir -p node_modules/@s/right .venv/right; echo right >node_modules/both`)
		p.step(`test "$(ls node_modules/@s .venv | grep -c t$)" = 4; grep left node_modules/a/index.js; grep right node_modules/both`, left, right)

		anew := p.step(`wipe node_modules; mkdir -p node_modules/anew`)
		p.step(`test -d node_modules/@s/left; test -d node_modules/anew; test ! -e node_modules/b`, left, anew)
	})
}

func TestManyLayers(t *testing.T) {
	bothWays(t, installed, func(t *testing.T, p *project) {
		steps := []*step{p.step(`rm -r node_modules/a node_modules/b; mkdir node_modules/b; touch node_modules/b/new`)}
		for i := range 2 * squashEvery {
			steps = append(steps, p.step(fmt.Sprintf("touch node_modules/n%d; echo %[1]d >node_modules/last", i), steps...))
		}
		last := p.step(fmt.Sprintf(`test $(ls node_modules | grep -c ^n) = %d; grep -x %d node_modules/last
			test ! -e node_modules/a; test "$(ls node_modules/b)" = new`, 2*squashEvery, 2*squashEvery-1), steps...)
		for _, o := range last.view.Overlays {
			if len(o.Lower) > squashEvery+2 {
				t.Errorf("%s has %d lower layers", o.Target, len(o.Lower))
			}
		}
	})
}

func TestRunGoesOnUnderAnotherSandbox(t *testing.T) {
	bothWays(t, installed, func(t *testing.T, p *project) {
		if !p.sandbox.Overlays {
			t.Skip("it needs both")
		}
		first := p.step(`rm -r node_modules/b; mkdir node_modules/b`)
		p.sandbox.Overlays = false
		second := p.step(`test -z "$(ls node_modules/b)"; rm -r node_modules/a`, first)
		p.sandbox.Overlays = true
		p.step(`test "$(ls -A node_modules)" = b`, first, second)
	})
}

func TestSealAfterKill(t *testing.T) {
	bothWays(t, installed, func(_ *testing.T, p *project) {
		const work = `touch node_modules/new; rm -r node_modules/b; mkdir .venv; touch .venv/x`
		const check = `test "$(ls node_modules | xargs)" = 'a new'; test -f .venv/x`
		during, halfway := p.begin("").run(work), p.begin("").run(work)
		r, err := p.store.record(halfway.name)
		p.must(err)
		_, err = p.store.collect(t.Context(), r.Open, halfway.worktree.OwnIndex())
		p.must(err)

		p.keep() // as another process would open it
		for _, killed := range []*step{during, halfway} {
			killed.seal()
			killed.seal()
			p.step(check, killed)
		}
	})
}

func TestOnlyWhereTheCommitHasAPlace(t *testing.T) {
	bothWays(t, installed, func(t *testing.T, p *project) {
		p.begin(`rm -r web; echo >.gitignore`).run(`test ! -e web; test ! -e target; test -d node_modules/a`)
		p.begin(`mkdir node_modules; touch node_modules/tracked; git add -f .`).run(`test "$(ls node_modules)" = tracked`).seal()
		p.begin(`rm -r web; mkdir ../elsewhere; ln -s ../elsewhere web`).run(`test -z "$(ls web/)"`)

		s := p.begin("").run(`echo >.gitignore; touch target/mine node_modules/mine`)
		if !s.seal() {
			t.Error("Seal does not report that it left files")
		}
		p.sh(s.worktree.Dir, `test "$(git ls-files --others)" = target/mine`)
	})
}

func TestSealFollowsNoLink(t *testing.T) {
	bothWays(t, installed, func(_ *testing.T, p *project) {
		p.begin("").run(`wipe web/node_modules; rm -r web; ln -s ../repo/web web; wipe target; ln -s ../repo/target target`).seal()
		p.sh(p.checkout.Dir, `test -f web/node_modules/w/x; test -f target/debug/x`)
	})
}

func TestKeep(t *testing.T) {
	bothWays(t, installed, func(_ *testing.T, p *project) {
		p.keep("/build/", "!target")
		p.step(`test -f build/x; test -d node_modules/a; test ! -e target`)
	})
}

func TestIgnoredPartsOfATrackedFolder(t *testing.T) {
	const checkout = `mkdir -p vendor/bundle vendor/a/b/node_modules vendor/a/b/build; touch vendor/a/b/x; echo /vendor/bundle >>.gitignore`
	bothWays(t, checkout, func(_ *testing.T, p *project) {
		p.step(`test -d vendor/bundle; test -d vendor/a/b/node_modules; test ! -e vendor/a/b/build`)
	})
}

func TestCaches(t *testing.T) {
	bothWays(t, "mkdir ../cache; touch ../cache/old", func(t *testing.T, p *project) {
		p.sandbox.Caches = []string{filepath.Join(p.dir, "cache"), filepath.Join(p.dir, "missing")}
		if !p.sandbox.Overlays {
			if view := p.begin("").view; len(view.Overlays)+len(view.Writable) > 0 {
				t.Errorf("caches were provided: %+v", view)
			}
			return
		}
		first := p.step(`rm ../cache/old; mkdir ../cache/new; touch ../missing/x; chmod a-w ../cache/new`)
		p.step(`test "$(ls ../cache)" = new; test -f ../missing/x`, first)
		if entries, _ := os.ReadDir(p.sandbox.Caches[0]); len(entries) != 1 || entries[0].Name() != "old" {
			t.Errorf("the user's cache holds %v", entries)
		}
	})
}
