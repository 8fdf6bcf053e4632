package ignore_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
	"strings"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
	"gitbaton/gitops/ignore"
)

// Each list is the .gitignore of a folder of its own, so that one git judges them all.
func TestMatchesWhatGitIgnores(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	names := []string{"a", "a", "b", "ab", "a.go", "B1", "#a", "!a", "a ", "*", "]", "-", "é", "{a}", `a\`}
	globs := append([]string{
		"*", "*", "**", "**", "***", "?", "??", "a*", "*b", "*a**", "*.go", "[ab]", "[!a]", "[^a-b]*", "[]a]", "[a-]", `[\]]`, "[b-a]",
		"[[:upper:]][[:digit:]]", "[![:alpha:]]", "[[:a]", "a[/]b", "a[!x]b", "a?b", `\#a`, `\!a`, `a\ `, `\*`, `a\\`,
	}, names[:len(names)-1]...)
	join := func(from []string, most int) string {
		parts := make([]string, 1+random.IntN(most))
		for i := range parts {
			parts[i] = pick(from...)
		}
		return strings.Join(parts, "/")
	}

	files, lists, isDir := map[string]string{}, map[string][]string{}, map[string]bool{}
	for n := range 300 {
		folder := fmt.Sprint(n)
		for range 1 + random.IntN(5) {
			lists[folder] = append(lists[folder], pick("", "", "!")+pick("", "", "/")+join(globs, 1+random.IntN(3))+pick("", "", "/")+pick("", "", "  "))
		}
		files[folder+"/.gitignore"] = strings.Join(lists[folder], "\n") + "\n"
		// Git takes a path that does not exist for a file, so only folders are made.
		for range 3 {
			dir := folder + "/" + join(names, 2)
			files[dir+"/file"] = ""
			for ; dir != folder; dir = path.Dir(dir) {
				isDir[dir] = true
			}
		}
		for range 40 {
			if name := folder + "/" + join(names, 4); !isDir[name] {
				isDir[name] = false
			}
		}
	}
	repo := gittest.New(t, nil)
	repo.Git("config", "core.ignoreCase", "false")
	repo.Write(files)
	var asked strings.Builder
	for name := range isDir {
		asked.WriteString(name + "\x00")
	}
	git := exec.Command("git", "check-ignore", "--no-index", "--stdin", "-z")
	git.Dir, git.Env, git.Stdin = repo.Dir, gitops.Environ(), strings.NewReader(asked.String())
	out, err := git.Output()
	if err != nil {
		t.Fatal(err)
	}
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		ignored[name] = true
	}
	matchers := map[string]ignore.Matcher{}
	for folder, list := range lists {
		if matchers[folder], err = ignore.Compile(list); err != nil {
			t.Fatal(err)
		}
	}
	for whole, dir := range isDir {
		folder, name, _ := strings.Cut(whole, "/")
		if got := matchers[folder].Match(name, dir); got != ignored[whole] {
			t.Fatalf("%q on %q (folder: %v): got %v, and git says otherwise", lists[folder], name, dir, got)
		}
	}
}

func TestFormsThatGitLacks(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"*.{go,md}", "a/b.md", "a/b.txt"},
		{"{a,b{c,d}}/x", "bd/x", "b/x"},
		{"{a/**,**/b}", "x/y/b", "x/a/y"},
		{`\{a,b}`, "{a,b}", "a"},
		{"./a", "a/b", "b/a"},
	} {
		m, err := ignore.Compile([]string{c.pattern})
		if err != nil || !m.Match(c.matches, false) || m.Match(c.misses, false) {
			t.Errorf("%s should match %s and not %s (error: %v)", c.pattern, c.matches, c.misses, err)
		}
	}
}

func TestMalformedPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"[a": "[ is not closed", "[]": "[ is not closed", "*.{go": "{ is not closed", `a\`: "backslash", "[[:nope:]]": "[:nope:] is not a class",
	} {
		if _, err := ignore.Compile([]string{pattern}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func FuzzLiteral(f *testing.F) {
	for _, name := range []string{"a", "#a", "!a", "a  ", `[a]/{b,c}*?\`, "caf\xe9*", "a\nb?"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = ignore.Compile([]string{name}) // it may be refused, and must not panic
		if path.Clean("/"+name) != "/"+name || name == "" {
			t.Skip()
		}
		m, err := ignore.Compile([]string{ignore.Literal(name)})
		if err != nil || !m.Match(name, false) || m.Match(name+"x", false) {
			t.Errorf("%q does not match exactly %q (error: %v)", ignore.Literal(name), name, err)
		}
	})
}
