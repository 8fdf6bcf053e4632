package trail

import "slices"

// Lacks returns all that the run's result is without: what the result that its
// chain was started on lacked, and then what is [Run.Missing].
func (r *Run) Lacks() ([]Missing, error) {
	missing, err := r.Missing()
	return slices.Concat(r.Lacked, missing), err
}

// LacksForNewChain returns the [Record.Lacked] of another chain that starts on the run's tip.
func (r *Run) LacksForNewChain() ([]Missing, error) {
	byGroup, err := r.unsettled()
	return slices.Concat(r.Lacked, slices.Concat(byGroup...)), err
}

// unsettled is missingByGroup with each member's Run. A follow-up on its parent's
// result lacks what that did, until it has itself run the group again.
func (r *Run) unsettled() ([][]Missing, error) {
	byGroup, merged, err := r.missingByGroup()
	if err != nil {
		return nil, err
	}
	for _, missing := range byGroup {
		for i := range missing {
			missing[i].Run = r.ID
		}
	}
	if r.from == nil || r.Parent.Kind != Retried && r.Parent.Kind != Continued {
		return byGroup, nil
	}
	earlier, err := r.from.unsettled()
	return append(byGroup[:merged], earlier[min(merged, len(earlier)):]...), err
}

// MissingFrom returns what the last runs of a line, given oldest first, have left undone.
func MissingFrom(runs []*Run) ([]Missing, error) {
	last := runs[len(runs)-1]
	lacks, err := last.Lacks()
	return slices.DeleteFunc(lacks, func(m Missing) bool {
		return !slices.ContainsFunc(runs, func(run *Run) bool { return run.ID == m.In(last.ID) })
	}), err
}

// ToRetry returns the newest run whose follow-up tries again some of what a run lacks.
func ToRetry(run ID, lacks []Missing) ID {
	if len(lacks) == 0 {
		return run
	}
	return lacks[len(lacks)-1].In(run)
}
