package mine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

type files = map[string]string

const (
	start = "package a\n\nvar first = 1\nvar last = 9\n"
	buggy = start + "var over = count > limit\n"
	fixed = start + "var over = count >= limit\n"
)

// step is a commit.
type step struct {
	message string
	files   files
}

func bugsIn(t *testing.T, repo *gittest.Repo) (bugs []string) {
	t.Helper()
	found, err := Mine(t.Context(), repo.Open(), Query{})
	if err != nil && !strings.Contains(err.Error(), "no usable fix") {
		t.Fatal(err)
	}
	for _, c := range found.Cases {
		if c.Kind == Bug {
			bugs = append(bugs, fmt.Sprint(c.Subject, " ", c.Lines))
		}
	}
	return bugs
}

func TestOrigins(t *testing.T) {
	bug, origin := step{"Count", files{"a.go": buggy}}, []string{"Count [{a.go 5 5}]"}
	for name, test := range map[string]struct {
		steps []step
		want  []string
	}{
		"plain": {[]step{bug, {"Fix the limit", files{"a.go": fixed}}}, origin},
		"shifted": {[]step{bug,
			{"More", files{"a.go": "// One.\n// Two.\n" + buggy}}, {"fix: limit", files{"a.go": "// One.\n// Two.\n" + fixed}}}, origin},
		"formatted": {[]step{bug,
			{"Wrap", files{"a.go": start + "var over = (\n\tcount > limit)\n"}}, {"Fix it", files{"a.go": start + "var over = (\n\tcount >= limit)\n"}}}, origin},
		"moved": {[]step{bug,
			{"Sort", files{"a.go": start, "b c.go": "package a\nvar over = count > limit // why\n"}}, {"Fix it", files{"b c.go": "package a\nvar over = count >= limit\n"}}}, origin},
		"touched": {[]step{bug,
			{"Call it full", files{"a.go": start + "var full = count > limit\n"}}, {"Fix it", files{"a.go": start + "var full = count >= limit\n"}}}, origin},
		"broken later": {[]step{{"Count", files{"a.go": fixed}},
			{"Be strict", files{"a.go": buggy}}, {"Fix it", files{"a.go": fixed + "\n"}}}, []string{"Be strict [{a.go 5 5}]"}},
		"a missing line": {[]step{{"Open", files{"a.go": start + "open()\nread()\n"}},
			{"Fix a leak", files{"a.go": start + "open()\ndefer close()\nread()\n"}}}, []string{"Open [{a.go 5 6}]"}},
		"a version":        {[]step{{"Count", files{"a.go": start + "const version = \"1.0\"\n"}}, {"Fix it", files{"a.go": start + "const version = \"1.1\"\n"}}}, nil},
		"a typo":           {[]step{bug, {"Fix a typo", files{"a.go": fixed}}}, nil},
		"a wish":           {[]step{bug, {"Count the limit too. Fixes #12", files{"a.go": fixed}}}, nil},
		"a comment":        {[]step{{"Say", files{"a.go": start + "// one\n"}}, {"Fix it", files{"a.go": start + "// two\n"}}}, nil},
		"only layout":      {[]step{bug, {"Fix it", files{"a.go": start + "var over = count>limit\n"}}}, nil},
		"a test":           {[]step{{"Try", files{"a_test.go": buggy, "x/tests/a.go": buggy}}, {"Fix it", files{"a_test.go": fixed, "x/tests/a.go": fixed}}}, nil},
		"a document":       {[]step{{"Say", files{"a.md": buggy}}, {"Fix it", files{"a.md": fixed}}}, nil},
		"a docstring":      {[]step{{"Say", files{"a.py": "x = 1\n\"\"\"\none\n\"\"\"\n"}}, {"Fix it", files{"a.py": "x = 1\n\"\"\"\ntwo\n\"\"\"\n"}}}, nil},
		"the first commit": {[]step{{"Fix it", files{"a.go": strings.Replace(start, "9", "8", 1)}}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t, files{"a.go": start})
			for _, step := range test.steps {
				repo.Commit(step.message, step.files)
			}
			if diff := cmp.Diff(test.want, bugsIn(t, repo)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestRevertsAndTrailersNameTheOrigin(t *testing.T) {
	repo := gittest.New(t, files{"a.go": start})
	repo.Commit("Count", files{"a.go": buggy})
	repo.Git("revert", "--no-edit", "HEAD")
	unwanted := repo.Commit("Unwanted", files{"c.go": "var c = 1\n"})
	repo.Commit(fmt.Sprintf("Revert it\n\nThis reverts commit %s.\n\nIt is for the next release.", unwanted), files{"c.go": "\n"})
	named := repo.Commit("Other", files{"b.go": "var b = 1\n"})
	repo.Commit(fmt.Sprintf("Start at two\n\nFixes: %.12s (\"Other\")", named), files{"b.go": "var b = 2\n"})
	got := slices.Sorted(slices.Values(bugsIn(t, repo)))
	if diff := cmp.Diff([]string{"Count [{a.go 5 5}]", "Other [{b.go 1 1}]"}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestCleanCommitsAreOfLikeSizeAndNeverFixed(t *testing.T) {
	repo := gittest.New(t, files{"a.go": start})
	repo.Commit("Count", files{"a.go": buggy})
	repo.Commit("Doubtful", files{"b.go": "var b = 1\n"})
	repo.Commit("Large", files{"c.go": strings.Repeat("call()\n", 50)})
	repo.Commit("Small", files{"d.go": "var d = 1\nvar e = 1\n"})
	repo.Commit("Start at two\n\nOne was wrong.", files{"b.go": strings.Repeat("var b = 2\n", 20)})
	repo.Commit("Fix the limit", files{"a.go": fixed})
	found, err := Mine(t.Context(), repo.Open(), Query{})
	if err != nil || len(found.Cases) != 2 || found.Cases[1].Subject != "Small" {
		t.Errorf("got %+v, %v; want the bug and Small", found, err)
	}
	for _, q := range []Query{{Paths: []string{"d.go"}}, {Since: time.Now().Add(time.Hour)}} {
		if _, err := Mine(t.Context(), repo.Open(), q); err == nil || !strings.Contains(err.Error(), "look further back") {
			t.Errorf("%+v: got %v, want no usable fix", q, err)
		}
	}
}

// Each line names the commit that wrote it, on either side of merges.
func TestBlameFindsWhoWroteEachLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	half := func(name string) (lines []string) {
		for i := range 6 {
			lines = append(lines, fmt.Sprintf("%s%d()\n", name, i))
		}
		return lines
	}
	top, middle, bottom := half("top"), half("middle"), half("bottom")
	text := func() files { return files{"a.go": strings.Join(slices.Concat(top, middle, bottom), "")} }
	repo := gittest.New(t, text())
	edit := func(lines *[]string, name string) {
		at := random.IntN(len(*lines))
		*lines = slices.Replace(slices.Clone(*lines), at, at+random.IntN(2), name+"(1)\n", name+"(2)\n")
		repo.Commit(name, text())
	}
	for round := range 6 {
		before := top
		repo.Git("switch", "-qC", "side")
		edit(&top, fmt.Sprint("side", round))
		after := top
		repo.Git("switch", "-q", "main")
		top = before
		edit(&bottom, fmt.Sprint("main", round))
		repo.Git("merge", "-q", "--no-edit", "side")
		top = after
	}
	h, err := readHistory(t.Context(), repo.Open(), repo.Hash("HEAD"), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range slices.Concat(top, middle, bottom) {
		o, err := h.blame(place{repo.Hash("HEAD:a.go"), i + 1})
		if err != nil || o.edit == nil {
			t.Fatalf("%q has no origin: %v", line, err)
		}
		there, _ := h.lines(o.edit.new, o.line, 1)
		c := o.edit.commit
		if there[0]+"\n" != line || strings.Contains(line, "()") != (len(c.Parents) == 0) || len(c.Parents) > 0 && !strings.HasPrefix(line, c.Subject()) {
			t.Errorf("%q is blamed on %q of %q", line, there, c.Subject())
		}
	}
}

func readText(t testing.TB, repo *gitops.Repo, text string) ([]Case, error) {
	name := filepath.Join(t.TempDir(), "cases.json")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(repo, name)
}

func twoCommits(t testing.TB) *gitops.Repo {
	repo := gittest.New(t, files{"a.go": start})
	repo.Commit("Count", files{"a.go": buggy})
	return repo.Open()
}

const goodFile = `{"cases": [{"kind": "bug", "commit": "HEAD", "lines": [{"path": "./a.go", "first": 5}]}, // ours
]}`

func TestRead(t *testing.T) {
	repo := twoCommits(t)
	if cases, err := readText(t, repo, goodFile); err != nil || cases[0].Lines[0] != (Lines{"a.go", 5, 5}) || len(cases[0].Commit) != 40 {
		t.Errorf("got %+v, %v", cases, err)
	}
	for text, want := range map[string]string{
		`{"kind": "bugs", "commit": "HEAD"}`:                                         `kind must be "bug" or "clean"`,
		`{"kind": "bug", "commit": "HEAD"}`:                                          `a bug needs "lines"`,
		`{"kind": "clean"}`:                                                          `no "commit"`,
		`{"kind": "clean", "commit": "--all"}`:                                       `names no commit`,
		`{"kind": "clean", "commit": "HEAD~"}`:                                       `has no parent`,
		`{"kind": "clean", "commit": "HEAD", "fix": "HEAD"}`:                         `a clean case has no`,
		`{"kind": "clean", "commit": "HEAD", "notes": ""}`:                           `did you mean "note"`,
		`{"kind": "bug", "kind": "clean", "commit": "HEAD"}`:                         `given twice`,
		`{"kind": "clean", "commit": "HEAD"}, {"kind": "clean", "commit": "main"}`:   `also the case at line 2`,
		`{"kind": "bug", "commit": "HEAD", "lines": [{"path": "b.go", "first": 1}]}`: `has no file "b.go"`,
		`{"kind": "bug", "commit": "HEAD", "lines": [{"path": "a.go", "first": 9}]}`: `has no line 9`,
		`{"kind": "bug", "commit": "HEAD", "lines": [{"path": "a.go"}]}`:             `no range`,
	} {
		_, err := readText(t, repo, "{\"cases\": [\n"+text+"]}")
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "cases.json:2") {
			t.Errorf("%s: got %v, want %q at line 2", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	repo := twoCommits(f)
	f.Add(goodFile)
	f.Add(`{"cases": [null, {"lines": [null]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		cases, err := readText(t, repo, text)
		if err == nil && (len(cases) == 0 || gitops.ParseHash(cases[0].Commit).IsZero()) {
			t.Errorf("it took %+v", cases)
		}
	})
}
