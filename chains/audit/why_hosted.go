package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Contributor is a run that a host's squash merge took in, as far as the
// commit's message tells of it.
type Contributor struct {
	Run  trail.ID `json:"run"`
	Task string   `json:"task,omitempty"`
	// Steps are the ids of its steps, with the subjects of their commits.
	Steps []string `json:"steps,omitempty"`
}

// quotedCommits splits the message of a squash merge into those of the commits
// that it joins, after its own title. GitHub and GitLab start each with "* ",
// and `git merge --squash` indents each under a line "commit <id>".
func quotedCommits(message string) []gitops.Commit {
	parts, blank, indent := []*strings.Builder{{}}, false, ""
	for line := range strings.Lines(message) {
		line = strings.TrimRight(line, " \r\n")
		if subject, ok := strings.CutPrefix(line, "* "); ok && blank {
			parts, line, indent = append(parts, &strings.Builder{}), subject, ""
		} else if id, ok := strings.CutPrefix(line, "commit "); ok && !gitops.ParseHash(id).IsZero() {
			parts, indent = append(parts, &strings.Builder{}), "    "
		}
		blank = line == ""
		text, quoted := strings.CutPrefix(line, indent)
		if part := parts[len(parts)-1]; quoted || blank && part.Len() > 0 {
			part.WriteString(text + "\n")
		}
	}
	commits := make([]gitops.Commit, len(parts))
	for i, part := range parts {
		commits[i].Message = part.String()
	}
	return commits
}

// contributorsOf returns the runs in a host's squash merge, newest first. It
// returns none for any other commit, and so for those that git-baton writes.
func contributorsOf(commit gitops.Commit) (runs []Contributor) {
	parts := quotedCommits(commit.Message)
	named := strings.Count(commit.Message, trail.RunTrailer+": ")
	if _, squash := trail.ReadSquash(commit); named == 1 && (squash && len(parts) <= 2 || len(parts) == 1 && trail.RunOf(commit) != "") {
		return nil
	}
	for _, part := range parts {
		for line := range strings.Lines(part.Message) {
			name, ok := strings.CutPrefix(strings.TrimSpace(line), trail.RunTrailer+": ")
			if !ok { // a squashed line names its earlier runs only so
				name, ok = strings.CutPrefix(strings.TrimSpace(line), trail.LandedTrailer+": ")
			}
			if !ok || !trail.ID(name).Valid() {
				continue
			}
			at := slices.IndexFunc(runs, func(c Contributor) bool { return c.Run == trail.ID(name) })
			if at < 0 {
				at, runs = len(runs), append(runs, Contributor{Run: trail.ID(name)})
			}
			runs[at].note(part)
		}
	}
	slices.SortFunc(runs, func(a, b Contributor) int { return b.Run.Compare(a.Run) })
	return runs
}

// note takes in the message of one of the run's commits.
func (c *Contributor) note(commit gitops.Commit) {
	if squash, ok := trail.ReadSquash(commit); ok {
		c.Task, c.Steps = squash.Task, nil
		for _, step := range squash.Steps {
			c.Steps = append(c.Steps, string(step.ID)+": "+trail.Title(step.Task))
		}
	} else if _, rest, isStep := strings.Cut(commit.Message, "\n"+trail.StepTrailer+": "); isStep {
		id, _, _ := strings.Cut(rest, "\n")
		if strings.Contains(rest, "\n"+trail.AgentTrailer+": ") {
			c.Steps = append(c.Steps, id+": "+strings.TrimPrefix(commit.Subject(), id+": "))
		}
	} else if strings.HasPrefix(commit.Message, "Start ") && !strings.Contains(commit.Message, trail.LandedTrailer) {
		_, c.Task, _ = strings.Cut(commit.Subject(), ": ")
	}
}

// whyHosted explains a line that a host's squash merge added. Its message does
// not say who wrote which line, and people's commits may be among the runs', so
// the line is followed into the runs' own commits. It stays with the squash if
// none of them has it.
func whyHosted(ctx context.Context, runs *trail.Trail, reason Reason, squash gitops.Commit, blamed gitops.Blamed, contributors []Contributor) (Reason, error) {
	reason.Run, reason.Step = "", ""
	var tips []gitops.Hash
	var missing []Contributor
	for _, run := range contributors {
		head, err := runs.FindHead(ctx, string(run.Run))
		if errors.Is(err, trail.ErrNoRun) || err == nil && head.Tip == squash.Hash {
			missing = append(missing, run)
		} else if err != nil {
			return reason, fmt.Errorf("find run %s: %w", run.Run, err)
		} else {
			tips = append(tips, head.Tip)
		}
	}
	if len(tips) > 0 {
		origin, blamed, err := blameThrough(ctx, runs.Repo, squash, tips, blamed)
		if err != nil {
			return reason, err
		}
		source := sourceOf(origin)
		if slices.ContainsFunc(contributors, func(c Contributor) bool { return c.Run == source.Run }) && contributorsOf(origin) == nil {
			reason.Run, reason.Step = source.Run, source.Step
			return whyCommit(ctx, runs, reason, origin, blamed)
		}
	}
	reason.MaybeBy = missing
	return reason, nil
}
