package gitops_test

import (
	"strings"
	"testing"

	"gitbaton/gitops/gittest"
)

func TestUserAgreesWithGit(t *testing.T) {
	for _, c := range []struct{ key, value string }{
		{"user.name", "Zoë Ng"},
		{"user.name", " Sam <Jr> Lee, "},
		{"user.name", "Sam Lee Jr."},
		{"user.email", "<sam@example.com>"},
		{"committer.email", "other@example.com"},
		{"committer.name", ""},
		{"GIT_COMMITTER_NAME", "From Env"},
		{"GIT_COMMITTER_EMAIL", ""},
		{"EMAIL", "last@example.com"},
	} {
		t.Run(c.key+"="+c.value, func(t *testing.T) {
			g := gittest.New(t, nil)
			if strings.Contains(c.key, ".") {
				g.Git("config", c.key, c.value)
			} else {
				t.Setenv(c.key, c.value)
			}
			user := g.Open().User()
			if want := g.Git("var", "GIT_COMMITTER_IDENT"); !strings.HasPrefix(want, user.Name+" <"+user.Email+"> ") {
				t.Errorf("got %q; git has %q", user, want)
			}
		})
	}
}
