// Package merge joins the work of steps that ran side by side. Git merges their
// code; handoffs and memory are joined as text, and never conflict.
package merge

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Conflict is a member whose code does not merge with that of those before it.
// If it is Clean, it is instead the merge of all members, yet to be checked.
type Conflict struct {
	gitops.Merged
	// Number counts the group's conflicts, from 1.
	Number int
	// Earlier holds the members and resolvers merged so far that changed code,
	// or for a merge to be checked all but Member.
	Earlier []trail.Step
	Member  trail.Step
	// Check tests a resolution as the members up to Member were tested alone.
	Check func(ctx context.Context, tree gitops.Hash) (failure, err error)
}

// Resolver returns a finished step whose tree is the conflict's, resolved. For
// a clean merge that passes its Check, it returns the zero Step.
type Resolver func(context.Context, Conflict) (trail.Step, error)

// Checker runs the checks of some members on a tree that holds their merged
// code, and returns the first that fails.
type Checker func(ctx context.Context, members []trail.Step, tree gitops.Hash) (failure, err error)

// Members merges members that started from base, in the order given. It returns
// the merged tree and the steps that resolved conflicts. Where no member has a
// check, check is nil.
func Members(ctx context.Context, run *trail.Run, base gitops.Hash, members []trail.Step, resolve Resolver, check Checker) (tree gitops.Hash, resolvers []trail.Step, err error) {
	// Git merges the code. Handoffs and memory have their own rules, so each
	// side is given the base's before git sees it.
	tree = base
	var earlier []trail.Step
	// settle hands over a conflict between the first count members.
	settle := func(merged gitops.Merged, before []trail.Step, count int) error {
		conflict := Conflict{Merged: merged, Number: len(resolvers) + 1, Earlier: slices.Clip(before), Member: members[count-1]}
		conflict.Check = func(ctx context.Context, tree gitops.Hash) (failure, err error) {
			if check == nil {
				return nil, nil
			}
			return check(ctx, members[:count], tree)
		}
		resolver, err := resolve(ctx, conflict)
		if err != nil || resolver.ID == "" {
			return err
		}
		resolvers, earlier = append(resolvers, resolver), append(earlier, conflict.Member, resolver)
		tree, err = WithNotesOf(run, resolver.Commit.Tree, base)
		return err
	}
	for i, member := range members {
		code, err := WithNotesOf(run, member.Commit.Tree, base)
		if err != nil {
			return tree, nil, err
		}
		if code == base {
			continue
		}
		merged, err := run.Repo.MergeTrees(ctx, base, tree, code)
		if err != nil {
			return tree, nil, fmt.Errorf("merge %s: %w", member.ID, err)
		}
		if merged.Clean() {
			tree, earlier = merged.Tree, append(earlier, member)
		} else if err := settle(merged, earlier, i+1); err != nil {
			return tree, nil, err
		}
	}
	if check != nil {
		// Changes to different lines can still break each other.
		if err := settle(gitops.Merged{Tree: tree}, slices.Concat(members[:len(members)-1], resolvers), len(members)); err != nil {
			return tree, nil, err
		}
	}
	edits, err := joinNotes(run, base, slices.Concat(members, resolvers))
	if err == nil {
		tree, err = run.Repo.EditTree(tree, edits)
	}
	return tree, resolvers, err
}

// WithNotesOf returns the code of tree with the run's folder and the memory of donor.
func WithNotesOf(run *trail.Run, tree, donor gitops.Hash) (gitops.Hash, error) {
	return trail.Transplant(run.Repo, tree, donor, run.ID.Dir(), agents.MemoryDir)
}

// IntoParent merges joined, the work of children that started from base, with the
// files that their parent has now. Those differ from base only when a resumed
// parent makes its call again.
func IntoParent(ctx context.Context, run *trail.Run, base, now, joined gitops.Hash) (gitops.Merged, error) {
	now, err := trail.Transplant(run.Repo, now, base, run.ID.Records()...)
	if err != nil {
		return gitops.Merged{}, err
	}
	return run.Repo.MergeTrees(ctx, base, now, joined)
}

// version is what one member made of a handoff or a memory file.
type version struct {
	chains.Part
	gitops.Change
}

func joinNotes(run *trail.Run, base gitops.Hash, members []trail.Step) (gitops.Edits, error) {
	versions := map[string][]version{}
	for i, member := range members {
		var changes []gitops.Change
		for _, dir := range []string{run.ID.Dir(), agents.MemoryDir} {
			inDir, err := trail.ChangesIn(run.Repo, dir, base, member.Commit.Tree)
			if err != nil {
				return nil, fmt.Errorf("read the handoffs and memory of %s: %w", member.ID, err)
			}
			changes = append(changes, inDir...)
		}
		for _, wrote := range member.Wrote {
			name, same := path.Join(run.ID.Dir(), wrote.Name), gitops.Entry{Mode: gitops.ModeFile, Hash: wrote.Blob}
			if !slices.ContainsFunc(changes, func(c gitops.Change) bool { return c.Path == name }) {
				changes = append(changes, gitops.Change{Path: name, Old: same, New: same})
			}
		}
		for _, change := range changes {
			versions[change.Path] = append(versions[change.Path], version{chains.Part{N: i + 1, Agent: member.Agent}, change})
		}
	}
	edits := gitops.Edits{}
	for name, all := range versions {
		// One member's removal of a file does not take another's text with it.
		files := slices.DeleteFunc(slices.Clone(all), func(v version) bool { return !v.New.IsFile() })
		if len(files) == 0 {
			edits[name] = all[len(all)-1].New
		} else if len(files) == 1 {
			edits[name] = files[0].New
		} else if err := joinFile(run.Repo, edits, name, files); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

func joinFile(repo *gitops.Repo, edits gitops.Edits, name string, versions []version) error {
	var old []byte
	if entry := versions[0].Old; entry.IsFile() {
		var err error
		if old, err = repo.ReadBlob(entry.Hash); err != nil {
			return err
		}
	}
	texts, appended := make([]string, len(versions)), true
	for i, v := range versions {
		text, err := repo.ReadBlob(v.New.Hash)
		if err != nil {
			return err
		}
		texts[i] = string(text)
		appended = appended && len(text) > len(old) && strings.HasPrefix(texts[i], string(old))
	}
	if strings.HasPrefix(name, agents.MemoryDir+"/") {
		return repo.Put(edits, name, []byte(agents.MergeMemory(string(old), texts...)))
	}
	// Where all only added to the file, as to progress.md, its start is kept once.
	if !appended {
		old = nil
	}
	parts := make([]chains.Part, len(versions))
	for i, v := range versions {
		parts[i] = v.Part
		parts[i].Text = strings.TrimSuffix(texts[i][len(old):], "\n")
	}
	return repo.Put(edits, name, []byte(string(old)+chains.JoinParallel(parts)+"\n"))
}
