package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// ErrWithdrawn means that a run no longer wants the items that it offered.
var ErrWithdrawn = errors.New("the run waits for no items")

// Link is a worker's side of one shard: it reads the offer, and adds to the
// shard's log. Its methods must not be called at once.
type Link struct {
	Run trail.ID
	// Offer and Log are as last seen. Look fills them in.
	Offer Offer
	Log   Log

	runs   *trail.Trail
	remote *gitops.Remote
	shard  trail.Shard
	known  map[gitops.Hash]Report
}

// Connect finds the run that name stands for among those of a remote, by
// default the usual one. There, "last" is the newest that has an offer.
func Connect(ctx context.Context, runs *trail.Trail, remoteName, name string, shard trail.Shard) (*Link, error) {
	remote, err := runs.Repo.Remote(ctx, remoteName)
	if err != nil {
		return nil, err
	}
	refs, err := remote.Refs(ctx, string(offerRef("*")), trail.RunRefs+"*")
	if err != nil {
		return nil, fmt.Errorf("list the runs of %s: %w", remote.Shown(), err)
	}
	var offered []trail.Head
	var names []string
	for _, ref := range refs {
		if id := trail.ID(path.Base(path.Dir(string(ref.Ref)))); id.Valid() && ref.Ref == offerRef(id) {
			offered, names = append(offered, trail.Head{ID: id}), append(names, string(id))
		}
	}
	trail.SortHeads(offered)
	name = strings.TrimPrefix(name, trail.RunRefs)
	head, err := trail.Choose(offered, name)
	if errors.Is(err, trail.ErrNoRun) && name != "last" {
		head, err = trail.Choose(trail.HeadsOf(refs), name) // a retry can come after the run has gone on
	}
	if errors.Is(err, trail.ErrNoRun) {
		return nil, fmt.Errorf("%s has no run %q that is spread; those that wait for workers there: %s\nIf it was spread through another remote, name that with --remote",
			remote.Shown(), name, cmp.Or(trail.ShortList(names), "none"))
	} else if err != nil {
		return nil, err
	}
	return &Link{Run: head.ID, runs: runs, remote: remote, shard: shard, known: map[gitops.Hash]Report{}}, nil
}

// Remote names the remote, for people to read.
func (l *Link) Remote() string { return l.remote.Shown() }

// copies is the prefix of this worker's copies of the remote's refs.
func (l *Link) copies() string { return l.shard.Refs(l.Run) + "seen/" }

// Open fetches the run and its offer, or fails with ErrWithdrawn. The caller
// holds the shard's lock. A partial clone gets files only as it needs them.
func (l *Link) Open(ctx context.Context) error {
	state, err := l.fetch(ctx, false, offerName)
	if err != nil {
		return err
	}
	l.Offer = state.Offer
	if l.Offer.Shards != l.shard.Of {
		return fmt.Errorf("run %s is spread over %d shards, not %d; give --shard I/%[2]d", l.Run, l.Offer.Shards, l.shard.Of)
	}
	return receiveOne(ctx, l.runs, trail.Head{ID: l.Run, Tip: l.Offer.Base()})
}

// Look fetches the shard's log, and any revision of the offer. It fails with
// ErrWithdrawn if the offer that was opened is gone.
func (l *Link) Look(ctx context.Context) error {
	state, err := l.fetch(ctx, true, offerName, logName(l.Offer, l.shard))
	if err != nil {
		return err
	}
	if !state.Offer.Revises(l.Offer) {
		return ErrWithdrawn
	}
	l.Offer, l.Log = state.Offer, state.Logs[l.shard.Index-1]
	return nil
}

func (l *Link) fetch(ctx context.Context, whole bool, names ...string) (State, error) {
	refs := make([]gitops.Mirrored, len(names))
	for i, name := range names {
		// With a star, a ref that does not exist is no error.
		refs[i] = gitops.Mirrored{There: shardRefs(l.Run) + name + "*", Here: l.copies() + name + "*"}
	}
	if err := l.remote.Mirror(ctx, whole, refs...); err != nil {
		return State{}, fmt.Errorf("fetch from %s: %w", l.Remote(), err)
	}
	state, err := readState(ctx, l.runs.Repo, l.Run, l.copies(), l.known)
	if err == nil && !state.Offer.Exists() {
		err = ErrWithdrawn
	}
	return state, err
}

// Append pushes a report, provided that the log is as last seen.
func (l *Link) Append(ctx context.Context, report Report) (err error) {
	repo, name := l.runs.Repo, logName(l.Offer, l.shard)
	subject := fmt.Sprintf("Shard %s is %s", l.shard, report.Status)
	if report.Commit, err = writeBody(repo, subject, report, parentsOf(cmp.Or(l.Log.Tip, l.Offer.Base()), report.Steps)); err != nil {
		return fmt.Errorf("write the shard's report: %w", err)
	}
	tip := report.Commit.Hash
	update := gitops.RefUpdate{Ref: gitops.Ref(shardRefs(l.Run) + name), From: l.Log.Tip, To: tip}
	if err := l.remote.Push(ctx, []gitops.RefUpdate{update}, hookEnv(string(l.Run)), nil); err != nil {
		return fmt.Errorf("push to %s: %w", l.Remote(), err)
	}
	l.known[tip] = report
	l.Log.Tip, l.Log.Reports = tip, append(l.Log.Reports, report)
	return repo.UpdateRefs(gitops.RefUpdate{Ref: gitops.Ref(l.copies() + name), To: tip, Force: true})
}
