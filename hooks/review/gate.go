// Package review is the gate that the hooks and `git baton review` call. It scans
// commits for secrets, has a chain review them, remembers the verdict, and decides what blocks.
package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/prune"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/diff/published"
	"gitbaton/hooks/review/dismissal"
	"gitbaton/hooks/review/policy"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// Options are what a user can change about a review.
type Options struct {
	// Run holds the options of the gate's runs. Its cost cap is for all of them together.
	Run trail.Options
	// Timeout, if set, replaces the policy's deadline.
	Timeout time.Duration
	// NoCache ignores the remembered verdicts.
	NoCache bool
	// Prove, if set, and Depth replace the policy's.
	Prove *bool
	Depth string
	// Focus is what the user wants the reviewers to look at.
	Focus string
	// PolicyTree is the tree that the policy is taken from. It is zero for the checkout.
	PolicyTree gitops.Hash
	// Before keeps the changes from being judged by settings that they loosen.
	Before policy.Before
	// Rules, if set, is where the rules are read from, in place of the policy.
	Rules policy.Source
	// Paths are those to which the ranges were narrowed.
	Paths []string
	// ScanOnly are ranges that no reviewer reads. They are scanned for secrets all the same.
	ScanOnly []ranges.Range
}

func (o Options) partial() bool { return o.Focus != "" || len(o.Paths) > 0 }

// Host is what the gate needs of the program that calls it.
type Host struct {
	// Begin has a plan approved and begins its run. Drive carries a run on, and releases it.
	Begin func(context.Context, *plan.Plan) (*engine.Execution, error)
	Drive func(ctx context.Context, x *engine.Execution, limit *spend.Limit, timeout time.Duration) (audit.Summary, error)
	// OnReport, if set, is given each report as soon as it is ready.
	OnReport func(Report)
	// Warn tells of something that stops nothing.
	Warn func(string)
}

// Gate reviews ranges under one hook's policy, with one deadline and one cost cap for them all.
type Gate struct {
	engine         *engine.Engine
	repo           *gitops.Repo
	policy         settings.Hook
	options        Options
	host           Host
	changes        diff.Reader
	limit          *spend.Limit
	deadline       time.Time
	dismissalStore *dismissal.Store
	// dismissed holds the dismissals for the range that is being judged.
	dismissed *dismissal.Set
	// chain is nil until load has read it.
	chain *reviewChain
	// lastRules are those of the change that was asked about last.
	lastRules changeRules
	// ran means that it has started a run, and so may have old ones to remove.
	ran bool
	// ahead is the work that has begun before its result is asked for.
	ahead sync.WaitGroup
}

// NewGate returns the gate of a hook. The caller closes it.
func NewGate(e *engine.Engine, hook string, options Options, host Host) *Gate {
	rules := hookSettings(e, hook, options.Before, host)
	if options.Timeout > 0 {
		rules.Deadline = options.Timeout
	}
	if options.Prove != nil {
		rules.Prove = *options.Prove
	}
	rules.Depth = cmp.Or(options.Depth, rules.Depth)
	options.Run.Model = cmp.Or(options.Run.Model, rules.Model)
	options.Run = options.Run.ForReview()
	options.Run.Scope, options.Run.Land = nil, false // a review changes no file
	return &Gate{
		engine: e, repo: e.Repo, policy: rules, options: options, host: host,
		changes: diff.Reader{
			Repo: e.Repo, Ignore: append(slices.Clip(rules.Ignore), dismissal.Pattern),
			Caches:   sync.OnceValue(func() published.Caches { return published.FindCaches(os.Environ(), e.Repo.Dir) }),
			Generate: rules.Generate, Risky: rules.Risky,
			// With a policy from elsewhere the change is not trusted, and the verdict is the one that counts.
			Thorough: rules.Depth == "deep" || !options.PolicyTree.IsZero(),
		},
		dismissalStore: &dismissal.Store{Repo: e.Repo, Policy: options.PolicyTree, Mask: e.Models.Mask, Warn: host.Warn},
		limit:          costLimit(e.Settings, hook, options.Run.MaxCost),
	}
}

