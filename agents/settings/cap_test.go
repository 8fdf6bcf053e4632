package settings

import (
	"fmt"
	"strings"
	"testing"
)

func TestCaps(t *testing.T) {
	for _, c := range []struct {
		user, project, want string
		warnings            int
	}{
		{"", "", "10, 3 as hooks.pre-push.max_cost", 0},
		{"run.max_cost = 50", "", "50, 3 as hooks.pre-push.max_cost", 0},
		{"run.max_cost = 0.5", "", "0.5, 0.5 as run.max_cost", 0},
		{"hooks.pre-push.max_cost = 20", "", "10, 20 as hooks.pre-push.max_cost", 0},
		{"hooks.pre-push.max_cost = 20\nrun.max_cost = 10", "", "10, 10 as run.max_cost", 0},
		{"hooks.pre-commit.max_cost = 1", "", "10, 3 as hooks.pre-push.max_cost", 0},
		{"", "run.max_cost = 11\nhooks.pre-push.max_cost = 4", "10, 3 as hooks.pre-push.max_cost", 2},
		{"", "run.max_cost = 2", "2, 2 as run.max_cost of the project", 0},
		{"hooks.pre-push.max_cost = 8", "hooks.pre-push.maxCost = 5", "10, 5 as hooks.pre-push.max_cost of the project", 0},
	} {
		s := load(t, lay(t, map[string]string{"pi/baton.toml": c.user, "repo/.pi/baton.toml": c.project}))
		push := s.HookCap("pre-push")
		got := fmt.Sprintf("%g, %g as %s", s.RunCap().Dollars, push.Dollars, push.Key)
		if strings.HasPrefix(push.File, ".pi/") {
			got += " of the project"
		}
		if got != c.want || len(s.Warnings) != c.warnings {
			t.Errorf("%q under %q: got %s with %v, want %s", c.project, c.user, got, s.Warnings, c.want)
		}
	}
}
