// Package eval measures the gate on commits whose bugs are known. It has each
// reviewed in a repository that ends at that commit, and scores the findings.
package eval

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"gitbaton/agents/spend"
	"gitbaton/chains/engine"
	"gitbaton/chains/list"
	"gitbaton/gitops"
	"gitbaton/hooks/eval/mine"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// Setup is one way to review. What it leaves empty is as the pre-push hook has it.
type Setup struct {
	Name  string `json:"name"`
	Chain string `json:"chain,omitempty"`
	Model string `json:"model,omitempty"`
	Depth string `json:"depth,omitempty"`
	// Rules is a revision whose rules are given in place of those that a case had.
	Rules string `json:"rules,omitempty"`
}

// OwnRules as a set-up's Rules are those that each case had.
const OwnRules = "then"

// Setups returns every combination of the values, each named by those that were given.
func Setups(chains, models, depths, rules []string) (all []Setup) {
	orDefault := func(values []string) []string {
		if len(values) == 0 {
			return []string{""}
		}
		return list.Distinct(slices.Clone(values))
	}
	for _, chain := range orDefault(chains) {
		for _, model := range orDefault(models) {
			for _, depth := range orDefault(depths) {
				for _, from := range orDefault(rules) {
					all = append(all, newSetup(chain, model, depth, from))
				}
			}
		}
	}
	return all
}

func newSetup(chain, model, depth, rules string) Setup {
	words := []string{chain, model, depth}
	if rules != "" {
		words = append(words, "rules:"+rules)
	}
	name := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
	if rules == OwnRules {
		rules = ""
	}
	return Setup{Name: cmp.Or(name, "pre-push"), Chain: chain, Model: model, Depth: depth, Rules: rules}
}

// Request asks for a measurement.
type Request struct {
	Cases  []mine.Case
	Setups []Setup
	// Judge, if set, is the model that confirms a catch.
	Judge    string
	Thinking string
	// Seed decides the order of the reviews, and Jobs how many run at once.
	Seed int64
	Jobs int
	// MaxCost, if set, replaces the cap of a run as that of all reviews together.
	MaxCost float64
	// Timeout, if set, replaces the hook's deadline.
	Timeout time.Duration
	// NoCache forgets what is stored of these reviews.
	NoCache bool
}

// Host is what an evaluation needs of the program that calls it.
type Host struct {
	// Review returns what begins and drives the runs of an engine.
	Review func(*engine.Engine) review.Host
	// OnProgress and Warn are called one at a time.
	OnProgress func(Progress)
	Warn       func(string)
}

// Progress is how far an evaluation is. It says nothing of the cases, so that
// whoever watches it can still review them blind.
type Progress struct {
	Done, Total int
	Spent       float64
}

// Estimate is what an evaluation has still to do.
type Estimate struct {
	Bugs    int `json:"bugs"`
	Clean   int `json:"clean"`
	Setups  int `json:"setups"`
	Reviews int `json:"reviews"`
	// Stored counts the reviews that were paid for before.
	Stored int `json:"stored"`
	// Judgements counts the stored reviews that the judge has not seen.
	Judgements int `json:"judgements"`
	// LeastCost is what the rest costs if no reviewer looks anything up or finds anything.
	LeastCost float64 `json:"leastCost"`
	MaxCost   float64 `json:"maxCost"`
}

// Free reports whether no model will be called.
func (e Estimate) Free() bool { return e.Stored == e.Reviews && e.Judgements == 0 }

// Evaluation is a request that has been checked.
type Evaluation struct {
	Estimate Estimate

	// user is the engine of the user's checkout. No review runs on it.
	user    *engine.Engine
	request Request
	host    Host
	limit   *spend.Limit
	judge   *judge
	// trials are in the order in which they run.
	trials []*trial

	mu       sync.Mutex
	progress Progress
	warned   map[string]bool
}

// trial is the review of one case by one set-up.
type trial struct {
	mine.Case
	setup Setup
	// rules is the tree that the set-up's rules come from, or zero.
	rules gitops.Hash
	// key stands for all that decides the review.
	key    string
	record record
	// judgement is set if the judge has been asked, and judgeErr if in vain.
	judgement *judgement
	judgeErr  error
}