// Close waits for what was begun ahead. Once a day it removes the verdicts and the reviews' runs that have grown old.
func (g *Gate) Close(ctx context.Context) {
	g.ahead.Wait()
	if !g.ran || !store.UpkeepIsDue(g.repo) {
		return
	}
	expire(g.repo)
	if _, err := prune.Runs(ctx, g.engine.Runs, prune.Request{}); err != nil && ctx.Err() == nil {
		g.host.Warn("old reviews were not removed: " + err.Error())
	}
}

// Check fails unless a hook's chain, agents and models are ready for a review.
func Check(e *engine.Engine, hook string) error { return NewGate(e, hook, Options{}, Host{}).load() }

func (g *Gate) load() (err error) {
	if g.chain != nil {
		return nil
	}
	g.chain, err = loadChain(g.engine, g.policy, g.options.Run)
	if err == nil && g.options.partial() {
		// Under another key, its verdict can never be taken for that of a whole change.
		g.chain.identity = store.Digest(g.chain.identity, g.options.Focus, store.Digest(g.options.Paths...))
	}
	return err
}

// Review scans the ranges, and whatever else the push sends, for secrets. Unless one
// blocks, it reviews each range, until one is left without a verdict that it must have.
func (g *Gate) Review(ctx context.Context, push ranges.Push, all []ranges.Range) (outcome Outcome) {
	add := func(report Report, err error) {
		if err != nil {
			failure, _ := errors.AsType[Failure](err)
			failure.Reason = g.engine.Models.Mask(err.Error())
			report.Verdict, report.Error = NoVerdict, &failure.Reason
			if outcome.Failure == nil || !Excuses(g.policy, failure) {
				outcome.Failure = failure
			}
		}
		outcome.Reports = append(outcome.Reports, report)
		outcome.Blocked = outcome.Blocked || report.Verdict == Blocked
		if g.host.OnReport != nil {
			g.host.OnReport(report)
		}
	}
	// The first change is read while the chain is loaded and the commits are scanned.
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var next contents
	if len(all) > 0 {
		next = g.contentsOf(reading, all[0])
		g.readAhead(reading, all[0], next)
	}
	scans, err := g.scan(ctx, push, all)
	if err != nil {
		var first ranges.Range
		if len(all) > 0 {
			first = all[0]
		}
		add(g.newReport(first), err)
		return outcome
	}
	for _, report := range scans {
		if report.Verdict == Blocked {
			add(report, nil)
		}
	}
	if outcome.Blocked {
		return outcome
	}
	g.deadline = time.Now().Add(g.policy.Deadline)
	for i, r := range all {
		if i > 0 {
			next = g.contentsOf(ctx, r)
		}
		report := g.newReport(r)
		g.dismissed = g.dismissalStore.For(r.Base.Tree, r.Tip.Tree)
		report.Dismissals = append(report.Dismissals, g.dismissed.Arriving()...)
		err := g.review(ctx, &report, next)
		report.Findings = append(report.Findings, scans[i].Findings...) // the dismissed secrets
		add(report, err)
		if !r.Staged {
			g.dismissalStore.Committed(r.Tip.Tree)
		}
		if err != nil && (ctx.Err() != nil || !Excuses(g.policy, err)) {
			if len(all) > 1 {
				outcome.StoppedAt = fmt.Sprintf("%s, ref %d of %d", r.Name, i+1, len(all))
			}
			break
		}
	}
	return outcome
}

// Plan returns the run that would review all of a range, or nil if the range
// has no text to read. It writes and spends nothing.
func (g *Gate) Plan(ctx context.Context, r ranges.Range) (*plan.Plan, error) {
	whole, err := g.changes.Read(ctx, r.Base, r.Tip)
	if err != nil || len(whole.Files) == 0 {
		return nil, err
	}
	if err := g.load(); err != nil {
		return nil, err
	}
	return g.plan(ctx, r, whole, nil)
}

