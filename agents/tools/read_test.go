package tools

import (
	"strings"
	"testing"
)

// Ranges come sorted, apart from each other, and from line 1 on.
func FuzzCutRanges(f *testing.F) {
	for _, seed := range []string{"a.go", "a.go:3", "a:b:90-99, 10-40,41", "a:0-0", "a:9-1,999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		file, ranges := cutRanges(name)
		if !strings.HasPrefix(name, file) || (file == name) != (ranges == nil) {
			t.Errorf("the file is %q, with %v", file, ranges)
		}
		least := 1
		for _, r := range ranges {
			if r.First < least || r.Last < r.First {
				t.Errorf("the ranges are %v", ranges)
			}
			least = r.Last + 2
		}
	})
}
