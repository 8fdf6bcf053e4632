package gitops

import (
	"bytes"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// The parser takes any bytes, and agrees with go-git wherever both accept them.
func FuzzParseIndex(f *testing.F) {
	for _, version := range []uint32{2, 3, 4} {
		var seed bytes.Buffer
		entries := []*index.Entry{{Name: "a"}, {Name: "ab"}, {Name: "dir/文件", SkipWorktree: version == 3}, {Name: "z\nz"}}
		if err := index.NewEncoder(&seed).Encode(&index.Index{Version: version, Entries: entries}); err != nil {
			f.Fatal(err)
		}
		if parsed, ok := parseIndex(seed.Bytes()); !ok || len(parsed) != len(entries) {
			f.Fatalf("version %d: got %d entries", version, len(parsed))
		}
		f.Add(seed.Bytes())
		f.Add(seed.Bytes()[:100])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, ok := parseIndex(data)
		var theirs index.Index
		if !ok || index.NewDecoder(bytes.NewReader(data)).Decode(&theirs) != nil {
			return
		}
		for i, want := range theirs.Entries {
			if got := entries[i]; got.name != want.Name || got.sparse() != want.SkipWorktree {
				t.Errorf("entry %d is %q (sparse: %t), want %v", i, got.name, got.sparse(), want)
			}
		}
	})
}
