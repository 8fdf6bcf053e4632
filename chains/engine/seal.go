package engine

import (
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/chains/plan"
	"gitbaton/gitops"
)

// OpenSealed returns an engine whose steps can learn only what repo holds. Its
// chains, agents, models and settings are those of the user's places. What tells
// a step about the code, such as instructions, skills, memory and dependencies,
// comes from the folder project alone. home is an empty folder that stands in
// for the user's, and closed names more folders that no command may read.
func OpenSealed(repo *gitops.Repo, user settings.Places, project, home string, closed []string) (*Engine, error) {
	s, err := settings.Load(user)
	if err != nil {
		return nil, err
	}
	e, err := Open(repo, s)
	if err != nil {
		return nil, err
	}
	e.Chains()
	// The definitions are read by now. All else is looked up in s as steps need it.
	s.Project, s.Home, s.Pi = project, home, home
	s.Skills, s.Packages = nil, nil
	s.Worktree, s.Sandbox = settings.Worktree{}, settings.Sandbox{}
	s.Limits.DistrustProjects = false // trust is given to the user's checkout, whose definitions these are
	e.Planner.Seal = &plan.Seal{Closed: slices.Concat(closed, []string{user.Project, user.Pi})}
	return e, nil
}
