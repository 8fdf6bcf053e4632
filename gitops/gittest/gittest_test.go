package gittest

import (
	"os"
	"testing"
)

// Git before 2.45 ignores the variable, and the suite would pass without having met reftable.
func TestRefsHaveTheFormatThatWasAskedFor(t *testing.T) {
	repo := New(t, nil)
	version, format := repo.Git("version"), os.Getenv("GIT_DEFAULT_REF_FORMAT")
	reftable := repo.UsesReftable()
	t.Logf("%s, reftable: %v, user %d", version, reftable, os.Geteuid())
	if format != "" && reftable != (format == "reftable") {
		t.Errorf("%s ignores GIT_DEFAULT_REF_FORMAT=%s; put a newer git first on PATH", version, format)
	}
}
