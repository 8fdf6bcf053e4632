package worktree

import (
	"context"
	"errors"
	"os"
	"time"

	"gitbaton/gitops/disk"
)

// State is what a pooled worktree is doing.
type State string

// The states of a pooled worktree.
const (
	Idle      State = "idle"
	Leased    State = "leased"
	Abandoned State = "abandoned" // its process ended without releasing it
)

// Slot describes one worktree of the pool.
type Slot struct {
	Dir   string    `json:"dir"`
	State State     `json:"state"`
	Owner string    `json:"owner,omitempty"`
	Used  time.Time `json:"used"`
}

// List describes the pool's worktrees, the most recently used first.
func (p *Pool) List() ([]Slot, error) {
	slots, err := p.existingSlots()
	if err != nil {
		return nil, err
	}
	var list []Slot
	for _, s := range slots {
		if s.Claim == nil && s.empty() && !disk.Exists(s.git.Dir) {
			continue // no lease has entered it yet
		}
		item := Slot{Dir: s.git.Dir, State: Idle, Used: s.Used}
		if s.Claim != nil {
			item.State, item.Owner = Leased, s.Claim.Owner
			_, err := s.acquire(func(s *slot) bool {
				if s.Claim != nil {
					item.State = Abandoned
				}
				return false
			})
			if err != nil {
				return nil, err
			}
		}
		list = append(list, item)
	}
	return list, nil
}

// Abandoned locks and returns the leases that were never released, whose
// process is gone and whose owner want accepts. [Pool.Lease] never takes these,
// since they may hold work.
func (p *Pool) Abandoned(ctx context.Context, want func(owner string) bool) ([]*Lease, error) {
	slots, err := p.existingSlots()
	if err != nil {
		return nil, err
	}
	wanted := func(s *slot) bool { return s.Claim != nil && want(s.Claim.Owner) }
	var leases []*Lease
	for _, s := range slots {
		if !wanted(s) {
			continue
		}
		ok, err := s.acquire(wanted)
		if ok {
			// The files stay as their process left them.
			l := newLease(ctx, s)
			l.inherited, l.draft = true, s.writtenDraft()
			l.ready.Store(!s.Claim.Ready.IsZero())
			leases = append(leases, l)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			for _, l := range leases {
				l.Leave()
			}
			return nil, err
		}
	}
	return leases, nil
}

// existingSlots is slots for callers that should not bring an unused pool into being,
// but must see one that stayed behind when the repository moved.
func (p *Pool) existingSlots() ([]*slot, error) {
	if _, err := os.Stat(p.dir); err != nil && p.former() != "" {
		if err := p.create(); err != nil {
			return nil, err
		}
	}
	return p.slots()
}
