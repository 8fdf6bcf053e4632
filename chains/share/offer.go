package share

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// offerFormat is the version of offers, and of the reports that answer them.
const offerFormat = 1

// Offer asks workers for the items of a fan-out. A run has at most one. It is a
// commit whose first parent is the run's tip, which the items start from, and
// whose others are the steps that neither the tip nor a log holds.
type Offer struct {
	Format int             `json:"format"`
	Run    trail.ID        `json:"run"`
	FanOut chains.Position `json:"fanOut"`
	Shards int             `json:"shards"`
	// Items are the members that had not finished when it was first made, by their
	// numbers in rising order. They are dealt to the shards in turn.
	Items []int `json:"items"`
	// Spent is what the run had spent by then.
	Spent spend.Amount `json:"spent"`
	// Round counts its revisions, which leave the above as it is.
	Round int `json:"round"`
	Terms

	Commit gitops.Commit `json:"-"`
}

// Terms are the options of a run that the user can change while it is spread.
type Terms struct {
	// Cap is that of the whole run, in dollars.
	Cap      float64 `json:"cap"`
	Model    string  `json:"model,omitempty"`
	Thinking string  `json:"thinking,omitempty"`
}

// Exists is false for the zero Offer.
func (o Offer) Exists() bool { return !o.Commit.Hash.IsZero() }

// Base returns the commit that the items start from, or zero if there is no offer.
func (o Offer) Base() gitops.Hash {
	if !o.Exists() {
		return gitops.Hash{}
	}
	return o.Commit.Parents[0]
}

// Revises reports whether the offer is other, or one of its revisions.
func (o Offer) Revises(other Offer) bool {
	return o.Base() == other.Base() && o.FanOut == other.FanOut && o.Shards == other.Shards && slices.Equal(o.Items, other.Items)
}

// Shard returns the offer's shard with an index.
func (o Offer) Shard(index int) trail.Shard { return trail.Shard{Index: index, Of: o.Shards} }

// ItemsOf returns the numbers of a shard's items.
func (o Offer) ItemsOf(shard trail.Shard) (items []int) {
	for at := shard.Index - 1; at < len(o.Items); at += o.Shards {
		items = append(items, o.Items[at])
	}
	return items
}

// Gives reports whether an item is a shard's.
func (o Offer) Gives(shard trail.Shard, item int) bool {
	at, offered := slices.BinarySearch(o.Items, item)
	return offered && at%o.Shards == shard.Index-1
}

// CapOf returns the dollars that all the workers of a shard may spend together:
// of what the run had left, the part that its items are of all.
func (o Offer) CapOf(shard trail.Shard) float64 {
	return max(o.Cap-o.Spent.Total(), 0) * (float64(len(o.ItemsOf(shard))) / float64(len(o.Items)))
}

// plainName matches a remote's name that a shell leaves alone, and no address.
var plainName = source.Pattern(`^\w[\w.-]*$`)

// Command returns the command that works on a shard of a run. None of its words needs quoting.
// A remote that the user gave by address is left out, since that may hold a password.
func Command(run *trail.Run, shard trail.Shard) string {
	command := fmt.Sprintf("git baton work %s --shard %s --yes", run.ID, shard)
	if options, _ := run.LocalOptions(); plainName().MatchString(options.Sharing.Remote) {
		command += " --remote " + options.Sharing.Remote
	}
	return command
}

// Steps returns the steps that the offer carries.
func (o Offer) Steps(repo *gitops.Repo) ([]trail.Step, error) {
	steps, err := readSteps(repo, o.Commit.Parents[1:])
	for _, step := range steps {
		if trail.RunOf(step.Commit) != o.Run || !wellNamed(step) {
			return nil, fmt.Errorf("the offer of run %s holds commit %.10s, which is no step of that run", o.Run, step.Commit.Hash)
		}
	}
	return steps, err
}

func readOffer(repo *gitops.Repo, id trail.ID, hash gitops.Hash) (offer Offer, err error) {
	if offer.Commit, err = repo.ReadCommit(hash); err != nil {
		return Offer{}, fmt.Errorf("read the offer of run %s: %w", id, err)
	}
	err = decodeBody(offer.Commit, &offer)
	if offer.Format > offerFormat {
		return Offer{}, fmt.Errorf("run %s was spread in format %d, and this git-baton reads up to %d; upgrade it", id, offer.Format, offerFormat)
	}
	if err == nil {
		err = offer.check(id)
	}
	if err != nil {
		return Offer{}, fmt.Errorf("the offer of run %s is damaged: %w; delete %s from the remote, and resume the run to make another", id, err, offerRef(id))
	}
	return offer, nil
}

func (o Offer) check(id trail.ID) error {
	switch {
	case o.Format < 1 || o.Run != id || !positionPattern().MatchString(string(o.FanOut)):
		return errors.New("it lacks its format, run or fan-out")
	case o.Shards < 1 || o.Shards > trail.MostShards:
		return fmt.Errorf("it has %d shards", o.Shards)
	case len(o.Items) == 0 || o.Items[0] < 1 || !slices.IsSorted(o.Items) || len(slices.Compact(slices.Clone(o.Items))) < len(o.Items):
		return errors.New("its items are not rising numbers")
	case o.Cap <= 0 || !credible(o.Spent):
		return errors.New("its cap or its cost is impossible")
	}
	return nil
}

// credible is false for an amount that would lift a cap, or spoil every sum.
func credible(amount spend.Amount) bool {
	const mostDollars, mostTokens = 1e9, math.MaxInt >> 12
	return amount.Dollars >= 0 && amount.Dollars < mostDollars && amount.Tokens >= 0 && amount.Tokens < mostTokens
}

// writeBody writes a commit that changes no file, and whose message holds body as JSON.
// A partial clone therefore lacks nothing of it.
func writeBody[T any](repo *gitops.Repo, subject string, body T, parents []gitops.Hash) (gitops.Commit, error) {
	text, err := trail.EncodeJSON(body, "")
	if err != nil {
		return gitops.Commit{}, err
	}
	first, err := repo.ReadCommit(parents[0])
	if err != nil {
		return gitops.Commit{}, err
	}
	repo.AwaitPruning()
	hash, err := repo.WriteCommit(gitops.Commit{Tree: first.Tree, Parents: parents, Message: subject + "\n\n" + string(text) + "\n"})
	if err != nil {
		return gitops.Commit{}, err
	}
	return repo.ReadCommit(hash)
}

func decodeBody[T any](commit gitops.Commit, body *T) error {
	if len(commit.Parents) == 0 {
		return errors.New("its commit has no parent")
	}
	_, text, _ := strings.Cut(commit.Message, "\n\n")
	return source.Unmarshal([]byte(text), body)
}

func readSteps(repo *gitops.Repo, hashes []gitops.Hash) ([]trail.Step, error) {
	steps := make([]trail.Step, len(hashes))
	for i, hash := range hashes {
		commit, err := repo.ReadCommit(hash)
		if err != nil {
			return nil, err
		}
		steps[i] = trail.StepOf(commit)
	}
	return steps, nil
}

// parentsOf returns first, and after it the commits of steps.
func parentsOf(first gitops.Hash, steps []trail.Step) []gitops.Hash {
	parents := []gitops.Hash{first}
	for _, step := range steps {
		parents = append(parents, step.Commit.Hash)
	}
	return parents
}
