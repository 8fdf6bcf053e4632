package review

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/store"
)

// Finding is a fault that a review reports, tied to the code and marked as the policy says.
type Finding struct {
	// ID stays the same while the path, the title and the code around it do.
	ID string `json:"id"`
	findings.Finding
	// Code is the text of that line.
	Code string `json:"code,omitempty"`
	// Rule is the scanner's rule, if the finding is a secret.
	Rule string `json:"rule,omitempty"`
	// Commit is the commit or tag that adds the secret.
	Commit string `json:"commit,omitempty"`
	// Blocking means that it is at or above fail_on, and not dismissed.
	Blocking bool `json:"blocking"`
	// Dismissed is the user's reason for letting it through.
	Dismissed string `json:"dismissed,omitempty"`
	// DismissedBy is who gave that reason.
	DismissedBy string `json:"dismissedBy,omitempty"`
	// DismissalFile holds the dismissal. If Dismissed is empty all the same, it is the
	// dismissal of a critical finding, which the change may not bring for itself.
	DismissalFile string `json:"dismissalFile,omitempty"`
}

// String says on one line where and what it is.
func (f Finding) String() string { return fmt.Sprintf("%s: %s: %s", f.Place(), f.Severity, f.Title) }

// codeAt returns a file's lines without their indentation, or none if the tree
// has no such file.
func (g *Gate) codeAt(tree gitops.Hash, name string) ([]string, error) {
	text, err := g.repo.ReadFile(tree, name)
	if errors.Is(err, gitops.ErrNotFound) {
		return nil, nil
	}
	lines := strings.Split(g.engine.Models.Mask(string(text)), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines, err
}

// longestExcerpt is where Finding.Code is cut.
const longestExcerpt = 200

// excerpt returns a line in the form of Finding.Code.
func excerpt(line string) string {
	return strings.ToValidUTF8(line[:min(len(line), longestExcerpt)], "")
}

// anchor ties a model's finding to the code.
func (g *Gate) anchor(said findings.Finding, tree gitops.Hash) (Finding, error) {
	// A dismissal covers a finding of the same id without more ado, so the id must change
	// with the lines around the finding, or else its file, or else the tree.
	const around = 3
	f, subject := Finding{Finding: said}, []string{tree.String()}
	f.Path, f.Line = strings.TrimPrefix(path.Clean("/"+said.Path), "/"), max(said.Line, 0)
	f.Title, f.Detail = cmp.Or(gitops.OneLine(said.Title), trail.Title(said.Detail), "untitled"), strings.TrimSpace(said.Detail)
	// A path is easily copied from the diff with its "b/".
	names := []string{f.Path, strings.TrimPrefix(f.Path, "b/")}
	if f.Removed {
		first, _, _ := strings.Cut(g.engine.Models.Mask(f.Quote), "\n")
		names, subject, f.Code = nil, []string{"removed", f.Quote}, excerpt(strings.TrimSpace(first))
	}
	for _, name := range names {
		lines, err := g.codeAt(tree, name)
		if err != nil {
			return f, err
		}
		if lines != nil {
			f.Path, subject = name, lines
			if f.Line > 0 && f.Line <= len(lines) {
				f.Code, subject = excerpt(lines[f.Line-1]), lines[max(f.Line-1-around, 0):min(f.Line+around, len(lines))]
			}
			break
		}
	}
	f.Path = cmp.Or(f.Path, ".")
	if f.Distinct {
		subject = append(slices.Clip(subject), "distinct")
	}
	f.ID = store.Digest(f.Path, f.Code, store.Digest(subject...), strings.ToLower(f.Title))[:8]
	return f, nil
}

// relocate moves findings to where their code now is. Those whose code is gone
// are returned apart, as they were.
func (g *Gate) relocate(list []Finding, tree gitops.Hash) (there, gone []Finding, err error) {
	for _, f := range list {
		if f.Removed {
			there = append(there, f)
			continue
		}
		lines, err := g.codeAt(tree, f.Path)
		if err != nil {
			return nil, nil, err
		}
		nearest, distance := 0, func(n int) int { return max(n-f.Line, f.Line-n) }
		for i, line := range lines {
			if f.Code != "" && excerpt(line) == f.Code && (nearest == 0 || distance(i+1) < distance(nearest)) {
				nearest = i + 1
			}
		}
		if f.EndLine > 0 && nearest > 0 {
			f.EndLine += nearest - f.Line
		}
		f.Line = cmp.Or(nearest, f.Line)
		if nearest == 0 && f.Code != "" {
			gone = append(gone, f)
		} else {
			there = append(there, f)
		}
	}
	return there, gone, nil
}

// applyPolicy returns findings worst first, each once, with those marked that are dismissed and that block.
func (g *Gate) applyPolicy(list []Finding) []Finding {
	rank := findings.SeverityRank
	sorted := slices.SortedStableFunc(slices.Values(list), func(a, b Finding) int {
		return cmp.Or(rank(b.Severity)-rank(a.Severity), cmp.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	marked, seen := []Finding{}, map[string]bool{}
	for _, f := range sorted {
		if seen[f.ID+f.Place()] {
			continue
		}
		seen[f.ID+f.Place()] = true
		f.mark(g.dismissed, g.policy.FailOn)
		marked = append(marked, f)
	}
	return marked
}

// blocking returns those of the findings that block under the gate's policy.
func (g *Gate) blocking(list []Finding) []Finding { return onlyBlocking(g.applyPolicy(list)) }

func onlyBlocking(list []Finding) []Finding {
	return slices.DeleteFunc(slices.Clone(list), func(f Finding) bool { return !f.Blocking })
}
