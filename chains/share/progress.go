package share

import (
	"cmp"
	"math"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// Progress is where a shard stands by its own reports, as --json prints it. It
// is flat, so that a list of them can be a CI job's matrix.
type Progress struct {
	// Shard is I/N, and Index is I.
	Shard   string `json:"shard"`
	Index   int    `json:"index"`
	Command string `json:"command"`
	// Status is pending until a worker has started, and then that of the last report.
	// A worker that was killed stays running, and Seen tells how long it has been silent.
	Status trail.Status `json:"status"`
	Error  string       `json:"error,omitempty"`
	Host   string       `json:"host,omitempty"`
	Seen   time.Time    `json:"seen,omitzero"`
	// Done and Failed count among its Items.
	Items  int `json:"items"`
	Done   int `json:"done"`
	Failed int `json:"failed"`
	// Spent is what its workers have taken of Cap, in dollars.
	Spent float64 `json:"spent"`
	Cap   float64 `json:"cap"`
}

// Open reports whether the shard has items that a worker may yet do.
func (p Progress) Open() bool { return p.Status != trail.Done }

// Counting says when an item counts as done.
type Counting bool

// It does once a worker has Pushed it, or only once the run has Accepted that.
const (
	Pushed   Counting = true
	Accepted Counting = false
)

// Progress returns that of each shard, or nothing unless the run stands at the offer.
func (s State) Progress(run *trail.Run, counting Counting) (shards []Progress) {
	if s.Offer.Base() != run.Tip().Hash {
		return nil
	}
	statuses := map[chains.Position]trail.Status{}
	for _, step := range run.Kept() {
		statuses[step.ID.Position()] = step.Status
	}
	for _, log := range s.Logs {
		for _, report := range log.Reports {
			for _, step := range report.Steps {
				if position := step.ID.Position(); statuses[position] != trail.Done && (counting == Pushed || !step.Finished()) {
					statuses[position] = step.Status
				}
			}
		}
		last, items := log.Last(), s.Offer.ItemsOf(log.Shard)
		shard := Progress{
			Shard: log.Shard.String(), Index: log.Shard.Index, Command: Command(run, log.Shard),
			Status: cmp.Or(last.Status, trail.Pending), Error: last.Error, Host: last.Host, Seen: last.Commit.When,
			Items: len(items), Spent: rounded(log.Spent().Total().Total()), Cap: rounded(s.Offer.CapOf(log.Shard)),
		}
		for _, item := range items {
			switch statuses[s.Offer.FanOut.In(chains.Declared, item)] {
			case trail.Done:
				shard.Done++
			case trail.Failed:
				shard.Failed++
			}
		}
		if shard.Done == shard.Items {
			shard.Status, shard.Error = trail.Done, ""
		}
		shards = append(shards, shard)
	}
	return shards
}

// rounded cuts dollars to the precision of a trailer.
func rounded(dollars float64) float64 { return math.Round(dollars*1e6) / 1e6 }
