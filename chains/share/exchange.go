package share

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// ShardRefs holds, by run, an offer and the logs that answer it. The clone that
// resumes the run has copies under the same names.
const ShardRefs = "refs/baton-shards/"

const offerName = "offer"

func shardRefs(id trail.ID) string { return ShardRefs + string(id) + "/" }

func offerRef(id trail.ID) gitops.Ref { return gitops.Ref(shardRefs(id) + offerName) }

// logName returns a log's ref below shardRefs. It ends in a word, so that it
// is no prefix of another's.
func logName(offer Offer, shard trail.Shard) string {
	return fmt.Sprintf("%s/%s.log", offer.FanOut, shard.Name())
}

// State is what a remote held of a run when it was last looked at.
type State struct {
	// Offer is zero if the run has none.
	Offer Offer
	// Logs has one for each of its shards, in order.
	Logs []Log

	// refs are all that there were, by their names in the remote.
	refs map[gitops.Ref]gitops.Hash
}

// LastSeen returns the state as this clone last fetched it.
func LastSeen(ctx context.Context, repo *gitops.Repo, id trail.ID) (State, error) {
	if offer, err := repo.ReadRef(offerRef(id)); err != nil || offer.IsZero() {
		return State{}, err
	}
	return readState(ctx, repo, id, shardRefs(id), map[gitops.Hash]Report{})
}

// readState reads the copies of a run's refs that lie under prefix.
func readState(ctx context.Context, repo *gitops.Repo, id trail.ID, prefix string, known map[gitops.Hash]Report) (State, error) {
	copies, err := repo.Refs(ctx, prefix)
	if err != nil {
		return State{}, err
	}
	state := State{refs: map[gitops.Ref]gitops.Hash{}}
	for _, copied := range copies {
		state.refs[gitops.Ref(shardRefs(id)+strings.TrimPrefix(string(copied.Ref), prefix))] = copied.Hash
	}
	if state.refs[offerRef(id)].IsZero() {
		return state, nil
	}
	if state.Offer, err = readOffer(repo, id, state.refs[offerRef(id)]); err != nil {
		return state, err
	}
	state.Logs = make([]Log, state.Offer.Shards)
	for i := range state.Logs {
		shard := state.Offer.Shard(i + 1)
		tip := state.refs[gitops.Ref(shardRefs(id)+logName(state.Offer, shard))]
		if state.Logs[i], err = readLog(repo, state.Offer, shard, tip, known); err != nil {
			return state, fmt.Errorf("read the log of shard %s: %w", shard, err)
		}
	}
	return state, nil
}

// Exchange is a run's side of its shards: it makes the offer, and fetches what
// the workers push. Its methods must not be called at once.
type Exchange struct {
	repo   *gitops.Repo
	remote *gitops.Remote
	run    trail.ID
	known  map[gitops.Hash]Report
}

// OpenExchange finds a run's remote, by default the usual one. It does not connect.
func OpenExchange(ctx context.Context, repo *gitops.Repo, id trail.ID, name string) (*Exchange, error) {
	remote, err := repo.Remote(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Exchange{repo: repo, remote: remote, run: id, known: map[gitops.Hash]Report{}}, nil
}

// Remote names the remote, for people to read.
func (e *Exchange) Remote() string { return e.remote.Shown() }

// Check fails if a new run could not be offered.
func (e *Exchange) Check(ctx context.Context, run *trail.Run, withSnapshot bool) error {
	if err := checkCommitted(ctx, run, withSnapshot, "Commit it, or leave it out with --from HEAD, or send it too with --with-snapshot."); err != nil {
		return err
	}
	if err := e.remote.TryPush(ctx, run.Tip().Hash, run.ID.Ref()); err != nil {
		return fmt.Errorf("--spread cannot push to %s: %w", e.Remote(), err)
	}
	return nil
}

// checkCommitted is checkPublic for a run that the user has not named to be
// shared, so it also refuses memory that they have not committed.
func checkCommitted(ctx context.Context, run *trail.Run, withSnapshot bool, remedy string) error {
	if withSnapshot {
		return nil
	}
	refusal := &trail.Refusal{Reason: "spreading would send your uncommitted work to the remote, untracked files included", Remedy: remedy}
	base, err := run.Repo.ReadCommit(gitops.ParseHash(run.Base))
	if err != nil {
		return fmt.Errorf("read the commit that run %s started from: %w", run.ID, err)
	}
	first := run.First()
	changes, err := run.Repo.Changes(base.Tree, first.Start.Tree)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if run.Snapshot != "" && !strings.HasPrefix(change.Path, first.ID.Dir()+"/") || strings.HasPrefix(change.Path, agents.MemoryDir+"/") {
			refusal.Paths = append(refusal.Paths, change.Path)
		}
	}
	if private, err := run.HoldsUncommitted(ctx); err != nil || !private && len(refusal.Paths) == 0 {
		return err
	}
	return refusal
}

