package settings

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/sandbox/network"
)

// ApprovalKind tells when an approval is needed.
type ApprovalKind string

// The things that a project can ask for.
const (
	ApproveCopy       ApprovalKind = "copy"       // needed by every run
	ApproveProject    ApprovalKind = "project"    // needed by every run, if the user trusts no project by default
	ApproveNetwork    ApprovalKind = "network"    // needed by a run that has commands
	ApproveKeep       ApprovalKind = "keep"       // needed by every run
	ApprovePackages   ApprovalKind = "packages"   // needed by a step that runs in Pi
	ApproveMCP        ApprovalKind = "mcp"        // needed by a step that uses the project's servers
	ApproveExtensions ApprovalKind = "extensions" // needed by the agent that names them
)

// Approval is something that a project asks for and only the user can grant.
// It holds for one project and for as long as the content stays the same.
type Approval struct {
	Kind ApprovalKind `json:"kind,omitempty"`
	What string       `json:"what"`
	Hash string       `json:"hash"`
}

// NewApproval covers the words shown to the user and the content of paths.
func NewApproval(kind ApprovalKind, what string, paths ...Path) Approval {
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %q\n", kind, what)
	seen := map[string]bool{}
	for _, path := range paths {
		hashTree(sum, path, seen)
	}
	return Approval{Kind: kind, What: what, Hash: fmt.Sprintf("%x", sum.Sum(nil))}
}

// hashTree writes what lies at root, through links that stay in the
// repository. What cannot be read counts as its error, so that the hash
// changes once it can.
func hashTree(sum io.Writer, root Path, seen map[string]bool) {
	resolved, err := filepath.EvalSymlinks(root.Abs)
	fmt.Fprintf(sum, "%q %q\n", root, resolved)
	if err != nil || seen[resolved] || root.Confined() != nil {
		return
	}
	seen[resolved] = true
	_ = filepath.WalkDir(resolved, func(path string, entry fs.DirEntry, err error) error {
		switch rel, _ := filepath.Rel(resolved, path); {
		case err != nil:
			fmt.Fprintln(sum, err)
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			hashTree(sum, root.Join(rel), seen)
		case entry.Type().IsRegular():
			content := sha256.New()
			f, err := os.Open(path)
			if err == nil {
				defer f.Close()
				_, err = io.Copy(content, f)
			}
			fmt.Fprintf(sum, "%q %x %v\n", rel, content.Sum(nil), err)
		}
		return nil
	})
}

// Approvals returns what the project's settings ask for, of the given kinds
// or else of all.
func (s *Settings) Approvals(kinds ...ApprovalKind) []Approval {
	if s.Project == "" {
		return nil
	}
	if len(kinds) == 0 {
		kinds = []ApprovalKind{ApproveProject, ApproveCopy, ApproveKeep, ApproveNetwork, ApprovePackages, ApproveMCP}
	}
	var asked []Approval
	for _, kind := range kinds {
		switch {
		case kind == ApproveProject && s.Limits.DistrustProjects && len(s.Nested)+len(s.InProject().glob(definitionFolders)) > 0:
			asked = append(asked, NewApproval(kind, `use this project's agents, chains and settings, though your defaultProjectTrust is "never"`))
		case kind == ApproveKeep && len(s.projectKeep) > 0:
			asked = append(asked, NewApproval(kind, fmt.Sprintf("show commands the ignored folders %q (.pi/baton.toml)", s.projectKeep)))
		case kind == ApproveCopy && s.projectCopy && len(s.Worktree.Copy) > 0:
			asked = append(asked, NewApproval(kind, fmt.Sprintf("hand agents the ignored files %q (.pi/baton.toml)", s.Worktree.Copy)))
		case kind == ApproveNetwork && len(s.Sandbox.ProjectNetwork) > 0:
			asked = append(asked, NewApproval(kind, fmt.Sprintf("let commands connect to %q (.pi/baton.toml)", s.Sandbox.ProjectNetwork)))
		case kind == ApprovePackages && len(s.projectPackages)+len(s.projectCode) > 0:
			what := "let Pi load the project's extensions"
			if len(s.projectPackages) > 0 {
				what += " and the packages " + strings.Join(s.projectPackages, ", ")
			}
			asked = append(asked, NewApproval(kind, what+", outside the sandbox ("+strings.Join(s.projectCodeFiles, ", ")+")", s.projectCode...))
		case kind == ApproveMCP:
			for _, file := range s.MCPFiles() {
				asked = append(asked, NewApproval(kind, fmt.Sprintf("start the MCP servers of %s, outside the sandbox", file), file))
			}
		}
	}
	return asked
}

// Approved tells whether the user has granted a in this project.
func (s *Settings) Approved(a Approval) bool {
	_, err := os.Stat(s.approvalFile(a))
	return err == nil
}

// Approve records the user's consent. Each approval is a file of its own, so
// that two processes never lose each other's.
func (s *Settings) Approve(approvals ...Approval) error {
	for _, a := range approvals {
		if err := os.MkdirAll(s.approvalDir(), 0o700); err != nil {
			return fmt.Errorf("record the approval: %w", err)
		}
		if err := os.WriteFile(s.approvalFile(a), []byte(s.Project+"\n"+a.What+"\n"), 0o600); err != nil {
			return fmt.Errorf("record the approval: %w", err)
		}
	}
	return nil
}

// Revoke forgets all that was approved in this project.
func (s *Settings) Revoke() error { return os.RemoveAll(s.approvalDir()) }

func (s *Settings) approvalDir() string {
	return filepath.Join(s.State, "approved", fmt.Sprintf("%x", sha256.Sum256([]byte(s.Project))))
}

func (s *Settings) approvalFile(a Approval) string {
	return filepath.Join(s.approvalDir(), fmt.Sprintf("%x", sha256.Sum256([]byte(a.Hash))))
}

// NetworkRules returns what the user has opened, and what they have approved of the project's.
func (s *Settings) NetworkRules() (rules []network.Rule) {
	hosts := s.Sandbox.Network
	if slices.ContainsFunc(s.Approvals(ApproveNetwork), s.Approved) {
		hosts = slices.Concat(hosts, s.Sandbox.ProjectNetwork)
	}
	for _, host := range hosts {
		rule, _ := network.ParseRule(host) // setNetwork has checked it
		rules = append(rules, rule)
	}
	return rules
}
