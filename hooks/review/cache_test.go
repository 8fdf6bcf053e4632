package review

import (
	"os"
	"path/filepath"
	"testing"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/store"
)

// TestStoredTablesStayReadable reads files as format 1 named and wrote them.
func TestStoredTablesStayReadable(t *testing.T) {
	repo := &gitops.Repo{CommonDir: t.TempDir()}
	for table, text := range map[string]string{
		"verdicts":   `{"Findings":[{"id":"1","severity":"high"}],"Run":"r","Models":["m"]}`,
		"outlines":   `true`,
		"unfinished": `"r"`,
		"blocks":     `{"Commit":"c","Findings":[{"id":"1"}]}`,
	} {
		dir := filepath.Join(repo.CommonDir, "baton", "gate", table)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, store.Digest("key")), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := verdicts.Get(repo, "key"); got.Run != "r" || len(got.Models) != 1 || len(got.Findings) != 1 || got.Findings[0].Severity != "high" {
		t.Errorf("verdict = %+v", got)
	}
	if got, _ := pathSets.Get(repo, "key"); !got {
		t.Error("the set of paths was not found")
	}
	if got, _ := unfinished.Get(repo, "key"); got != trail.ID("r") {
		t.Errorf("unfinished run = %q", got)
	}
	if got, _ := blocks.Get(repo, "key"); got.Commit != "c" || len(got.Findings) != 1 {
		t.Errorf("block = %+v", got)
	}
}
