package gitops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
)

// Remote is another repository. Git reaches it as the user would, with their
// credentials and their hooks.
type Remote struct {
	// Name is a configured remote, or an address.
	Name string
	repo *Repo
}

// Remote returns the remote of that name. With none it is the current branch's,
// else the only one, else origin.
func (r *Repo) Remote(ctx context.Context, name string) (*Remote, error) {
	if name != "" {
		return &Remote{Name: name, repo: r}, nil
	}
	branch, err := r.CurrentBranch(ctx)
	if err != nil {
		return nil, err
	}
	name, err = r.Config("branch." + branch.Short() + ".remote")
	if name != "" && name != "." || err != nil {
		return &Remote{Name: name, repo: r}, err
	}
	list, err := r.line(ctx, "remote")
	if err == nil && list == "" {
		err = errors.New("this repository has no remote; name one, or add one with `git remote add origin URL`")
	}
	if strings.Contains(list, "\n") {
		list = ""
	}
	return &Remote{Name: cmp.Or(list, "origin"), repo: r}, err
}

// Refs lists the remote's refs that match one of the globs.
func (m *Remote) Refs(ctx context.Context, globs ...string) ([]Pointer, error) {
	out, err := m.repo.git(ctx, call{args: append([]string{"ls-remote", "--refs", "--", m.Name}, globs...), asUser: true})
	return parsePointers(out), err
}

// Download fetches what the clone lacks of those refs' commits. No ref moves.
func (m *Remote) Download(ctx context.Context, refs []Pointer) error {
	var names strings.Builder
	for _, ref := range refs {
		// Ask for the ref, not the commit: a commit that no ref names may lack its objects.
		if at, err := m.repo.ReadRef(ref.Ref); err != nil {
			return err
		} else if at != ref.Hash {
			names.WriteString(string(ref.Ref) + "\n")
		}
	}
	if names.Len() == 0 {
		return nil
	}
	return m.repo.run(ctx, call{asUser: true, stdin: strings.NewReader(names.String()), args: []string{
		"fetch", "--quiet", "--stdin", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--", m.Name,
	}})
}

// Mirrored is refs of a remote, and the refs here that copy them. Each is a glob with one star.
type Mirrored struct{ There, Here string }

// Mirror makes refs here the same as the remote's, and deletes those that it
// lacks. It takes one connection, on which the remote lists no other refs. With
// whole, even a partial clone gets every object of the new commits.
func (m *Remote) Mirror(ctx context.Context, whole bool, refs ...Mirrored) error {
	// The user's fetch.pruneTags would make --prune delete their tags.
	args := []string{
		"fetch", "--quiet", "--refmap=", "--no-tags", "--prune", "--no-prune-tags", "--no-write-fetch-head", "--no-auto-gc",
		"--no-write-commit-graph", "--recurse-submodules=no",
	}
	if whole {
		args = append(args, "--no-filter")
	}
	args = append(args, "--", m.Name)
	for _, ref := range refs {
		args = append(args, "+"+ref.There+":"+ref.Here)
	}
	return m.repo.run(ctx, call{args: args, asUser: true})
}

// TryPush fails if the remote cannot be reached, or lets the user push nothing. It sends nothing.
func (m *Remote) TryPush(ctx context.Context, commit Hash, ref Ref) error {
	return m.repo.run(ctx, call{asUser: true, args: []string{
		"push", "--quiet", "--dry-run", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--", m.Name, commit.String() + ":" + string(ref),
	}})
}

// Shown returns the remote's name for people to read. An address loses its user and password.
func (m *Remote) Shown() string {
	address, err := url.Parse(m.Name)
	if err != nil || address.User == nil {
		return m.Name
	}
	address.User = nil
	return address.String()
}

// Push makes each update in the remote, provided that its ref is still at From.
// Hooks get env, and what they and the remote say goes to output.
func (m *Remote) Push(ctx context.Context, updates []RefUpdate, env []string, output io.Writer) error {
	if len(updates) == 0 {
		return nil
	}
	args := []string{"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"}
	specs := []string{"--", m.Name}
	for _, u := range updates {
		spec := u.To.String() + ":" + string(u.Ref)
		if u.Force {
			spec = "+" + spec
		} else {
			args = append(args, "--force-with-lease="+string(u.Ref)+":"+u.From.String())
		}
		specs = append(specs, spec)
	}
	return m.repo.run(ctx, call{args: append(args, specs...), env: env, stdout: output, asUser: true})
}
