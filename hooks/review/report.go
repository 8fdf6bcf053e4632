package review

import (
	"errors"
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/chains/findings"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/dismissal"
	"gitbaton/hooks/review/ranges"
)

// Verdict is how a review ended.
type Verdict string

// The verdicts. Nothing means that the change has no text to read.
const (
	Passed    Verdict = "passed"
	Blocked   Verdict = "blocked"
	Nothing   Verdict = "nothing"
	NoVerdict Verdict = "none"
)

// Report is the review of one range, as --json prints it.
type Report struct {
	Range   ranges.Range `json:"-"`
	Verdict Verdict      `json:"verdict"`
	Name    string       `json:"name"`
	Base    string       `json:"base"`
	Commit  string       `json:"commit"`
	// Cached means that the verdict was remembered, and no model was called.
	Cached   bool      `json:"cached"`
	Run      trail.ID  `json:"run,omitempty"`
	FailOn   string    `json:"failOn"`
	Findings []Finding `json:"findings"`
	// Dropped are the findings that did not hold when they were checked.
	Dropped []findings.Dropped `json:"dropped"`
	// Dismissals are those that arrive with the change.
	Dismissals []dismissal.Dismissal `json:"dismissals"`
	// Partial means that only some paths were read, or with a focus. Such a verdict is never the whole change's.
	Partial     bool          `json:"partial"`
	NotReviewed []diff.Unread `json:"notReviewed"`
	// Summarised are the files of which reviewers were given a summary, and not the diff.
	Summarised []diff.Unread `json:"summarised"`
	// PolicyChanged names the changed files that define the gate itself.
	PolicyChanged []string `json:"policyChanged"`
	// FailedCommand is what the sh step that blocks has said.
	FailedCommand string `json:"failedCommand,omitempty"`
	// Error is why there is no verdict.
	Error *string `json:"error"`

	// change is what was reviewed.
	change diff.Change
}

// addUnchecked lists the code that the verdict's runs left unread, as far as the change still touches it.
func (r *Report) addUnchecked(files []diff.Unread) {
	touched := map[string]bool{}
	for _, name := range r.change.Paths {
		touched[name] = true
	}
	for _, file := range files {
		if touched[file.Path] {
			r.NotReviewed, touched[file.Path] = append(r.NotReviewed, file), false
		}
	}
}

// Advice says how code that nothing confirms can be checked, or else read.
func (r Report) Advice() []string {
	if slices.ContainsFunc(r.NotReviewed, diff.Unread.IsUnchecked) {
		return append(slices.Clip(r.change.Advice), "`git baton review --depth deep` reads what is unchecked")
	}
	return r.change.Advice
}

// newReport returns a report with no verdict yet. A tag of a blob or a tree has no commit.
func (g *Gate) newReport(r ranges.Range) Report {
	report := Report{Range: r, Name: r.Name, FailOn: g.policy.FailOn, Findings: []Finding{}, NotReviewed: []diff.Unread{}, Summarised: []diff.Unread{}, PolicyChanged: []string{}}
	report.Dropped, report.Dismissals, report.Partial = []findings.Dropped{}, []dismissal.Dismissal{}, g.options.partial()
	for _, left := range r.Left {
		report.NotReviewed = append(report.NotReviewed, diff.Unread{Path: left.Path, Why: left.Why})
	}
	if !r.Tip.Hash.IsZero() {
		report.Base, report.Commit = r.Base.Hash.String(), r.Tip.Hash.String()
	}
	return report
}

// Blocking returns the findings that block.
func (r Report) Blocking() []Finding { return onlyBlocking(r.Findings) }

// Outcome is how the review of a whole push ended.
type Outcome struct {
	Reports []Report
	// Blocked means that one of them blocks.
	Blocked bool
	// Failure is why one has no verdict.
	Failure error
	// StoppedAt says at which of several ranges the failure ended the review.
	StoppedAt string
}

// Failure is a reason for having no verdict. Its text holds no key.
type Failure struct {
	Reason string
	// SetUp means that it was known before anything was spent.
	SetUp bool
	// Limit means that the cost cap or a reviewer's budget cut the review short.
	Limit bool
}

func (f Failure) Error() string { return f.Reason }

// Excuses reports whether on_error lets a change through that has no verdict
// for this cause. A limit is no outage, so it never does for that.
func Excuses(policy settings.Hook, cause error) bool {
	failure, _ := errors.AsType[Failure](cause)
	return policy.OnError == "allow" && !failure.Limit
}

// GroupByReason returns a line "(WHY): PATHS" for each reason that files were not read.
func GroupByReason(files []diff.Unread) (lines []string) {
	byReason, reasons := map[string][]string{}, []string{}
	for _, file := range files {
		reasons = append(reasons, file.Why)
		byReason[file.Why] = append(byReason[file.Why], file.Path)
	}
	for _, why := range list.Distinct(reasons) {
		lines = append(lines, gitops.OneLine("("+why+"): "+trail.ShortList(byReason[why])))
	}
	return lines
}
