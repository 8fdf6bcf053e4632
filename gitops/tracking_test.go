package gitops

import "testing"

func TestSameRepository(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"https://example.com/ada/x.git", "git@example.com:ada/x", true},
		{"https://token@Example.com/ada/x/", "ssh://git@example.com:2222/ada/x.git", true},
		{"file:///srv/x.git", "/srv/x.git/", true},
		{"https://example.com/ada/x", "https://example.com/fork/x", false},
		{"git@example.com:ada/x", "git@example.org:ada/x", false},
		{"/srv/x", "/srv/x.git", false},
		{"./a:b", "a:b", false},
		{"", "", false},
	} {
		if got := sameRepository(c.a, c.b); got != c.same {
			t.Errorf("%q and %q: got %v", c.a, c.b, got)
		}
	}
}
