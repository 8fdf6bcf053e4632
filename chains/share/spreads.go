package share

import (
	"context"
	"path"

	"gitbaton/chains/trail"
)

// Spread is a run of this clone whose offer was in its remote when last seen.
type Spread struct {
	Run      *trail.Run
	Exchange *Exchange
	// Merged says that the run has gone past the offer.
	Merged bool
}

// Spreads lists the runs that this clone has spread, and has yet to clear from their remotes.
func Spreads(ctx context.Context, runs *trail.Trail) (spreads []Spread, err error) {
	offers, err := runs.Repo.Refs(ctx, string(offerRef("*")))
	if err != nil {
		return nil, err
	}
	for _, ref := range offers {
		run, err := runs.Reload(ctx, trail.ID(path.Base(path.Dir(string(ref.Ref)))))
		if err != nil {
			continue // it has no options to name its remote
		}
		options, foreign := run.LocalOptions()
		if foreign {
			continue
		}
		exchange, err := OpenExchange(ctx, runs.Repo, run.ID, options.Sharing.Remote)
		if err != nil {
			return nil, err
		}
		offer, _ := readOffer(runs.Repo, run.ID, ref.Hash) // one that is damaged counts as open
		joined, _ := run.Step(offer.FanOut.ID())
		spreads = append(spreads, Spread{Run: run, Exchange: exchange, Merged: joined.InTip})
	}
	return spreads, nil
}