// review fills in the report on a range.
func (g *Gate) review(ctx context.Context, report *Report, of contents) (err error) {
	r := report.Range
	whole, found, cached := g.settledVerdict(r, of)
	if !cached {
		if whole, err = of.change(); err != nil {
			return err
		}
	}
	report.change = whole
	report.NotReviewed = append(report.NotReviewed, whole.Unread...)
	report.NotReviewed = slices.DeleteFunc(report.NotReviewed, func(file diff.Unread) bool { return g.dismissed.Holds(file.Path) })
	report.Summarised = append(report.Summarised, whole.Summarised...)
	report.PolicyChanged = append(report.PolicyChanged, whole.Policy...)
	if len(whole.Files) == 0 {
		report.Verdict = Nothing
		if len(whole.Unread) > 0 { // or `review --coverage` would ask for a review that cannot be had
			g.warnUnrecorded(g.note(ctx, *report, of, nil))
		}
		return nil
	}
	if err := g.load(); err != nil {
		return Failure{Reason: err.Error(), SetUp: true}
	}
	if !cached {
		found, cached = g.cached(whole)
	}
	if !cached {
		found, cached, err = g.complete(ctx, r, whole)
	}
	report.Run, report.Cached = found.Run, cached
	report.Dropped = append(report.Dropped, found.Dropped...)
	report.addUnchecked(found.Unchecked)
	if failed, ok := errors.AsType[commandFailure](err); ok {
		report.FailedCommand = string(failed)
	} else if err != nil && Excuses(g.policy, err) && len(g.blocking(found.Findings)) > 0 {
		// What one step found still blocks when on_error would excuse another's failure.
		g.host.Warn("the review did not finish: " + g.engine.Models.Mask(err.Error()))
	} else if err != nil {
		return err
	}
	there, gone, err := g.relocate(found.Findings, r.Tip.Tree)
	if err != nil {
		return err
	}
	report.Verdict, report.Findings = Passed, g.applyPolicy(slices.Concat(there, gone))
	if len(report.Blocking()) > 0 || report.FailedCommand != "" {
		report.Verdict = Blocked
	}
	g.warnUnrecorded(g.record(ctx, *report, of, found))
	return nil
}

func (g *Gate) warnUnrecorded(err error) {
	if err != nil {
		g.host.Warn("the verdict was not put on the record: " + err.Error())
	}
}

// complete puts a result together from what is remembered of the range's parts,
// and has the chain review the rest.
func (g *Gate) complete(ctx context.Context, r ranges.Range, whole diff.Change) (found result, cached bool, err error) {
	// Another review of the same branch is waited for, since its verdict may serve.
	waiting, cancel := context.WithDeadline(ctx, g.deadline)
	defer cancel()
	lock, err := store.Lock(waiting, g.repo, r.Name, func() { g.host.Warn("waiting for a review of " + r.Name + " that is under way") })
	if errors.Is(err, context.DeadlineExceeded) {
		return found, false, g.deadlineError()
	} else if err != nil {
		return found, false, fmt.Errorf("lock the review of %s: %w", r.Name, err)
	}
	defer lock.Close()

	known, err := g.lookUp(ctx, r, whole)
	if err != nil || known.complete {
		return known.result, err == nil, err
	}
	if time.Until(g.deadline) <= 0 {
		return found, false, g.deadlineError()
	}
	if found, passed, err := g.passedAsBranch(ctx, r); err != nil || passed {
		return found, passed, err
	}
	g.prepareForAnswers()
	found, err = g.run(ctx, known)
	if err == nil {
		found, err = g.remember(r, whole, known.result, found)
	}
	if err == nil {
		// This remembers the branch as a whole, for when it is squashed or rebased.
		_, _, err = g.passedAsBranch(ctx, r)
	}
	return found, false, err
}

func (g *Gate) deadlineError() error {
	return fmt.Errorf("the deadline of %s has passed", g.policy.Deadline)
}
