package trail

import "gitbaton/chains"

// instructionsAt returns the position after which the user has their say while a
// group is under way. It lies before the group's resolvers, which count from 1.
func instructionsAt(group chains.Position) chains.Position { return group.In(chains.Merging, 0) }

// Instructions returns what the user has told a group's members while the run was
// not running, in order. The text of each is its OutputFile.
func (r *Run) Instructions(group chains.Position) []Step { return r.UserSteps(instructionsAt(group)) }

// Instruct records text, whose keys must be masked, for the members of a group that
// have yet to start, in any clone. The commit stays off the tip until the merge,
// so that all the members start from the same one.
func (r *Run) Instruct(group chains.Position, by Speaker, title, text string) error {
	work := r.UserWork(instructionsAt(group), by, title, nil)
	work.Files = map[string]string{OutputFile: text}
	r.Repo.AwaitPruning()
	instruction, err := r.Commit(work)
	if err != nil {
		return err
	}
	return r.Keep(instruction)
}
