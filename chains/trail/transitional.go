package trail

// TRANSITIONAL: this whole file.

import (
	"context"
	"time"

	"gitbaton/gitops"
)

type (
	Pulse   = Liveness
	arrival = Landing
)

func PulseAt(local string) (Pulse, error)                               { return LivenessAt(local) }
func Some(names []string) string                                        { return ShortList(names) }
func (t *Trail) Pulse(id ID) (Pulse, error)                             { return t.Liveness(id) }
func (r *Run) Obstacles() []Step                                        { return r.Unfinished() }
func (r *Run) DropObstacles() error                                     { return r.ClearEntryErrors() }
func (t *Trail) Look(ctx context.Context, id ID) (*Run, Summary, error) { return t.Summarize(ctx, id) }
func (t *Trail) landed(ctx context.Context) (map[ID]Landing, error)     { return t.Landings(ctx) }
func (r *Run) ownTrailers() gitops.Trailers                             { return r.ID.Trailers() }
func (r *Run) lock(time.Duration) (*Lock, error)                        { return r.Trail.TryLock(r.ID) }
func (l *Lock) unlock()                                                 { l.Close() }
func (s Step) auxiliary() bool                                          { return s.Auxiliary() }
func sortHeads(heads []Head)                                            { SortHeads(heads) }
func readCache[T any](t *Trail, name string) T                          { return ReadCache[T](t, name) }
func writeCache[T any](t *Trail, name string, value T)                  { WriteCache(t, name, value) }
func (r *Run) changesIn(dir string, before, after gitops.Hash) ([]gitops.Change, error) {
	return ChangesIn(r.Repo, dir, before, after)
}
func (r *Run) transplant(tree, donor gitops.Hash, paths ...string) (gitops.Hash, error) {
	return Transplant(r.Repo, tree, donor, paths...)
}

func (t *Trail) noteSpending(ctx context.Context, heads []Head) error { return t.NoteSpending(ctx, heads) }
