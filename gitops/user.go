package gitops

import (
	"cmp"
	"context"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Person is an author or a committer.
type Person struct{ Name, Email string }

// User returns the committer that git would record, or git-baton itself where
// git does not know who the user is.
func (r *Repo) User() Person { return r.user() }

func (r *Repo) readUser() Person {
	// Git is asked only where it would guess, or tidy what it was told.
	if told := (Person{r.committerSetting("name"), r.committerSetting("email")}); needsNoTidying(told.Name) && needsNoTidying(told.Email) {
		return told
	}
	ident, err := r.line(context.Background(), "var", "GIT_COMMITTER_IDENT")
	if err != nil {
		return Person{Name: "git-baton", Email: "git-baton@localhost"}
	}
	user, _ := decodeSignature(ident)
	return user
}

// committerSetting looks for the "name" or the "email" in git's order.
func (r *Repo) committerSetting(part string) string {
	if value, set := os.LookupEnv("GIT_COMMITTER_" + strings.ToUpper(part)); set {
		return value
	}
	config, _ := r.config() // without it, git is asked
	return cmp.Or(config["committer."+part], config["user."+part])
}

// needsNoTidying reports whether git takes a name or an address as it is: it
// drops punctuation at the ends, and what would end the field.
func needsNoTidying(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	ends := []*unicode.RangeTable{unicode.Letter, unicode.Digit}
	return unicode.In(first, ends...) && unicode.In(last, ends...) && !strings.ContainsAny(text, "<>\n")
}
