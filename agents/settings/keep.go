package settings

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

func (l *loader) setKeep(s setting) error {
	err := s.repositoryPatterns(&l.Worktree.Keep)
	if l.inProject() {
		l.projectKeep = slices.DeleteFunc(slices.Clone(l.Worktree.Keep), needsNoApproval)
	}
	return err
}

// needsNoApproval reports whether a project's pattern leaves a folder out, or
// has a name that tools give to packages and build output. Any other could
// show commands an ignored folder of the user's own data.
func needsNoApproval(pattern string) bool {
	const built = `deps?|dependencies|vendor\w*|third.?party|external|\w*_(modules|components|packages|cache)|packages|pods|venv|tox|nox|` +
		`gradle|yarn|pnpm-store|bundle|build|dist|out|target|bin|obj|libs?|gen|generated|cache|next|nuxt|turbo|stack-work|dart_tool`
	usual, _ := regexp.MatchString(`(?i)^[._]?(`+built+`)$`, path.Base(pattern))
	return usual || strings.HasPrefix(pattern, "!")
}
