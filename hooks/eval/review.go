package eval

import (
	"context"
	"errors"
	"slices"
	"time"

	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/findings"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// records holds the reviews that were paid for, by their trial's key. No hook reads it.
const records store.Table[record] = "eval-reviews"

// record is what came of a review. It holds no score, so a case's lines can be
// edited without paying again.
type record struct {
	// Verdict is empty if the review was not begun, or was cut short by the user.
	Verdict  review.Verdict
	Error    string `json:",omitempty"`
	Findings []Finding
	// Spent and Seconds cover all tries.
	Spent   spend.Amount
	Seconds float64
	// Final means that another try would not go on, but start anew.
	Final bool
}

// Finding is a finding at its lines in the case's commit.
type Finding struct {
	findings.Finding
	Blocking bool `json:"blocking"`
}

func (v *Evaluation) options(setup Setup) review.Options {
	return review.Options{Run: trail.Options{Model: setup.Model, Thinking: v.request.Thinking}, Depth: setup.Depth, Timeout: v.request.Timeout}
}

// review has the gate review a trial on its stage, and stores what came of that.
func (v *Evaluation) review(ctx context.Context, t *trial) error {
	repo := v.user.Repo
	lock, err := store.Lock(ctx, repo, "eval "+t.key, func() {})
	if err != nil {
		return err
	}
	defer lock.Close()
	if stored, _ := records.Get(repo, t.key); stored.Final && !v.request.NoCache {
		t.record = stored // another process, or a set-up that is the same, was quicker
		return nil
	}
	t.record = record{Seconds: t.record.Seconds}
	s, err := v.openStage(ctx, t)
	if err != nil {
		return err
	}
	err = v.reviewOn(ctx, s, t)
	s.repo.Close()
	if err != nil {
		return err
	}
	stored := t.record
	if !stored.Final {
		stored = record{Seconds: stored.Seconds}
	}
	if err := records.Put(repo, t.key, stored); err != nil {
		return err
	}
	if t.record.Final || t.record.Spent.Total() == 0 && t.record.Verdict != "" {
		return v.removeStage(ctx, s.dir)
	}
	return nil
}

// reviewOn fills in the trial's record.
func (v *Evaluation) reviewOn(ctx context.Context, s *stage, t *trial) error {
	change, err := changeOf(ctx, s.repo, t.Case)
	if err != nil {
		return err
	}
	host := v.host.Review(s.engine)
	drive := host.Drive
	host.Warn = v.warn
	host.Drive = func(ctx context.Context, x *engine.Execution, limit *spend.Limit, timeout time.Duration) (audit.Summary, error) {
		limit.Add(engine.Spent(x.Trail)) // the hook's cap is for the review, in however many tries
		limit.Within(v.limit)
		return drive(ctx, x, limit, timeout)
	}
	options := v.options(t.setup)
	if !t.rules.IsZero() {
		options.Rules = policy.Tree{Repo: v.user.Repo, Hash: t.rules}
	}
	gate := review.NewGate(s.engine, hook, options, host)
	defer gate.Close(ctx)
	started := time.Now()
	outcome := gate.Review(ctx, ranges.Push{}, []ranges.Range{change})
	report, r := outcome.Reports[0], &t.record
	r.Seconds += time.Since(started).Seconds()

	// What is paid for is recorded even after an interrupt.
	lasting := context.WithoutCancel(ctx)
	over := false
	if report.Run != "" {
		run, err := s.engine.Runs.Reload(lasting, report.Run)
		if err != nil {
			return err
		}
		r.Spent = engine.Spent(run)
		// To ask until an answer can be used would hide how often none is.
		over = run.Complete() || slices.ContainsFunc(run.Unfinished(), step.AnsweredBadly)
	}
	if report.Verdict == review.NoVerdict && !over && v.stopped(ctx) {
		return nil
	}
	failure, _ := errors.AsType[review.Failure](outcome.Failure)
	r.Verdict, r.Error = report.Verdict, failure.Reason
	r.Final = report.Verdict != review.NoVerdict || over || failure.Limit && r.Spent.Total() > 0
	r.Findings, err = placed(lasting, s.repo, change, report.Findings)
	return err
}

// placed returns the findings that stand. One about removed code moves to where that code was.
func placed(ctx context.Context, repo *gitops.Repo, change ranges.Range, all []review.Finding) (list []Finding, err error) {
	var edits []gitops.FileEdit
	if slices.ContainsFunc(all, func(f review.Finding) bool { return f.Removed }) {
		err = repo.EachEdit(ctx, []gitops.Hash{change.Tip.Hash}, nil, func(_ gitops.Hash, files []gitops.FileEdit) { edits = files })
	}
	for _, f := range all {
		if f.Dismissed != "" {
			continue
		}
		if f.Removed {
			f.Path, f.Line = gapOf(edits, f.Path, f.Line)
			f.EndLine = 0
		}
		list = append(list, Finding{f.Finding, f.Blocking})
	}
	return list, err
}

// gapOf returns the place after a commit of a line that it removes, with the line 0 if it does not.
func gapOf(edits []gitops.FileEdit, path string, line int) (string, int) {
	for _, file := range edits {
		for _, hunk := range file.Hunks {
			if offset := line - hunk.Old; (file.OldPath == path || file.Path == path) && offset >= 0 && offset < len(hunk.Removed) {
				return file.Path, hunk.New + min(offset, max(len(hunk.Added)-1, 0))
			}
		}
	}
	return path, 0
}
