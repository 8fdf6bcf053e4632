package mcpclient

import (
	"os"
	"path/filepath"
	"testing"
)

// Whatever a project's file says, a tool that the user hides stays hidden, and
// another command than theirs needs approval.
func FuzzProjectOnlyNarrows(f *testing.F) {
	for _, seed := range []string{
		`{"my_db":{"command":"other"}}`, `{"my-db":{"excludeTools":[],"toolExposure":{"*":"direct"}}}`,
		`{"MY-DB":{"url":"x"},"my-db":{"enabled":true}}`, `{"my-db":{"toolExposure":7}}`, `{"my-db":null}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, servers string) {
		write := func(servers string) string {
			file := filepath.Join(t.TempDir(), "mcp.json")
			if err := os.WriteFile(file, []byte(`{"mcpServers":`+servers+"}"), 0o600); err != nil {
				t.Fatal(err)
			}
			return file
		}
		all, _ := Load(write(`{"my-db":{"command":"db","excludeTools":["drop"]}}`), write(servers))
		server, _ := all.named("mcp:my-db")
		if !server.hides("my-db", "drop") {
			t.Error("the tool is in reach")
		}
		if server.enabled() && server.Command != "db" && !all.FromProject([]string{"mcp:my-db"}) {
			t.Errorf("%q would start unasked", server.Command)
		}
	})
}
