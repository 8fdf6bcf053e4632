package gitops

import (
	"context"
	"errors"
	"sync"

	"gitbaton/gitops/direct"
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

	reader, refs, patcher *batch
	settings              func() ([]setting, error)
	loose                 func() (looseRules, error)
	user                  func() Person
	direct                *direct.Reader
	trees                 treeCache
	objects               objectCache
	preparing             sync.WaitGroup
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	found, err := findLayout(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &Repo{Checkout: Checkout{Dir: found.dir, GitDir: found.gitDir}, CommonDir: found.commonDir}
	r.lifetime = ctx
	r.direct = direct.Open(r.GitDir, r.CommonDir)
	r.reader = &batch{checkout: &r.Checkout, call: call{args: []string{"cat-file", "--batch-command"}}}
	r.refs = &batch{checkout: &r.Checkout, call: call{args: []string{"update-ref", "--stdin", "-z"}}}
	r.patcher = r.newPatcher()
	r.settings = sync.OnceValues(r.readSettings)
	r.config = sync.OnceValues(func() (map[string]string, error) { return lastValues(r.settings()) })
	r.loose = sync.OnceValues(r.readLooseRules)
	r.user = sync.OnceValue(r.readUser)
	return r, nil
}

// Prepare reads git's settings and who the user is in the background, since
// every run needs them, while the caller reads its definitions.
func (r *Repo) Prepare() {
	r.preparing.Go(func() { r.User() })
}

// Close ends the long-lived git processes.
func (r *Repo) Close() {
	r.preparing.Wait()
	var closing sync.WaitGroup
	closing.Go(r.reader.close)
	closing.Go(r.refs.close)
	closing.Go(r.patcher.close)
	r.direct.Close()
	closing.Wait()
}

// Linked returns another working tree of the repository.
func (r *Repo) Linked(dir, gitDir string) *Checkout {
	return &Checkout{Dir: dir, GitDir: gitDir, config: r.config}
}
