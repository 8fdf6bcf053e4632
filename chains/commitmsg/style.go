package commitmsg

import (
	"embed"
	"path"
	"slices"
	"strings"
	"unicode"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompt = agents.Texts(promptFiles)

// Style is how a project words its commits.
type Style struct {
	// Subjects are those of people's recent commits, newest first.
	Subjects []string
}

// StyleOf reads the history that a run started from. Merges, the commits of runs
// and those of bots say nothing of the project's style, and are passed over.
func StyleOf(run *trail.Run) (style Style) {
	const mostSubjects, mostCommits = 20, 200
	queue := []gitops.Hash{gitops.ParseHash(run.Base)}
	for i := 0; i < min(len(queue), mostCommits) && len(style.Subjects) < mostSubjects; i++ {
		commit, err := run.Repo.ReadCommit(queue[i])
		if err != nil {
			continue // a shallow clone ends here
		}
		for _, parent := range commit.Parents {
			if !slices.Contains(queue, parent) {
				queue = append(queue, parent)
			}
		}
		ours := strings.Contains(commit.Message, "\nBaton-")
		if len(commit.Parents) < 2 && !ours && !strings.HasSuffix(commit.Author.Name, "[bot]") && commit.Subject() != "" {
			style.Subjects = append(style.Subjects, trail.Brief(commit.Subject(), width))
		}
	}
	return style
}

// pullNumber is what a host adds to a subject, and a model would make up.
var pullNumber = source.Pattern(` \([#!]\d+\)$`)

// Advice asks an agent for its commit message. earlier are the messages of the
// steps that it builds on.
func (s Style) Advice(earlier []Message) string {
	const mostRecent, mostEarlier = 4, 12
	var advice struct{ Recent, Earlier []string }
	for _, subject := range s.Subjects[:min(len(s.Subjects), mostRecent)] {
		advice.Recent = append(advice.Recent, pullNumber().ReplaceAllString(subject, ""))
	}
	for _, m := range earlier[:min(len(earlier), mostEarlier)] {
		advice.Earlier = append(advice.Earlier, m.Subject)
	}
	return prompt("advice.md", advice)
}

// conventional matches the start of a subject of Conventional Commits: its type, scope and "!".
var conventional = source.Pattern(`^(feat|fix|perf|refactor|revert|docs|test|build|ci|style|chore)(\([^()]*\))?(!?): `)

// anyPrefix matches those and the prefixes that a project adds to them.
var anyPrefix = source.Pattern(`^[a-z]+(\([^()]*\))?!?: `)

// most reports whether more than half of the subjects pass a test.
func (s Style) most(test func(string) bool) bool {
	return 2*len(slices.DeleteFunc(slices.Clone(s.Subjects), test)) < len(s.Subjects)
}

// conform gives a subject the type that Conventional Commits ask for, if the
// project uses them and it has none. paths are the files changed, where known.
func (s Style) conform(subject string, paths []string) string {
	if anyPrefix().MatchString(subject) || !s.most(conventional().MatchString) {
		return subject
	}
	kind := typeOf(subject, paths)
	if verb, object, _ := strings.Cut(subject, " "); strings.EqualFold(strings.TrimSuffix(verb, ":"), kind) && strings.HasSuffix(verb, ":") {
		subject = object
	}
	capitals := s.most(func(known string) bool {
		return strings.IndexFunc(conventional().ReplaceAllString(known, ""), unicode.IsUpper) == 0
	})
	if !capitals {
		subject = uncapitalized(subject)
	}
	return shorten(kind + ": " + subject)
}

// uncapitalized lowers the first letter, unless the first word is a name such as URL or NewReader.
func uncapitalized(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if strings.LastIndexFunc(word, unicode.IsUpper) != 0 {
		return text
	}
	return strings.ToLower(word) + text[len(word):]
}

// typeOf guesses a change's type. Where in doubt it is a chore, which releases nothing.
func typeOf(subject string, paths []string) string {
	all := func(test func(string) bool) bool {
		return len(paths) > 0 && len(slices.DeleteFunc(slices.Clone(paths), test)) == 0
	}
	verb, _, _ := strings.Cut(strings.ToLower(subject), " ")
	switch {
	case all(func(name string) bool { return slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name)) }):
		return "docs"
	case all(testFile().MatchString):
		return "test"
	}
	switch strings.TrimSuffix(verb, ":") {
	case "fix", "correct", "repair", "prevent", "handle":
		return "fix"
	case "feat", "add", "implement", "introduce", "support", "allow", "create":
		return "feat"
	case "refactor", "rename", "move", "extract", "simplify", "split":
		return "refactor"
	}
	return "chore"
}

var testFile = source.Pattern(`(^|[/_.])(tests?|spec|testdata)[/_.]`)
