package trail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/gitops"
)

// Format is the newest version of run.json that this release reads and writes.
const Format = 3

// Record is run.json: the plan of a run, with nothing left to look up.
type Record struct {
	Format  int       `json:"format"`
	ID      ID        `json:"id"`
	Name    string    `json:"name"`
	Task    string    `json:"task"`
	Created time.Time `json:"created"`
	// Base is the commit that the run started from, and Snapshot the commit on
	// top of it that holds the user's uncommitted work, if there was any. A run
	// with a parent has those of the line's first run.
	Base     string `json:"base"`
	Snapshot string `json:"snapshot,omitempty"`
	// Branch is where the run lands. It is empty on a detached HEAD.
	Branch string `json:"branch,omitempty"`
	// Since is where the change under work begins: {base}.
	Since   string                   `json:"since,omitempty"`
	Options Options                  `json:"options"`
	Chain   *chains.Chain            `json:"chain"`
	Agents  map[string]RecordedAgent `json:"agents"`
	// Inputs names the files of the folder's inputs/ that are variables.
	Inputs []string `json:"inputs,omitempty"`
	// Parent is the run that this one goes on from, and Earlier that run's own
	// ancestors, oldest first.
	Parent  *Parent  `json:"parent,omitempty"`
	Earlier []Parent `json:"earlier,omitempty"`
	// FollowUp is set where the run's first step takes up an earlier one's work.
	FollowUp *FollowUp `json:"followUp,omitempty"`
	// Lacked is what had been set aside in the result that the chain was started on.
	Lacked []Missing `json:"lacked,omitempty"`
}

// MarshalJSON leaves out what is for this clone alone: a remote's address may hold a password.
func (r Record) MarshalJSON() ([]byte, error) {
	type stored Record // without this method
	r.Options.Sharing = Sharing{}
	return EncodeJSON(stored(r), "")
}

// lowestFormat returns the oldest format whose readers land and resume the run rightly.
func (r Record) lowestFormat() int {
	if r.Options.Spread > 0 || len(r.Lacked) > 0 || r.Chain.NeedsFormat3() {
		return 3
	}
	// A check's repairs are steps that the chain does not name.
	steps := slices.Collect(r.Chain.Steps())
	repairable := slices.ContainsFunc(steps, IsCheck) && slices.ContainsFunc(steps, func(s *chains.Step) bool { return s.Sh == "" })
	if r.Parent != nil || repairable || r.Chain.NeedsFormat2() {
		return 2
	}
	return 1
}

// Options are the choices that a run was started with.
type Options struct {
	Model    string         `json:"model,omitempty"`
	Thinking string         `json:"thinking,omitempty"`
	Context  agents.Context `json:"context,omitempty"`
	// DefaultModel is the host's own model, for agents that name none.
	DefaultModel string `json:"defaultModel,omitempty"`
	// Folder is the package of a monorepo whose definitions the run has besides the root's.
	Folder string `json:"folder,omitempty"`
	// Scope holds globs that bound what the run may change.
	Scope   []string `json:"scope,omitempty"`
	MaxCost float64  `json:"maxCost,omitempty"`
	// Keep keeps the steps' branches.
	Keep bool `json:"keep,omitempty"`
	// Land lands the run once it is done.
	Land bool `json:"land,omitempty"`
	// Spread is how many shards each fan-out is spread over.
	Spread int `json:"spread,omitempty"`
	// Sharing is for this clone alone, and never in run.json.
	Sharing Sharing `json:"sharing,omitzero"`
	// Review marks a run of the review gate. It is stored in place of the
	// options below, which ForReview sets.
	Review bool `json:"review,omitempty"`

	// Unattended offers agents no supervisor to ask.
	Unattended bool `json:"-"`
	// ShortBudgets gives an agent a small turn and tool budget where it has none.
	ShortBudgets bool `json:"-"`
	// SeparateCaches keeps what commands put in caches from the runs without this option.
	SeparateCaches bool `json:"-"`
	// Disposable says that nothing the agents write is kept, so they are not told what a commit leaves out.
	Disposable bool `json:"-"`
	// Unlisted gives worktrees no branch, which `git push --all` would publish.
	Unlisted bool `json:"-"`
}

// Sharing is what the user has chosen for the sharing of a run that is spread.
type Sharing struct {
	// Remote is a name or an address; empty means the usual one.
	Remote string `json:"remote,omitempty"`
	// WithSnapshot allows sending the uncommitted work that the run started from.
	WithSnapshot bool `json:"withSnapshot,omitempty"`
}

// ForReview returns the options of a run of the review gate.
func (o Options) ForReview() Options {
	o.Review, o.Unattended, o.ShortBudgets = true, true, true
	o.SeparateCaches, o.Disposable, o.Unlisted = true, true, true
	return o
}

// UnmarshalJSON restores the options that Review stands for.
func (o *Options) UnmarshalJSON(text []byte) error {
	type stored Options // without this method
	err := json.Unmarshal(text, (*stored)(o))
	if o.Review {
		*o = o.ForReview()
	}
	return err
}

// RecordedAgent is an agent as the run resolved it. One from the user's own
// folder is private to them, so it has only its hash.
type RecordedAgent struct {
	Hash       string        `json:"hash"`
	Definition *agents.Agent `json:"definition,omitempty"`
}

// EncodeJSON writes JSON as a run stores it, with <, > and & left readable.
func EncodeJSON(value any, indent string) ([]byte, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return bytes.TrimSpace(b.Bytes()), err
}

// ReadRecord reads the run.json of a run's first commit.
func ReadRecord(repo *gitops.Repo, id ID, start gitops.Commit) (record Record, err error) {
	text, err := repo.ReadFile(start.Tree, path.Join(id.Dir(), RecordFile))
	if err != nil {
		return record, err
	}
	// The version is read alone first: a newer format may fit no field of ours.
	var version struct {
		Format int `json:"format"`
	}
	err = source.Unmarshal(text, &version)
	if err == nil && version.Format > Format {
		return record, fmt.Errorf("run %s has format %d, and this git-baton reads up to %d; upgrade it", id, version.Format, Format)
	}
	if err == nil {
		err = source.Unmarshal(text, &record)
	}
	record.Options.Sharing = Sharing{} // a fetched record has no say in what this clone sends, or where
	if err == nil {
		err = record.check(id)
	}
	if err != nil {
		return record, fmt.Errorf("the %s of run %s is damaged: %w; `git log %s` still shows its steps", RecordFile, id, err, id.Ref())
	}
	return record, nil
}

// check fails for a record that no run with this id can have. A fetched one can hold anything.
func (r Record) check(id ID) error {
	switch {
	case r.Options.Spread < 0 || r.Options.Spread > MostShards:
		return fmt.Errorf("it is spread over %d shards", r.Options.Spread)
	case r.Format < 1 || r.ID != id || r.Chain == nil:
		return errors.New("it lacks its format, id or chain")
	}
	for _, ancestor := range r.Ancestors() {
		if !ancestor.Run.Valid() || ancestor.Run == id || ancestor.Entries < 0 {
			return fmt.Errorf("%q cannot be its parent", ancestor.Run)
		}
	}
	switch {
	case r.FollowUp != nil && !r.FollowUp.Run.Valid():
		return fmt.Errorf("%q cannot be the run that it follows up", r.FollowUp.Run)
	case r.Parent != nil && r.Parent.Entries > len(r.Chain.Entries):
		return errors.New("it inherits more entries than its chain has")
	case slices.ContainsFunc(r.Lacked, func(m Missing) bool { return !m.Run.Valid() }):
		return errors.New("it names no run for an item that it lacks")
	}
	return nil
}
