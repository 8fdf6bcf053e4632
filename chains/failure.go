package chains

// OnFailure says what a group does when one of its members fails.
type OnFailure string

// FailGroup, the default, fails the group once the others have finished.
// SkipMember sets the member aside, and merges the rest.
const (
	FailGroup  OnFailure = ""
	SkipMember OnFailure = "skip"
)

// StopWord is how FailGroup is written.
const StopWord = "stop"

// SkipsFailures reports whether the entry is a group or fan-out that goes on without members that fail.
func (e *Entry) SkipsFailures() bool {
	options := e.options()
	return options != nil && options.OnFailure == SkipMember
}

// SkipsFailuresAt is SkipsFailures for the entry at a position.
func (c *Chain) SkipsFailuresAt(position Position) bool {
	entry := c.EntryAt(position)
	return entry != nil && entry.SkipsFailures()
}

func readOnFailure(v value) OnFailure {
	if v.oneOf(StopWord, string(SkipMember)) == string(SkipMember) {
		return SkipMember
	}
	return FailGroup
}

// onFailure refuses what onFailure=skip, or a sample, cannot go with.
func (k *checker) onFailure(entry *Entry) {
	switch {
	case entry.Loop != nil:
		for inner := range allEntries(entry.Loop.Entries) {
			if inner.SkipsFailures() {
				k.problems.Errorf(inner.Pos, "onFailure=skip cannot be inside a loop, whose next round would bury what was set aside; move the group out, or remove the option")
			}
			if inner.FanOut != nil && inner.FanOut.Sample > 0 {
				k.problems.Errorf(inner.Pos, `"sample" cannot be inside a loop, where it would pause every round; move the fan-out out, or remove the option`)
			}
		}
	case !entry.SkipsFailures():
	case entry.options().FailFast:
		k.problems.Errorf(entry.Pos, "failFast ends the group at a failure, and onFailure=skip goes on; remove one of the two")
	case entry.Pick() != MergeAll:
		k.problems.Errorf(entry.Pos, "a group that picks already goes on without the members that fail; remove onFailure")
	}
}
