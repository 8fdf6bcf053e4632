package step

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gitbaton/agents"
	"gitbaton/agents/tools"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
	"gitbaton/worktree"
)

var draftSeeds = flag.Int("seeds", 5, "how many random repositories to compare drafts and checkouts in")

const testRunDir = ".pi/runs/r"

// The same random calls are made on a draft and on a checkout, in repositories
// with all that makes files differ from blobs. Results and trees must be the same.
func TestDraftsAgreeWithCheckouts(t *testing.T) {
	for seed := range *draftSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newRandomRepo(t, seed)
			repo := r.Open()
			options := worktree.Options{State: t.TempDir(), Keep: []string{"node_modules"}, Copy: []string{"*.env", "a/b/*.env"}}
			checkouts := worktree.Open(repo, options)
			defer checkouts.Close()
			for round := range 3 {
				options.State = t.TempDir() // a draft leaves wide searches to a worktree that has files
				drafts := worktree.Open(repo, options)
				defer drafts.Close()
				drafted, whole := r.open(repo, drafts, "draft"), r.open(repo, checkouts, "whole")
				must(t, whole.files.ready(t.Context()))
				for range 25 {
					tool, args := r.randomCall(round)
					if got, want := drafted.call(tool, args), whole.call(tool, args); got != want {
						t.Fatalf("%s %s, with %s (-checkout +draft):\n%s", tool, args, r.features, cmp.Diff(want, got))
					}
				}
				if got, want := drafted.end(), whole.end(); got != want {
					t.Fatalf("with %s\ndraft:    %s\ncheckout: %s", r.features, got, want)
				}
				if round == 0 && drafted.files.lease.CheckedOut() {
					t.Errorf("with %s, a step that only read was checked out", r.features)
				}
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type randomRepo struct {
	*gittest.Repo
	t        *testing.T
	random   *rand.Rand
	features []string
	// files are the paths to call tools with, whether they exist or not.
	files []string
}

var testFolders = []string{".", "a", "a/b", "a/b/c", "d", "d.e", "é f", "out"}

// Each feature is a script to run before the last commit, and one for after it.
var testFeatures = []struct{ name, before, after string }{
	{"line ends", `printf '*.txt eol=crlf\n*.go text=auto\n' >>.gitattributes; echo '*.txt -text !eol' >>a/b/.gitattributes`, `sed -i.old 's/$/\r/' d/*.go; git add d/*.go`},
	{"cone", "", "git sparse-checkout set a/b d"},
	{"filter", `git config filter.turn.clean 'tr a-z b-za'; git config filter.turn.smudge 'tr b-za a-z'; echo '*1.md filter=turn' >>.gitattributes; echo '*.md ident' >>a/.gitattributes`, ""},
	{"submodule", `git init -q "$HOME/module"; mkdir "$HOME/module/in"; echo one >"$HOME/module/in/m.txt"; git -C "$HOME/module" add .
		git -C "$HOME/module" -c user.name=T -c user.email=t@example.com commit -qm m
		git -c protocol.file.allow=always submodule --quiet add "$HOME/module" a/module; mkdir -p d/absent
		git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),d/absent"`, ""},
	{"patterns", "", `git sparse-checkout set --no-cone '/*' '!/a/' '/a/b/c/' '*.md' '!d/*1*' '!/.gitignore' '!.gitattributes' /a/module`},
	{"autocrlf", "", "git config core.autocrlf true"},
	{"LFS", `if git lfs install --local >/dev/null 2>&1; then echo '*3.txt filter=lfs -text' >>.gitattributes; fi`, ""},
	{"encoding", `printf 'one \351\n' >a/latin; echo 'latin working-tree-encoding=ISO-8859-1' >>a/.gitattributes`, ""},
	{"no links", "", "git config core.symlinks false"},
	{"version 4", "", "git update-index --index-version 4"},
}

func newRandomRepo(t *testing.T, seed int) *randomRepo {
	r := &randomRepo{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0))}
	content := map[string]string{"plan.md": "tracked\n", "bin": "one\x00", ".pi/agents/x.md": "one\n"}
	for i := range 400 {
		name := path.Join(r.pick(testFolders...), fmt.Sprint("f", i, r.pick(".txt", ".go", ".md", ".log")))
		content[name] = r.randomText()
		if i < 20 {
			r.files = append(r.files, name)
		}
	}
	r.Repo = gittest.New(t, content)
	r.files = append(r.files, "plan.md", "context.md", "bin", "a/latin", "run", "to-file", "to-folder/b", "to-folder/new.txt", "d/up/bin", "loop", "dangling", "away",
		"x.env", "a/b/y.env", "a/module/in/m.txt", "d/absent/x", "new.txt", "new/deep/n.go", "a/new.log", "out/new.txt", "bin/x", ".git/config",
		".gitignore", "a/.gitattributes", "node_modules/x/index.js", "git~1", agents.MemoryDir+"/m.log")
	before := `ln -s bin to-file; ln -s a to-folder; ln -s .. d/up; ln -s loop loop; ln -s a/none dangling; ln -s /etc away
		echo one >run; chmod +x run; printf '*.log\n*.env\n/out/\n' >.gitignore; echo '!*2.log' >a/b/.gitignore` + "\n"
	// The user's files differ from the commit, in ways that git sees and does not see.
	after := `echo one >x.env; mkdir -p a/b; echo two >a/b/y.env
		for f in $(git ls-files '*/f1?.*' | grep -v '"'); do test ! -f $f || { tr ot to <$f >$f.new; touch -r $f $f.new; cat $f.new >$f; touch -r $f.new $f; }; done
		for f in $(git ls-files 'f2?.*'); do git update-index --assume-unchanged $f; echo other >$f; done; rm -f f3?.*`
	for i, feature := range testFeatures {
		if i%5 == seed%5 || seed >= 5 && r.random.IntN(4) == 0 {
			r.features = append(r.features, feature.name)
			before, after = before+feature.before+"\n", feature.after+"\n"+after
		}
	}
	cmd := exec.Command("sh", "-c", before+"git add -A; git add --renormalize .; git commit -qm Second\n"+after)
	cmd.Dir = r.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("with %s: %v\n%s", r.features, err, out)
	}
	return r
}

