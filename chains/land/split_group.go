package land

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops/disk"
)

// independentSets divides the changed files so that no step's work is divided:
// two files are in one set if a step changed both. The sets are in the order of their paths.
func (l *landing) independentSets(files []string) ([][]string, error) {
	joined := make(disjointSets, len(files))
	for _, name := range files {
		joined[name] = name
	}
	var alone trail.Step // a step that has changed code, and that all later ones build on
	written := map[string]bool{}
	for _, run := range l.rest.Runs {
		for _, step := range run.Steps() {
			if !step.InTip || step.Agent == "" || step.ByUser() || step.Auxiliary() {
				continue
			}
			changes, err := run.ChangesOf(step)
			if err != nil {
				return nil, fmt.Errorf("list the changes of %s: %w", step.ID, err)
			}
			names := slices.DeleteFunc(list.Paths(changes), func(name string) bool { return joined[name] == "" || !trail.IsCode(name) })
			if len(names) == 0 {
				continue
			}
			if isMember := step.ID.Position().Depth() > 0 && step.ID.Position().Last().Kind == chains.Declared; !isMember && alone.ID == "" {
				alone = step
			} else if isMember && alone.ID != "" && !run.Retries(step.ID.Position().Parent()) {
				return nil, &trail.Refusal{
					Reason: fmt.Sprintf("the parts of run %s are not independent: %s builds on what %s changed", l.run.ID, step.ID, alone.ID),
					Remedy: fmt.Sprintf("Nothing was changed. Land that step's files first, with `git baton land %s -- PATH...`, and then split the rest.", l.run.ID.Short()),
				}
			}
			for _, name := range names {
				joined.join(name, names[0])
				written[name] = true
			}
		}
		if err := joinResolved(run, joined); err != nil {
			return nil, err
		}
	}
	// Memory, which is no one step's, goes with the first set.
	first := files[max(0, slices.IndexFunc(files, func(name string) bool { return written[name] }))]
	for _, name := range files {
		if !written[name] {
			joined.join(name, first)
		}
	}
	sets := joined.sets()
	if len(sets) < 2 {
		return nil, &trail.Refusal{
			Reason: fmt.Sprintf("run %s has no independent parts: one step made the change, or its steps changed the same files", l.run.ID),
			Remedy: "Nothing was changed. Land it whole, or some of its paths with `git baton land -- PATH...`.",
		}
	}
	return sets, nil
}

// joinResolved joins the files that a resolver changed to make a group's members fit together.
func joinResolved(run *trail.Run, joined disjointSets) error {
	for _, step := range run.Steps() {
		if !step.InTip || step.Agent == "" || step.ID.Position().Last().Kind != chains.Merging {
			continue
		}
		// Its own work is what none of the sides that it merged has.
		differs := map[string]int{}
		for _, parent := range step.Commit.Parents {
			side, err := run.Repo.ReadCommit(parent)
			if err != nil {
				return fmt.Errorf("read what %s merged: %w", step.ID, err)
			}
			names, err := commitmsg.CodeChanged(run.Repo, side.Tree, step.Commit.Tree)
			if err != nil {
				return err
			}
			for _, name := range names {
				differs[name]++
			}
		}
		first := ""
		for name, sides := range differs {
			if sides == len(step.Commit.Parents) && joined[name] != "" {
				first = cmp.Or(first, name)
				joined.join(name, first)
			}
		}
	}
	return nil
}

// disjointSets leads from each name towards the one that stands for its set.
type disjointSets map[string]string

func (d disjointSets) find(name string) string {
	for d[name] != name {
		d[name] = d[d[name]]
		name = d[name]
	}
	return name
}

func (d disjointSets) join(a, b string) { d[d.find(a)] = d.find(b) }

func (d disjointSets) sets() (sets [][]string) {
	members := map[string][]string{}
	for name := range d {
		members[d.find(name)] = append(members[d.find(name)], name)
	}
	for _, set := range members {
		slices.SortFunc(set, codeFirst)
		sets = append(sets, set)
	}
	slices.SortFunc(sets, func(a, b []string) int { return byFolder(a[0], b[0]) })
	return sets
}

func codeFirst(a, b string) int {
	switch isCode := trail.IsCode(a); {
	case isCode == trail.IsCode(b):
		return byFolder(a, b)
	case isCode:
		return -1
	}
	return 1
}

// byFolder orders paths so that a folder's own files are together, before those of its folders.
func byFolder(a, b string) int {
	return cmp.Or(slices.Compare(foldersOf(a), foldersOf(b)), cmp.Compare(a, b))
}

func foldersOf(name string) []string {
	parts := strings.Split(name, "/")
	return parts[:len(parts)-1]
}

// fileGroup is the files of one branch, and the file or folder that they lie in.
type fileGroup struct {
	files []string
	place string
}

// group makes at most so many groups of sets that are in order. Where there are
// more sets than that, it cuts the largest group in two until there are enough, each
// time between folders that are as far apart as they can be. A folder's own files are
// parted only while they are more than an even share.
func group(sets [][]string, most int) (groups []fileGroup) {
	stretches := [][][]string{sets}
	if len(sets) <= most {
		stretches = slices.Collect(slices.Chunk(sets, 1))
	}
	share := (len(sets) + most - 1) / most
	for len(stretches) < min(most, len(sets)) {
		largest, at := -1, 0
		for i, stretch := range stretches {
			if largest >= 0 && len(stretch) <= len(stretches[largest]) {
				continue
			}
			if cut := bestCut(stretch, share); cut > 0 {
				largest, at = i, cut
			}
		}
		if largest < 0 {
			break
		}
		stretch := stretches[largest]
		stretches = slices.Replace(stretches, largest, largest+1, stretch[:at], stretch[at:])
	}
	for _, stretch := range stretches {
		groups = append(groups, fileGroup{files: slices.Concat(stretch...), place: placeOf(stretch)})
	}
	return groups
}

// bestCut returns where to part a stretch of sets, or 0 if it is to stay whole.
func bestCut(stretch [][]string, share int) (best int) {
	bestDepth, middle := 0, len(stretch)/2
	offCentre := func(at int) int { return max(at-middle, middle-at) }
	for at := 1; at < len(stretch); at++ {
		before, after := foldersOf(stretch[at-1][0]), foldersOf(stretch[at][0])
		if slices.Equal(before, after) {
			continue
		}
		depth := 0
		for depth < min(len(before), len(after)) && before[depth] == after[depth] {
			depth++
		}
		if best == 0 || depth < bestDepth || depth == bestDepth && offCentre(at) < offCentre(best) {
			best, bestDepth = at, depth
		}
	}
	if best == 0 && len(stretch) > share {
		return middle
	}
	return best
}

// placeOf returns the one file of a stretch of sets, or else the folder that holds them, which is "" for the root.
func placeOf(stretch [][]string) string {
	first, last := stretch[0][0], stretch[len(stretch)-1][0]
	folder := path.Dir(first)
	if len(stretch) == 1 && (len(stretch[0]) == 1 || folder == ".") {
		return first
	}
	for ; folder != "."; folder = path.Dir(folder) {
		if disk.Within(last, folder) {
			return folder + "/"
		}
	}
	return ""
}
