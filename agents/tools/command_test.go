package tools

import (
	"regexp"
	"strings"
	"testing"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/sandboxtest"
	"gitbaton/agents/tools/web"
)

func (s step) sh(script string) Outcome {
	s.t.Helper()
	outcome, err := s.Shell(s.t.Context(), script, 0)
	if err != nil {
		s.t.Fatal(err)
	}
	return outcome
}

func TestCommands(t *testing.T) {
	t.Setenv(web.KeyVariable, "kept ")
	t.Setenv("TEST_API_KEY", testKey)
	t.Setenv("GIT_INDEX_FILE", "elsewhere")
	s := newStep(t, map[string]string{"a": "a"}, func(c *Config) { c.Sandbox = sandboxtest.Host(t, sandbox.Config{Variables: []string{web.KeyVariable}}) })
	s.expect([][3]string{
		{"bash", `{"command":"cat; echo $BRAVE_API_KEY$TEST_API_KEY$GIT_INDEX_FILE$PAGER"}`, "kept cat\n"},
		{"bash", `{"command":"echo ` + testKey + ` >&2; exit 3"}`, "error: [masked]\n[Exit code 3]"},
		{"bash", `{"command":"sleep 60","timeout":0.05}`, "error: Timed out"},
		{"bash", `{"command":"#` + strings.Repeat("x", 3<<20) + `\necho long"}`, "long\n"},
	})
	flood := s.sh("echo first; yes | head -c 100000000; echo last").Output
	saved := regexp.MustCompile(`the first 64 MiB are in (\S+), where`).FindStringSubmatch(flood)
	if len(flood) > maxResult || !strings.HasPrefix(flood, "first\n") || !strings.HasSuffix(flood, "last\n") || saved == nil {
		t.Fatalf("a flood gave %d bytes, pointing at %q", len(flood), saved)
	}
	s.expect([][3]string{{"read", `{"path":"` + saved[1] + `","limit":1}`, "1│first\n[Lines 1-1 of 33554430]"}})
}
