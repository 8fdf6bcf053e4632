package review

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
)

// The most bytes of each thing that reviewers are told besides the diff.
const (
	mostMessages = 8 << 10
	mostListing  = 8 << 10
	mostRules    = 32 << 10
)

// brief is what prompts/task.md tells reviewers about a change.
type brief struct {
	Name, Messages, Files, Policy, Focus string
	Rules                                []policy.Rule
	Dismissed                            []Finding
	// Withholds means that some diffs are summarised.
	Withholds bool
}

// task returns all that reviewers are told of a change besides its diff.
func (g *Gate) task(r ranges.Range, c diff.Change) string {
	rules, problems := g.rules(c)
	for _, problem := range problems {
		g.host.Warn(problem.Error())
	}
	share := g.chain.taskLimit / 16
	return prompt("task.md", brief{
		Name: r.Name, Messages: r.Messages(min(mostMessages, share)), Files: c.Listing(min(mostListing, share)),
		Policy: gitops.OneLine(trail.ShortList(c.Policy)), Focus: strings.TrimSpace(g.options.Focus),
		Rules: g.fit(rules, min(mostRules, 3*share)), Withholds: c.Withholds(), Dismissed: g.dismissedIn(r, c),
	})
}

// changeRules are the rules for one change, and the problems in reading them.
type changeRules struct {
	change   string
	rules    []policy.Rule
	problems []error
}

// rules is readRules, which a review asks several times about the same change.
func (g *Gate) rules(c diff.Change) ([]policy.Rule, []error) {
	if change := c.Base.String() + c.PathsKey + c.ContentKey; g.lastRules.change != change {
		rules, problems := g.readRules(c)
		g.lastRules = changeRules{change, rules, problems}
	}
	return slices.Clone(g.lastRules.rules), g.lastRules.problems
}

// readRules returns the policy's rules for the files of a change, and last the user's own.
// Those that all of the chain's agents have in their system prompts are left out.
func (g *Gate) readRules(c diff.Change) ([]policy.Rule, []error) {
	touched := map[string]bool{}
	for _, name := range c.Paths {
		touched[name] = true
	}
	var from policy.Source = policy.Tree{Repo: g.repo, Hash: g.options.PolicyTree}
	if g.options.Rules != nil {
		from = g.options.Rules
	} else if g.options.PolicyTree.IsZero() {
		from = policy.Checkout{Root: g.engine.Settings.InProject(), Before: policy.Tree{Repo: g.repo, Hash: c.Base}, Touched: touched}
	}
	var files []string
	for _, file := range c.Files {
		files = append(files, file.OldName, file.NewName)
	}
	rules, problems := policy.Rules(from, slices.DeleteFunc(list.Distinct(files), func(name string) bool { return name == "" }))
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		text, err := g.engine.Settings.InPi(name).ReadOptional()
		if err != nil {
			problems = append(problems, err)
		}
		if text = strings.TrimSpace(text); text != "" && g.chain.hasReviewer {
			rules = append(rules, policy.Rule{Path: "the user's own " + name, Text: text})
			break
		}
	}
	return slices.DeleteFunc(rules, func(rule policy.Rule) bool {
		// A reviewer that opened this one would read the change's version of it.
		return rule.Text == "" && touched[rule.Path] || rule.Text != "" && g.chain.knows(rule.Text)
	}), problems
}

// fit cuts rules to about limit bytes together. Each gets an equal share of what
// the shorter ones leave, so that one long file cannot crowd out the rest.
func (g *Gate) fit(rules []policy.Rule, limit int) []policy.Rule {
	const overhead = 60 // of naming a rule
	if most := limit / (4 * overhead); len(rules) > most {
		g.host.Warn(fmt.Sprintf("%d files of rules apply, and reviewers are given the first %d", len(rules), most))
		rules = rules[:most]
	}
	bySize := make([]*policy.Rule, len(rules))
	for i := range rules {
		bySize[i] = &rules[i]
	}
	slices.SortStableFunc(bySize, func(a, b *policy.Rule) int { return len(a.Text) - len(b.Text) })
	for i, rule := range bySize {
		share := max(limit/(len(rules)-i)-overhead, overhead)
		rule.Description = strings.ToValidUTF8(rule.Description[:min(len(rule.Description), share)], "")
		if len(rule.Text) > share {
			g.host.Warn(fmt.Sprintf("reviewers are given only the first %d of the %d bytes of %s; shorten the rules, or scope them to paths", share, len(rule.Text), rule.Path))
			rule.Text = strings.ToValidUTF8(rule.Text[:share], "") + "\n[The rest is cut.]"
		}
		limit -= len(rule.Text) + len(rule.Description) + overhead
	}
	return rules
}
