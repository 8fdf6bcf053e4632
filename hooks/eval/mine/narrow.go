package mine

import (
	"errors"
	"slices"

	"gitbaton/gitops"
)

// Narrow returns, in their order, those of the cases of a file that a query selects.
func Narrow(repo *gitops.Repo, cases []Case, q Query) ([]Case, error) {
	byKind := map[Kind][]Case{}
	for _, c := range cases {
		selected, err := q.selects(repo, c)
		if err != nil {
			return nil, err
		}
		if selected {
			byKind[c.Kind] = append(byKind[c.Kind], c)
		}
	}
	bugs, clean := byKind[Bug], byKind[Clean]
	if q.Limit > 0 {
		for _, kind := range byKind {
			Shuffle(kind, q.Seed, func(c Case) string { return c.Commit })
		}
		bugs = bugs[:min(len(bugs), max((q.Limit+1)/2, q.Limit-len(clean)))]
		clean = clean[:min(len(clean), q.Limit-len(bugs))]
	}
	kept := map[string]bool{}
	for _, c := range slices.Concat(bugs, clean) {
		kept[c.Commit] = true
	}
	if len(kept) == 0 {
		return nil, errors.New("none of the file's cases is that recent and in those paths")
	}
	return slices.DeleteFunc(cases, func(c Case) bool { return !kept[c.Commit] }), nil
}

func (q Query) selects(repo *gitops.Repo, c Case) (bool, error) {
	commit, err := repo.ReadCommit(gitops.ParseHash(c.Commit))
	switch {
	case err != nil || commit.When.Before(q.Since):
		return false, err
	case len(q.Paths) == 0:
		return true, nil
	case c.Kind == Bug:
		return q.holds(c.Lines), nil
	}
	paths, err := c.Paths(repo)
	return slices.ContainsFunc(paths, func(path string) bool { return gitops.Selects(q.Paths, path) }), err
}

// holds reports whether some of the lines lie in the query's paths.
func (q Query) holds(lines []Lines) bool {
	return slices.ContainsFunc(lines, func(l Lines) bool { return gitops.Selects(q.Paths, l.Path) })
}
