package gitops

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
)

// Commit is a commit, read or to be written.
type Commit struct {
	Hash    Hash
	Tree    Hash
	Parents []Hash
	Author  Person
	When    time.Time // the author's date
	Message string
	// Committed is the committer's date. Only a commit that was read has it.
	Committed time.Time
}

// ReadCommit returns a commit.
func (r *Repo) ReadCommit(hash Hash) (Commit, error) {
	content, err := r.read(plumbing.CommitObject, hash)
	if err != nil {
		return Commit{}, err
	}
	return decodeHeaded(content).commit(hash)
}

// WriteCommit stores c, unsigned, with the user as its committer. The author
// defaults to the user, and the date to now. No ref moves.
func (r *Repo) WriteCommit(c Commit) (Hash, error) {
	now := time.Now()
	content := fmt.Appendf(nil, "tree %s\n", c.Tree)
	for _, parent := range c.Parents {
		content = fmt.Appendf(content, "parent %s\n", parent)
	}
	author := encodeSignature(cmp.Or(c.Author, r.User()), cmp.Or(c.When, now))
	content = fmt.Appendf(content, "author %s\ncommitter %s\n\n%s", author, encodeSignature(r.User(), now), c.Message)
	return r.write(plumbing.CommitObject, content)
}

// Subject returns the first line of the message.
func (c Commit) Subject() string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return subject
}

// Trailer is one "Key: value" line at the end of a message.
type Trailer struct{ Key, Value string }

// Trailers are a message's trailers, in order.
type Trailers []Trailer

// Trailers returns the "Key: value" lines of the message's last paragraph.
func (c Commit) Trailers() Trailers {
	message := strings.TrimRight(c.Message, "\n")
	start := strings.LastIndex(message, "\n\n")
	if start < 0 {
		return nil
	}
	trailers := make(Trailers, 0, strings.Count(message[start:], "\n"))
	for line := range strings.SplitSeq(message[start+2:], "\n") {
		if key, value, ok := strings.Cut(line, ": "); ok && !strings.ContainsAny(key, " \t") {
			trailers = append(trailers, Trailer{key, value})
		}
	}
	return trailers
}

// Add appends a trailer for each value that is not empty.
func (ts *Trailers) Add(key string, values ...string) {
	for _, value := range values {
		if value = OneLine(value); value != "" {
			*ts = append(*ts, Trailer{key, value})
		}
	}
}

// All returns every value of key.
func (ts Trailers) All(key string) (values []string) {
	for _, t := range ts {
		if t.Key == key {
			values = append(values, t.Value)
		}
	}
	return values
}

// Get returns the first value of key, or "".
func (ts Trailers) Get(key string) string {
	for _, t := range ts {
		if t.Key == key && t.Value != "" {
			return t.Value
		}
	}
	return ""
}

// Message makes a commit message. The subject and each trailer stay one line,
// whatever they hold, so no text can pose as a trailer.
func Message(subject string, trailers Trailers) string {
	var b strings.Builder
	b.WriteString(OneLine(subject) + "\n")
	if len(trailers) > 0 {
		b.WriteString("\n")
	}
	for _, t := range trailers {
		b.WriteString(t.Key + ": " + OneLine(t.Value) + "\n")
	}
	return b.String()
}

// OneLine folds white space and control characters into single spaces.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}

// WriteUserCommit is [Repo.WriteCommit], signed if the user signs commits.
func (r *Repo) WriteUserCommit(ctx context.Context, c Commit) (Hash, error) {
	sign, err := r.Signs()
	if err != nil {
		return Hash{}, err
	}
	if !sign {
		return r.WriteCommit(c)
	}
	args := []string{"commit-tree", "-S", c.Tree.String()}
	for _, parent := range c.Parents {
		args = append(args, "-p", parent.String())
	}
	author, when := cmp.Or(c.Author, r.User()).bare(), cmp.Or(c.When, time.Now())
	// As the user, since their signing program may ask for a passphrase.
	out, err := r.git(ctx, call{args: args, stdin: strings.NewReader(c.Message), asUser: true, config: []string{"i18n.commitEncoding=UTF-8"}, env: []string{
		"GIT_AUTHOR_NAME=" + author.Name, "GIT_AUTHOR_EMAIL=" + author.Email,
		fmt.Sprintf("GIT_AUTHOR_DATE=@%d %s", when.Unix(), when.Format("-0700")),
	}})
	return ParseHash(strings.TrimSpace(string(out))), err
}

// Signs reports whether the user signs their commits.
func (r *Repo) Signs() (bool, error) { return r.ConfigBool("commit.gpgsign") }