// Prepare checks a request and estimates its cost. It spends nothing.
func Prepare(ctx context.Context, user *engine.Engine, request Request, host Host) (*Evaluation, error) {
	if err := gitops.ForgetLocation(); err != nil {
		return nil, err
	}
	dollars := cmp.Or(request.MaxCost, user.Settings.RunCap().Dollars)
	v := &Evaluation{user: user, request: request, host: host, warned: map[string]bool{}}
	v.limit = spend.NewLimit(dollars, func(string) string { return "run it again to go on" })
	v.Estimate = Estimate{Setups: len(request.Setups), Reviews: len(request.Setups) * len(request.Cases), MaxCost: dollars}
	for _, c := range request.Cases {
		if c.Kind == mine.Bug {
			v.Estimate.Bugs++
		} else {
			v.Estimate.Clean++
		}
	}
	if request.Judge != "" {
		var err error
		if v.judge, err = newJudge(user, request, v.limit); err != nil {
			return nil, fmt.Errorf("--judge: %w", err)
		}
	}
	for _, setup := range request.Setups {
		if err := v.addTrials(ctx, setup); err != nil {
			return nil, err
		}
	}
	// The set-ups of a case run together, so that a cap leaves them the same cases.
	mine.Shuffle(v.trials, request.Seed, func(t *trial) string { return "order " + t.Commit })
	return v, nil
}

// addTrials checks a set-up, and looks up or prices its review of each case.
func (v *Evaluation) addTrials(ctx context.Context, setup Setup) error {
	empty, err := os.MkdirTemp("", "baton-eval-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(empty)
	repo := v.user.Repo
	var rules gitops.Commit
	if setup.Rules != "" {
		if rules, err = ranges.Resolve(repo, setup.Rules); err != nil {
			return fmt.Errorf("--rules: %w", err)
		}
	}
	e, err := v.sealed(repo, setup, empty, empty)
	if err != nil {
		return err
	}
	gate := review.NewGate(e, hook, v.options(setup), review.Host{Warn: func(string) {}})
	defer gate.Close(ctx)
	identity, err := gate.Identity()
	if err != nil {
		return err
	}
	for _, c := range v.request.Cases {
		t := &trial{Case: c, setup: setup, rules: rules.Tree}
		given, err := t.givenRules(repo)
		if err != nil {
			return err
		}
		t.key = store.Digest(identity, c.Commit, fmt.Sprintf("%t %q", setup.Rules != "", given))
		v.trials = append(v.trials, t)
		if !v.request.NoCache {
			t.record, _ = records.Get(repo, t.key)
		}
		if t.record.Final {
			v.Estimate.Stored++
			if v.judge.pending(t) {
				v.Estimate.Judgements++
			}
			continue
		}
		change, err := changeOf(ctx, repo, c)
		if err != nil {
			return err
		}
		least, _ := gate.LeastCost(ctx, change) // a change that cannot be planned costs nothing, and gets no verdict
		v.Estimate.LeastCost += least
	}
	return context.Cause(ctx)
}

// Run reviews what is not stored, and scores all. At the cost cap or an
// interrupt it scores what it has. An error is a fault of this machine.
func (v *Evaluation) Run(ctx context.Context) (Report, error) {
	v.removeOldStages(ctx)
	v.report(func(p *Progress) { p.Total = len(v.trials) })
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(max(v.request.Jobs, 1))
	for _, t := range v.trials {
		running.Go(func() error {
			if !t.record.Final && !v.stopped(ctx) {
				if err := v.review(ctx, t); err != nil && ctx.Err() == nil {
					return fmt.Errorf("review %.10s: %w", t.Commit, err)
				}
			}
			if t.record.Verdict == "" {
				return nil
			}
			v.judge.confirm(ctx, t)
			v.report(func(p *Progress) { p.Done++ })
			return nil
		})
	}
	err := running.Wait()
	return v.score(), err
}

// stopped reports whether nothing more may be spent.
func (v *Evaluation) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || v.limit.Check() != nil
}

func (v *Evaluation) report(change func(*Progress)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change(&v.progress)
	v.progress.Spent = v.limit.Spent().Total()
	v.host.OnProgress(v.progress)
}

// warn tells of something once, though every review may meet it.
func (v *Evaluation) warn(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.warned[text] {
		v.warned[text] = true
		v.host.Warn(text)
	}
}
