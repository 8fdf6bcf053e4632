package share

import (
	"slices"
	"strings"

	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Log is what the workers of one shard have pushed. It is one ref, which moves
// by compare-and-swap. So reports have an order that all agree on, and a worker
// whose push succeeds has read every report before its own.
type Log struct {
	Shard trail.Shard
	// Tip is zero until a worker has started.
	Tip gitops.Hash
	// Reports has the oldest first.
	Reports []Report
	// Stray is a commit of the log that is no report. Nothing under it is read.
	Stray gitops.Hash
}

// Report is one push of a worker. It is a commit whose first parent is the
// report before it, or the offer's base, and whose others are steps.
type Report struct {
	// Worker tells the clones apart. It stays the same when a shard is started again in one.
	Worker string `json:"worker"`
	Host   string `json:"host"`
	// Round is that of the offer which the worker started on.
	Round int `json:"round"`
	// Status is running, until the worker's last report says how it ended.
	Status trail.Status `json:"status"`
	Error  string       `json:"error,omitempty"`
	// Spent is all that this worker has spent on the shard, on items that have not ended too.
	Spent spend.Amount `json:"spent"`

	// Steps are the items that ended since its last report, with their children.
	Steps  []trail.Step  `json:"-"`
	Commit gitops.Commit `json:"-"`
}

// Last returns the newest report, or the zero one.
func (l Log) Last() Report {
	if len(l.Reports) == 0 {
		return Report{}
	}
	return l.Reports[len(l.Reports)-1]
}

// Workers lists the workers in the order in which they started.
func (l Log) Workers() (workers []string) {
	for _, report := range l.Reports {
		if !slices.Contains(workers, report.Worker) {
			workers = append(workers, report.Worker)
		}
	}
	return workers
}

// Spent returns what each worker has spent.
func (l Log) Spent() Ledger {
	ledger := Ledger{}
	for _, report := range l.Reports {
		ledger[report.Worker] = report.Spent
	}
	return ledger
}

// Ledger is spending by worker.
type Ledger map[string]spend.Amount

// Total returns what all the workers have spent.
func (l Ledger) Total() (total spend.Amount) {
	for _, amount := range l {
		total = total.Plus(amount)
	}
	return total
}

// Attempt is what a report holds of one item.
type Attempt struct {
	// Item is the member's number, or 0 for commits that name no member of the fan-out.
	Item int
	// Step is the item's own commit, and Children are the others.
	Step     trail.Step
	Children []trail.Step
}

// Attempts groups the report's steps by the member of the fan-out that they name.
func (r Report) Attempts(fanOut chains.Position) (attempts []Attempt) {
	places := map[int]int{}
	for _, step := range r.Steps {
		item, position := 0, step.ID.Position()
		if rest, within := strings.CutPrefix(string(position), string(fanOut)+"."); within {
			if part := chains.Position(rest).Parts()[0]; part.Kind == chains.Declared {
				item = part.Number
			}
		}
		if _, known := places[item]; !known {
			places[item] = len(attempts)
			attempts = append(attempts, Attempt{Item: item, Step: step})
			continue
		}
		attempt := &attempts[places[item]]
		if position.Parent() == fanOut {
			attempt.Step, step = step, attempt.Step
		}
		attempt.Children = append(attempt.Children, step)
	}
	return attempts
}

// readLog reads a log back to the offer's base. It takes the reports that it has
// read before from known, and adds the new ones.
func readLog(repo *gitops.Repo, offer Offer, shard trail.Shard, tip gitops.Hash, known map[gitops.Hash]Report) (Log, error) {
	log := Log{Shard: shard, Tip: tip}
	for at := tip; !at.IsZero() && at != offer.Base(); {
		report, read := known[at]
		if !read {
			commit, err := repo.ReadCommit(at)
			if err != nil {
				return log, err
			}
			if decodeBody(commit, &report) != nil || report.Worker == "" || !credible(report.Spent) {
				log.Stray = at
				break
			}
			report.Commit = commit
			if report.Steps, err = readSteps(repo, commit.Parents[1:]); err != nil {
				return log, err
			}
			known[at] = report
		}
		log.Reports = append(log.Reports, report)
		at = report.Commit.Parents[0]
	}
	slices.Reverse(log.Reports)
	return log, nil
}