// Look fetches the run's offer and logs. The items come whole, since the remote
// will not keep them for a partial clone to ask for later.
func (e *Exchange) Look(ctx context.Context) (State, error) {
	refs := shardRefs(e.run) + "*"
	if err := e.remote.Mirror(ctx, true, gitops.Mirrored{There: refs, Here: refs}); err != nil {
		return State{}, fmt.Errorf("fetch the shards' work from %s: %w", e.Remote(), err)
	}
	return readState(ctx, e.repo, e.run, shardRefs(e.run), e.known)
}

// Publish sends the run's tip, and an offer with steps in place of the one in
// seen. It returns the state that this makes.
func (e *Exchange) Publish(ctx context.Context, run *trail.Run, withSnapshot bool, seen State, offer Offer, steps []trail.Step) (State, error) {
	updates, shared, err := e.tipUpdates(ctx, run)
	if err != nil {
		return seen, err
	}
	remedy := fmt.Sprintf("Send it too with `git baton resume %s --with-snapshot`, or do the items here with --here.", run.ID.Short())
	if err := checkCommitted(ctx, run, withSnapshot || shared, remedy); err != nil {
		return seen, err
	}
	offer.Format, offer.Run = offerFormat, run.ID
	subject := fmt.Sprintf("Offer %d items to %d shards", len(offer.Items), offer.Shards)
	commit, err := writeBody(e.repo, subject, offer, parentsOf(run.Tip().Hash, steps))
	if err != nil {
		return seen, fmt.Errorf("write the offer: %w", err)
	}
	updates = append(updates, gitops.RefUpdate{Ref: offerRef(e.run), From: seen.refs[offerRef(e.run)], To: commit.Hash})
	if err := e.push(ctx, updates); err != nil {
		return seen, fmt.Errorf("share the run with %s: %w", e.Remote(), err)
	}
	return readState(ctx, e.repo, e.run, shardRefs(e.run), e.known)
}

// Withdraw deletes the offer and the logs from the remote, which stops the
// workers. It fails if one has pushed since seen, and that log then stays.
func (e *Exchange) Withdraw(ctx context.Context, seen State) error {
	if err := e.push(ctx, seen.deletions(false)); err != nil {
		return fmt.Errorf("take the items back from %s: %w", e.Remote(), err)
	}
	return nil
}

// Close sends the run, with its merged items and those that it set aside, and
// only then deletes the offer and the logs.
func (e *Exchange) Close(ctx context.Context, run *trail.Run) error {
	// Any snapshot went with the offer.
	if _, err := Send(ctx, run, Request{Remote: e.remote.Name, WithSnapshot: true, withoutNotes: true}); err != nil {
		return fmt.Errorf("send the merged items to %s: %w", e.Remote(), err)
	}
	return e.Clear(ctx)
}

// Clear deletes the offer and the logs, from the remote and from this clone, whatever they hold.
func (e *Exchange) Clear(ctx context.Context) error {
	refs, err := e.remote.Refs(ctx, shardRefs(e.run)+"*")
	there := State{refs: map[gitops.Ref]gitops.Hash{}}
	for _, ref := range refs {
		there.refs[ref.Ref] = ref.Hash
	}
	if err == nil {
		err = e.push(ctx, there.deletions(true))
	}
	if err != nil {
		return fmt.Errorf("delete %s* from %s: %w", shardRefs(e.run), e.Remote(), err)
	}
	return deleteUnder(ctx, e.repo, shardRefs(e.run))
}

