package merge

import (
	"fmt"
	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"path"
	"slices"
	"strings"
)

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
