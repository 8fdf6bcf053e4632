package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gitbaton/agents/session"
	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Assignment is a shard of a run, which this process holds.
type Assignment struct {
	// Run is the run as its offer has it.
	Run *trail.Run

	shard trail.Shard
	link  *share.Link
	lock  *trail.Lock
}

// TakeShard fetches the run that a link leads to, or fails with [share.ErrWithdrawn].
// If the shard is at work in this clone, it calls waiting and waits for that to
// end. The caller must Release it.
func TakeShard(ctx context.Context, runs *trail.Trail, link *share.Link, shard trail.Shard, waiting func()) (a *Assignment, err error) {
	runs = runs.OfShard(shard)
	lock, err := runs.TryLock(link.Run)
	if errors.Is(err, trail.ErrRunning) {
		waiting()
	}
	for errors.Is(err, trail.ErrRunning) {
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
		lock, err = runs.TryLock(link.Run)
	}
	if err != nil {
		return nil, err
	}
	a = &Assignment{shard: shard, link: link, lock: lock}
	if a.Run, err = openOffered(ctx, runs, link); err != nil {
		lock.Release()
		return nil, err
	}
	return a, nil
}

// openOffered loads the run at its offer's base, with what this clone has done of the shard.
func openOffered(ctx context.Context, runs *trail.Trail, link *share.Link) (*trail.Run, error) {
	if err := link.Open(ctx); err != nil {
		return nil, err
	}
	head, err := runs.FindHead(ctx, string(link.Run))
	if err != nil {
		return nil, err
	}
	head.Tip = link.Offer.Base()
	run, err := runs.Load(head)
	if err != nil {
		return nil, err
	}
	steps, err := carried(run, link.Offer)
	if err != nil {
		return nil, err
	}
	return run, run.Borrow(steps)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Release gives the shard up.
func (a *Assignment) Release() { a.lock.Release() }

// Worker is a shard that is ready to be worked on.
type Worker struct {
	// Approvals must be granted before it runs.
	Approvals []settings.Approval

	x     *Execution
	shard trail.Shard
	link  *share.Link
	// ownCap is this user's, if they have set one.
	ownCap float64
}

// Work checks an assignment as a resumed run is checked.
func (e *Engine) Work(ctx context.Context, a *Assignment, amendment Amendment) (*Worker, error) {
	run, offer := a.Run, a.link.Offer
	options := run.Options
	options.Model, options.Thinking = cmp.Or(amendment.Model, offer.Model), cmp.Or(amendment.Thinking, offer.Thinking)
	// Its steps get no branches, which would be in the way of the run's own in the same clone.
	options.Spread, options.Land, options.Keep, options.Unlisted = 0, false, false, true
	checked, err := e.Planner.CheckRecorded(run, run.Chain, options)
	if err != nil {
		return nil, err
	}
	w := &Worker{shard: a.shard, link: a.link, ownCap: cmp.Or(amendment.MaxCost, e.Settings.Run.MaxCost)}
	const runKind = "run"
	checked.Approvals = append(checked.Approvals, settings.NewApproval(runKind, fmt.Sprintf("spend up to $%s on shard %s of it", spend.Format(w.cap()), a.shard)))
	if e.isOwn(ctx, run) {
		checked.Approvals = slices.DeleteFunc(checked.Approvals, func(asked settings.Approval) bool { return asked.Kind == runKind })
	}
	w.x, w.Approvals = e.execution(run, a.lock, checked, options), checked.Approvals
	return w, nil
}

// isOwn reports whether this clone has itself brought a run to the commit at which a shard has it.
func (e *Engine) isOwn(ctx context.Context, run *trail.Run) bool {
	own, err := e.Runs.Load(trail.Head{ID: run.ID, Tip: run.Tip().Hash})
	if err != nil {
		return false
	}
	_, foreign := own.LocalOptions()
	offered, err := share.LastSeen(ctx, e.Repo, run.ID)
	return err == nil && !foreign && offered.Offer.Base() == run.Tip().Hash
}

// cap returns what all the shard's workers may spend together, as this one has it.
func (w *Worker) cap() float64 {
	part := w.link.Offer.CapOf(w.shard)
	return min(part, cmp.Or(w.ownCap, part))
}

// Worked is how a worker ended, as --json prints it.
type Worked struct {
	ID     trail.ID     `json:"id"`
	Shard  string       `json:"shard"`
	Status trail.Status `json:"status"`
	Error  *string      `json:"error"`
	// Items is how many the shard has. Done of them are finished, Earlier of those by another worker or process.
	Items   int `json:"items"`
	Done    int `json:"done"`
	Earlier int `json:"earlier"`
	// Failed names those whose last attempt failed.
	Failed []chains.StepID `json:"failed"`
	// Usage is that of the items that ended in this process.
	Usage audit.Usage `json:"usage"`
	// Withdrawn says that the run wanted no more of the shard.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Withdrawn returns how a worker ends whose run waits for no items.
func Withdrawn(id trail.ID, shard trail.Shard) Worked {
	return Worked{ID: id, Shard: shard.String(), Status: trail.Done, Failed: []chains.StepID{}, Usage: audit.Usage{Cost: new(0.0)}, Withdrawn: true}
}

// Run walks the chain to the fan-out that is offered, does the shard's items
// that no worker has finished, and pushes each as it ends. An error means that
// it could not begin, and has spent nothing.
func (w *Worker) Run(ctx context.Context, host Host) (Worked, error) {
	if err := w.checkApproved(); err != nil {
		return Worked{}, err
	}
	s, err := w.newShift()
	if err != nil {
		return Worked{}, err
	}
	// The first report shows that pushing works, before anything is spent.
	if err := s.begin(ctx); errors.Is(err, share.ErrWithdrawn) {
		return Withdrawn(w.link.Run, w.shard), nil
	} else if err != nil {
		return Worked{}, err
	}
	host.Limit, host.placer = s.limit, s
	return s.end(ctx, w.x.runChain(ctx, host)), nil
}

func (w *Worker) newShift() (*shift, error) {
	run, offer := w.x.Trail, w.link.Offer
	name, err := workerName(run)
	if err != nil {
		return nil, fmt.Errorf("name this worker: %w", err)
	}
	hostName, _ := os.Hostname() // it is only shown
	s := &shift{
		run: run, shard: w.shard, link: w.link, offer: offer, mask: w.x.engine.Models.Mask,
		read: map[gitops.Hash]bool{}, pushed: map[int]trail.Step{}, outbox: map[int][]trail.Step{}, busy: map[int]context.CancelCauseFunc{},
		report: share.Report{Worker: name, Host: hostName, Round: offer.Round, Status: trail.Running},
	}
	dollars := w.cap()
	s.limit = spend.NewLimit(dollars, func(higher string) string {
		if dollars < offer.CapOf(w.shard) {
			return "start the shard again with --max-cost " + higher
		}
		return fmt.Sprintf("that is this shard's part, so raise the whole with `git baton resume %s --max-cost %s`, and start the shard again",
			run.ID.Short(), spend.Format(2*max(offer.Cap, offer.Spent.Total())))
	})
	s.limit.Add(chargedWithin(run, offer.FanOut))
	return s, nil
}

// workerName returns what tells this clone's work on a shard from that of others.
func workerName(run *trail.Run) (string, error) {
	file := filepath.Join(run.Local(), "worker")
	name, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		name = []byte(strings.ToLower(rand.Text()))
		err = trail.ReplaceLocal(file, name)
	}
	return string(name), err
}

// chargedWithin sums the transcripts of a fan-out's items. They know of requests
// that a kill kept from being reported.
func chargedWithin(run *trail.Run, fanOut chains.Position) (total spend.Amount) {
	files, _ := os.ReadDir(run.Local()) // taking the lock has made it
	for _, file := range files {
		if name := file.Name(); filepath.Ext(name) == ".jsonl" && strings.HasPrefix(name, string(fanOut)+".") {
			total = total.Plus(session.Charged(filepath.Join(run.Local(), name)))
		}
	}
	return total
}