func (s State) deletions(force bool) (updates []gitops.RefUpdate) {
	for ref, hash := range s.refs {
		updates = append(updates, gitops.RefUpdate{Ref: ref, From: hash, Force: force})
	}
	return updates
}

// Empty reports whether the remote had no ref of the run's shards.
func (s State) Empty() bool { return len(s.refs) == 0 }

func deleteUnder(ctx context.Context, repo *gitops.Repo, prefix string) error {
	refs, err := repo.Refs(ctx, prefix)
	if err != nil || len(refs) == 0 {
		return err
	}
	deletions := make([]gitops.RefUpdate, len(refs))
	for i, ref := range refs {
		deletions[i] = gitops.RefUpdate{Ref: ref.Ref, Force: true}
	}
	return repo.UpdateRefs(deletions...)
}

// push makes updates in the remote, and then in this clone's copies.
func (e *Exchange) push(ctx context.Context, updates []gitops.RefUpdate) error {
	if err := e.remote.Push(ctx, updates, hookEnv(string(e.run)), nil); err != nil {
		return err
	}
	var copies []gitops.RefUpdate
	for _, update := range updates {
		if strings.HasPrefix(string(update.Ref), ShardRefs) {
			copies = append(copies, gitops.RefUpdate{Ref: update.Ref, To: update.To, Force: true})
		}
	}
	if len(copies) == 0 {
		return nil
	}
	return e.repo.UpdateRefs(copies...)
}

// tipUpdates returns what brings the run's ref in the remote up to its tip, and
// whether the remote has the run already.
func (e *Exchange) tipUpdates(ctx context.Context, run *trail.Run) (updates []gitops.RefUpdate, shared bool, err error) {
	tip := run.Tip().Hash
	refs, err := e.remote.Refs(ctx, string(e.run.Ref()))
	if err != nil || len(refs) == 0 {
		return []gitops.RefUpdate{{Ref: run.ID.Ref(), To: tip}}, false, err
	}
	there := refs[0].Hash
	if there == tip {
		return nil, true, nil
	}
	if err := e.remote.Download(ctx, refs); err != nil {
		return nil, true, err
	}
	older, err := e.repo.MergeBase(ctx, there, tip)
	if err == nil && older != there {
		err = fmt.Errorf("run %s has gone on in another clone, which has pushed it to %s; `git baton fetch` brings that", run.ID, e.Remote())
	}
	return []gitops.RefUpdate{{Ref: run.ID.Ref(), From: there, To: tip}}, true, err
}

// CatchUp brings the run, if this clone lacks it or another has taken it further,
// and its shards' work. A run that is running, or has gone another way, stays as it is.
func (e *Exchange) CatchUp(ctx context.Context, runs *trail.Trail) error {
	_, refs, err := download(ctx, e.repo, e.remote.Name, string(e.run))
	if err != nil {
		return fmt.Errorf("fetch run %s from %s: %w", e.run, e.Remote(), err)
	}
	for _, head := range trail.HeadsOf(refs) {
		if err := receiveOne(ctx, runs, head); err != nil {
			return err
		}
		if _, err := e.Look(ctx); err != nil {
			return err
		}
	}
	return nil
}

// receiveOne is receive for a run whose refs here are not at hand.
func receiveOne(ctx context.Context, runs *trail.Trail, theirs trail.Head) error {
	tip, err := runs.Repo.ReadRef(theirs.ID.Ref())
	if err != nil || tip == theirs.Tip && len(theirs.Kept) == 0 {
		return err
	}
	var ours trail.Head
	if !tip.IsZero() {
		if ours, err = runs.FindHead(ctx, string(theirs.ID)); err != nil {
			return err
		}
	}
	_, err = receive(ctx, runs, ours, theirs)
	if errors.Is(err, gitops.ErrRefMoved) {
		return nil // another process has done the same
	}
	return err
}
