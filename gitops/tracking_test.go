package gitops

import (
	"strings"
	"testing"
)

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

func TestRemotesAgreeWithGit(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	c := &Checkout{Dir: dir}
	if _, err := c.line(t.Context(), "init"); err != nil {
		t.Fatal(err)
	}
	for _, s := range []setting{
		{"url./short/.insteadOf", "x:"}, {"url./long/.insteadOf", "x:a"}, {"url./pushed/.pushInsteadOf", "x:b"},
		{"remote.a.b/C.url", "x:a1"}, {"remote.a.b/C.url", "/second"},
		{"remote.alias.url", "/first"}, {"remote.alias.url", "x:b1"},
		{"remote.own.url", "x:b2"}, {"remote.own.pushurl", "x:b3"}, {"remote.own.pushurl", "/4"},
		{"remote.pushDefault", "own"},
	} {
		if _, err := c.line(t.Context(), "config", "--add", s.key, s.value); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := c.readSettings()
	var got []string
	for _, remote := range remotesOf(settings) {
		got = append(got, remote.Name+"\t"+remote.FetchAddress+" (fetch)")
		for _, address := range remote.PushAddresses {
			got = append(got, remote.Name+"\t"+address+" (push)")
		}
	}
	if want, gitErr := c.line(t.Context(), "remote", "--verbose"); err != nil || gitErr != nil || strings.Join(got, "\n") != want {
		t.Errorf("got %q, %v; git says %q, %v", got, err, want, gitErr)
	}
}
