package hooks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/gitops"
	"gitbaton/hooks/review/policy"
)

// State is how one hook stands, as --json prints it.
type State struct {
	Hook      string `json:"hook"`
	Installed bool   `json:"installed"`
	// File calls the gate, if it is installed.
	File string `json:"file,omitempty"`
	// Manager is husky, lefthook or pre-commit, if one of them has the hook.
	Manager string `json:"manager,omitempty"`
	Chain   string `json:"chain"`
	FailOn  string `json:"failOn"`
	OnError string `json:"onError"`
	// Branches, if there are any, are the only ones that are reviewed.
	Branches []string `json:"branches,omitempty"`
	// Problem says what keeps the gate from running, or may do, and the way out.
	Problem string `json:"problem,omitempty"`
}

// Status says how each of the hooks stands.
func Status(ctx context.Context, repo *gitops.Repo, s *settings.Settings) ([]State, error) {
	dir, shared, err := repo.HooksDir(ctx)
	if err != nil {
		return nil, err
	}
	var states []State
	for _, hook := range Names() {
		site, rules := siteOf(repo, dir, shared, hook), policy.For(s, hook)
		state := State{Hook: hook, File: site.caller(), Manager: site.manager, Chain: rules.Chain, FailOn: rules.FailOn, OnError: rules.OnError, Branches: rules.Branches}
		state.Installed, state.Problem = state.File != "", site.problem(state.File)
		states = append(states, state)
	}
	return states, nil
}

// caller returns the file that calls the gate, by our lines or the user's own.
func (s site) caller() string {
	files := []string{s.next, s.file}
	switch s.manager {
	case "lefthook":
		files = slices.Concat(files, s.lefthookScripts(), s.lefthookFiles())
	case "pre-commit":
		files = append(files, filepath.Join(s.repo.Dir, ".pre-commit-config.yaml"))
	}
	if i := slices.IndexFunc(files, s.callsGate); i >= 0 {
		return files[i]
	}
	return ""
}

func (s site) callsGate(file string) bool {
	return regexp.MustCompile(`(?m)^[^#\n]*(baton"? hooks run |id: *baton-)` + s.hook).MatchString(readScript(file))
}

func (s site) problem(caller string) string {
	again := "run `git baton hooks install " + s.hook + "`"
	if caller == "" {
		if file, was := installed.Get(s.repo, s.hook); was {
			return fmt.Sprintf("the gate was installed in %s, which has been replaced or is no longer used; %s", file, again)
		}
		return ""
	}
	if info, err := os.Stat(s.file); err != nil || !s.runs(s.file, info) {
		return fmt.Sprintf("git skips %s, which is not executable; %s", s.file, again)
	}
	switch script := readScript(caller); {
	case strings.Contains(script, blockStart) && !strings.Contains(script, "git_baton="):
		return fmt.Sprintf("%s finds git-baton only on PATH, which an editor may not have; %s", caller, again)
	case s.manager == "pre-commit" && s.hook == PrePush && caller != s.next:
		return "pre-commit tells the gate of only one ref of a push; " + again
	case s.manager == "husky" && caller == s.file:
		return fmt.Sprintf("husky rewrites %s at each `npm install`, and the gate goes with it; to put it in the tracked %s instead, %s with --yes", s.file, s.next, again)
	case s.manager != "lefthook":
	case slices.Contains(s.lefthookScripts(), caller):
		if s.hook == PrePush && !s.givesInputTo(caller) {
			return fmt.Sprintf("lefthook does not tell %s what is pushed; name it under pre-push.scripts in lefthook.yml, with `use_stdin: true`", caller)
		}
	case caller != s.file && caller != s.next:
		if s.hook == PrePush {
			return "lefthook skips its pre-push commands when the branch that is checked out has nothing new, even if another is pushed; " + again
		}
	case !s.inLefthookRC():
		return fmt.Sprintf("lefthook rewrites %s when its settings change, and the gate goes with it; then %s again", s.file, again)
	}
	return ""
}
