package ignore

import "testing"

// As in git, a folder that is covered covers all that it holds.
func FuzzCompile(f *testing.F) {
	f.Add("{src,lib}/**/[a-c[:digit:]]?", "!*.go", "src/x/a1")
	f.Add(`build\ /`, "[", "build ")
	f.Fuzz(func(t *testing.T, first, second, dir string) {
		matcher, err := Compile([]string{first, second})
		if err == nil && matcher.Match(dir, true) && !matcher.Match(dir+"/x.go", false) {
			t.Error("a file is not covered with its folder")
		}
	})
}
