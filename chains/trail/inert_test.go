package trail

import "testing"

// The forms are those of GitHub's "Linking a pull request to an issue" and
// "Skipping workflow runs", and of GitLab's default closing pattern.
func TestInertClosesOnlyTheTasksIssuesAndSkipsNoCI(t *testing.T) {
	const task = "See #1, issue 2, PROJ-3, group/other#4 and https://gitlab.example.com/us/app/-/issues/5"
	for _, text := range []string{
		"Fixes #1", "CLOSES: #2", "Resolves PROJ-3", "fixed group/other#4", "Closes #5, us/app#5 and GH-1.",
		"Related to #9", "Fix UTF-8 input", "Implement SHA-256", "fix: go-1 builds", "prefix #9", "Fix the skip list [fast]",
	} {
		if got := Inert(text, task); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"Closes #10":                    "Closes (#10)",
		"CLOSES: #10":                   "CLOSES: (#10)",
		"fix:#10":                       "fix:(#10)",
		"fixes\n#10":                    "fixes\n(#10)",
		"Fixes octo-org/octo-repo#1":    "Fixes (octo-org/octo-repo#1)",
		"Fixes #3, #4":                  "Fixes (#3), (#4)",
		"Fixes #1, #18 #19, and #20 ok": "Fixes #1, (#18) (#19), and (#20) ok",
		"Implementing issues #1 and #9": "Implementing issues #1 and (#9)",
		"Resolves #10, resolves #123":   "Resolves (#10), resolves (#123)",
		"Closing PROJ-4":                "Closing (PROJ-4)",
		"Fixes GL-9, gh-8":              "Fixes (GL-9), (gh-8)",
		"Fixes [issue:9]":               "Fixes ([issue:9])",

		"Fix https://gitlab.example.com/a/b/-/issues/5":          "Fix (https://gitlab.example.com/a/b/-/issues/5)",
		"Fix https://gitlab.example.com/a/b/-/issues/incident/9": "Fix (https://gitlab.example.com/a/b/-/issues/incident/9)",

		"[skip ci] [ci skip] [no ci] [skip actions] [actions skip]": "(skip ci) (ci skip) (no ci) (skip actions) (actions skip)",
		"[CI_SKIP] [Skip-CI]": "(CI_SKIP) (Skip-CI)",
		"skip-checks:true":    "skip checks:true",
	} {
		if got := Inert(text, task); got != want || Inert(got, task) != got {
			t.Errorf("%q became %q and then %q, want %q", text, got, Inert(got, task), want)
		}
	}
}
