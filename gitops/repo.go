package gitops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

// ErrNoRepository means that a folder is not inside a git checkout.
var ErrNoRepository = errors.New("not inside a git checkout; cd into one, or make one with `git init`")

// Repo is a repository, seen from the user's checkout. It is safe for
// concurrent use. Methods without a context are answered by long-lived git
// processes, and keep working after an interrupt so that work can be saved.
type Repo struct {
	Checkout
	// CommonDir holds what all worktrees share: objects, refs and config.
	CommonDir string

	// lifetime is the context of Open. Its end cuts waits short, and nothing else.
	lifetime context.Context

	reader, refs *batch
	loose        func() (looseRules, error)
	user         func() Person
	trees        treeCache
	objects      objectCache
	preparing    sync.WaitGroup
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	facts, err := discover(ctx, dir, "--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
	if failed, ok := errors.AsType[*Error](err); ok &&
		(strings.Contains(failed.Stderr, "not a git repository") || strings.Contains(failed.Stderr, "must be run in a work tree")) {
		return nil, ErrNoRepository
	}
	if err != nil {
		return nil, err
	}
	if format := facts[3]; format != "sha1" {
		return nil, fmt.Errorf("this repository names its objects with %s; git-baton works only with SHA-1 repositories", format)
	}
	r := &Repo{Checkout: Checkout{Dir: facts[0], GitDir: facts[1]}, CommonDir: facts[2]}
	r.lifetime = ctx
	r.reader = &batch{checkout: &r.Checkout, call: call{args: []string{"cat-file", "--batch-command"}}}
	r.refs = &batch{checkout: &r.Checkout, call: call{args: []string{"update-ref", "--stdin", "-z"}}}
	r.config = sync.OnceValues(r.readConfig)
	r.loose = sync.OnceValues(r.readLooseRules)
	r.user = sync.OnceValue(r.readUser)
	return r, nil
}

// discover asks rev-parse where things are. It alone honours GIT_DIR and
// GIT_WORK_TREE, as `git --git-dir=... baton` and hooks expect.
func discover(ctx context.Context, dir string, questions ...string) ([]string, error) {
	ask := call{args: append([]string{"rev-parse", "--path-format=absolute"}, questions...)}
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE"} {
		if value := os.Getenv(name); value != "" {
			ask.env = append(ask.env, name+"="+value)
		}
	}
	out, err := (&Checkout{Dir: dir}).git(ctx, ask)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSuffix(string(out), "\n")
	if len(questions) == 1 {
		return []string{text}, nil
	}
	if lines := strings.Split(text, "\n"); len(lines) == len(questions) {
		return lines, nil
	}
	// A path holds a newline, and rev-parse has no -z.
	var answers []string
	for _, question := range questions {
		answer, err := discover(ctx, dir, question)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer...)
	}
	return answers, nil
}

// Prepare starts, in the background, the git processes that every run needs,
// so that they get ready while the caller reads its definitions.
func (r *Repo) Prepare() {
	r.preparing.Go(func() { r.User() })
	r.preparing.Go(r.reader.prepare)
}

// Close ends the long-lived git processes.
func (r *Repo) Close() {
	r.preparing.Wait()
	var closing sync.WaitGroup
	closing.Go(r.reader.close)
	closing.Go(r.refs.close)
	closing.Wait()
}

// Linked returns another working tree of the repository.
func (r *Repo) Linked(dir, gitDir string) *Checkout {
	return &Checkout{Dir: dir, GitDir: gitDir, config: r.config}
}

// Init makes dir a repository on the branch main, with its files as a first
// commit. The repository's own configuration names user as its user.
func Init(ctx context.Context, dir string, user Person, message string) error {
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"config", "user.name", user.Name},
		{"config", "user.email", user.Email},
		{"add", "--all"},
		{"commit", "--quiet", "--message=" + message},
	} {
		if err := (&Checkout{Dir: dir}).run(ctx, call{args: args, asUser: true}); err != nil {
			return err
		}
	}
	return nil
}
