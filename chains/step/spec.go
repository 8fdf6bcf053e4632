package step

import (
	"path"
	"path/filepath"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Spec is one step, and where in the run it stands.
type Spec struct {
	Position chains.Position
	Step     *chains.Step
	// Base is the commit that it starts from.
	Base  gitops.Commit
	Depth Depth
	// Advance puts its commit on the run's tip; otherwise that is kept for a join.
	// Last says that the run is complete once it is.
	Advance, Last bool
	// Outputs are those of the steps before it. Without them its task is plain text.
	Outputs *Outputs
	// Values are the variables, other than its item, of a step that has no Outputs.
	Values map[string]string
	// Item is its element of FanOut's list.
	Item   *chains.Item
	FanOut *chains.FanOut
	// Conflict is what a resolver is to resolve.
	Conflict *merge.Conflict
	// Follows is the earlier step whose work it takes up.
	Follows *trail.FollowUp

	// parent is the step that delegated it, and call tells by which tool call.
	parent *attempt
	call   string
}

// ID returns the step's id.
func (s Spec) ID() chains.StepID { return s.Position.Step(s.Step.Name()) }

// IsChild reports whether an agent delegated the step.
func (s Spec) IsChild() bool { return s.parent != nil }

// Sides returns the steps whose conflict a resolver resolves, the later side last.
func (s Spec) Sides() []trail.Step {
	if s.Conflict == nil {
		return nil
	}
	return append(slices.Clone(s.Conflict.Earlier), s.Conflict.Member)
}

// given returns the tree that the step is given.
func (s Spec) given() gitops.Hash {
	if s.Conflict != nil {
		return s.Conflict.Tree
	}
	return s.Base.Tree
}

// fromCwd returns a path of the repository as the step would name it.
func (s Spec) fromCwd(name string) string {
	relative, err := filepath.Rel(path.Clean(s.Step.Cwd), name)
	if err != nil {
		return name
	}
	return relative
}

// The variables that a step's commands get, for a git-baton that they start.
const (
	// DepthVariable and MaxDepthVariable carry a Depth. Other tools set them too.
	DepthVariable    = "PI_SUBAGENT_DEPTH"
	MaxDepthVariable = "PI_SUBAGENT_MAX_DEPTH"
	// RunVariable names the run's local folder.
	RunVariable = "BATON_RUN_DIR"
)

// Depth is how many agents lie between a step and the user, itself included, and how many may.
type Depth struct{ Level, Limit int }

// Tightened returns d with a lower limit. One that is nil or negative changes nothing.
func (d Depth) Tightened(limit *int) Depth {
	if limit != nil && *limit >= 0 {
		d.Limit = min(d.Limit, *limit)
	}
	return d
}
