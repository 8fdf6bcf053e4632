package overview

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/gitops"
)

func TestCommands(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"go build ./...; go test ./...; make lint": {"go.mod": "", "Makefile": "test:=1\nlint: vet\n\tx\n"},
		"pnpm run build; pnpm run test":            {"pnpm-lock.yaml": "", "package.json": `{"scripts":{"test":"ava","build":"tsc"}}`},
		"uv run pytest":                            {"uv.lock": "", "pyproject.toml": "[tool.pytest.ini_options]"},
		"":                                         {"package.json": `{"scripts":{"test":"echo \"Error: no test specified\""}}`},
	} {
		if got := strings.Join(commands(files), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestListingIsBounded(t *testing.T) {
	entries := map[string]gitops.Entry{".github": {Mode: gitops.ModeDir}, "src": {Mode: gitops.ModeDir}}
	for i := range 1000 {
		entries[fmt.Sprintf("f%03d", i)] = gitops.Entry{Mode: gitops.ModeFile}
	}
	if got := listing(entries); !strings.HasPrefix(got, "src/ f000 ") || !strings.HasSuffix(got, " f078 and 921 more") {
		t.Errorf("got %q", got)
	}
}
