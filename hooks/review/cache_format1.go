package review

import (
	"context"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
)

// earlierVerdict returns what an earlier release found in this very range, so that an
// upgrade neither lifts a block nor costs a review. Its keys cannot be made again, since
// they hash the prompts of that release. It serves only if nothing is asked that it may not have done.
func (g *Gate) earlierVerdict(ctx context.Context, r ranges.Range, whole diff.Change) (verdict result, found bool, err error) {
	p := g.policy
	if g.options.NoCache || !g.chain.builtin || g.options.Focus != "" || p.Prove || p.Depth == "deep" || len(p.Checks)+len(p.Risky)+len(p.Generate) > 0 {
		return verdict, false, nil
	}
	// The note only says where to look: what counts is in the table, which no fetch can write.
	ids, err := findings.NotedRuns(g.repo, r.Tip.Hash)
	if err != nil || len(ids) == 0 {
		return verdict, false, err
	}
	for _, stored := range verdicts.All(g.repo) {
		if stored.Format >= resultFormat || !slices.Contains(ids, stored.Run) || !g.chain.uses(stored.Models) {
			continue
		}
		run, err := g.engine.Runs.Reload(ctx, stored.Run)
		if err != nil || run.Chain.Name != p.Chain || run.Base != r.Tip.Hash.String() || gitops.ParseHash(run.Since) != r.Base.Hash {
			continue // it has been removed, or was about something else
		}
		read, err := g.repo.ReadFile(run.Start.Tree, run.ID.InputFile("diff"))
		if err != nil || string(read) != g.engine.Models.Mask(whole.Unified()) {
			continue // other files were ignored then
		}
		told, err := g.wasTold(stored, run, r, whole)
		if err != nil {
			return verdict, false, err
		}
		if told {
			stored.Findings = slices.Concat(verdict.Findings, stored.Findings)
			verdict, found = stored, true
		}
	}
	return verdict, found, ctx.Err()
}

// wasTold reports whether the reviewers of an earlier release's run were told all that they would be now.
func (g *Gate) wasTold(stored result, run *trail.Run, r ranges.Range, whole diff.Change) (bool, error) {
	if stored.Format == 0 {
		return g.knewRules(whole)
	}
	// The task has the rules, and lists what was summarised. The second release left out code that nothing confirmed.
	return !whole.Withholds() && run.Task == g.engine.Models.Mask(g.task(r, whole)), nil
}

// knewRules reports whether the first release gave reviewers all the rules for a
// change. It read one file in the root, which must still be as the change's base has it.
func (g *Gate) knewRules(c diff.Change) (bool, error) {
	rules, _ := g.rules(c)
	if len(rules) != 1 || rules[0].Path != "AGENTS.md" && rules[0].Path != "CLAUDE.md" {
		return len(rules) == 0, nil
	}
	text, err := policy.Tree{Repo: g.repo, Hash: c.Base}.Text(rules[0].Path)
	return strings.TrimSpace(text) == rules[0].Text, err
}

// uses reports whether the chain may use all of the named models.
func (c *reviewChain) uses(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(c.models, func(model models.Model) bool { return model.String() == name })
	})
}