func (r *randomRepo) pick(from ...string) string { return from[r.random.IntN(len(from))] }

func (r *randomRepo) randomText() string {
	return r.pick("one\n", "two\n", "one two\n") + r.pick("three\n", "$Id$\n", "four") + r.pick("", "", "", "rare\n")
}

// randomCall only reads in round 0, and writes ordinary files in round 1.
func (r *randomRepo) randomCall(round int) (tool, args string) {
	file := r.pick(r.files...)
	place := r.pick(".", ".", r.pick(testFolders...), r.pick(".pi", "to-folder", "a/module", "a/module/in", "new", file))
	if round == 1 {
		file = r.pick(append(slices.Clone(r.files[:5]), "run", "new.txt", "new/deep/n.go", "context.md", "to-folder/new.txt")...)
	}
	type object = map[string]any
	calls := []struct {
		tool string
		args object
	}{
		{"read", object{"paths": []string{file, r.pick(r.files...)}}},
		{"ls", object{"path": place}},
		{"find", object{"path": place, "pattern": r.pick("*", "*1.*", "*.log")}},
		{"grep", object{"path": place, "pattern": r.pick("one", "two$", `e\r`, "Id: ", "rare", `rare|\$Id\$`, "("), "limit": 1 << r.random.IntN(10)}},
		{"grep", object{"path": place, "pattern": r.pick("^two", "RARE"), "ignoreCase": true, "context": 1, "glob": r.pick("", "*.go", "!*.md")}},
		{"write", object{"path": file, "content": r.randomText(), r.pick("overwrite", "append"): true}},
		{"edit", object{"path": file, "edits": []object{{"oldText": "one", "newText": "rare"}}}},
	}
	if round == 0 {
		calls = calls[:5]
	}
	call := calls[r.random.IntN(len(calls))]
	encoded, err := json.Marshal(call.args)
	must(r.t, err)
	return call.tool, string(encoded)
}

// testStep is a lease and its tools.
type testStep struct {
	t     *testing.T
	files *checkout
}

func (r *randomRepo) open(repo *gitops.Repo, pool *worktree.Pool, branch string) testStep {
	lease, err := pool.Lease(r.t.Context(), worktree.Want{Commit: r.Hash("HEAD"), Branch: gitops.Branch(branch), Always: []string{testRunDir, agents.MemoryDir}})
	must(r.t, err)
	files := &checkout{lease: lease, run: &trail.Run{}}
	files.tools = tools.Open(tools.Config{
		Root: lease.Dir(), Checkout: repo.Dir, Git: lease.Git(), Ready: files.ready, Draft: files.draft, Writing: lease.NoteWritten,
		RunDir: testRunDir, Handoffs: []string{"plan.md", "context.md"}, Instructions: func(rel string) string { return "for " + rel },
	})
	return testStep{r.t, files}
}

func (s testStep) call(tool, args string) string {
	text, err := s.files.tools.Tools([]string{tool})[0].Call(tools.WithExchange(s.t.Context(), &tools.Exchange{}), []byte(args))
	return strings.ReplaceAll(fmt.Sprint(text, err), s.files.lease.Dir(), "")
}

// end returns the step's tree, and what that leaves out.
func (s testStep) end() string {
	captured, err := s.files.lease.Capture(s.t.Context())
	must(s.t, err)
	must(s.t, s.files.lease.Release(s.t.Context(), worktree.Done{}))
	result := captured.Tree.String()
	for _, left := range captured.Left {
		result += fmt.Sprintf(", not %s (%s)", left.Path, left.Reason())
	}
	return result
}
