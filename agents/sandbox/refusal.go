package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/trace"
)

// mostRefusals bounds what is told of one command.
const mostRefusals = 5

// Refusals says what commands were kept from since the last call, and the
// setting that allows each. Refused files are known only from their output.
func (s *Sandbox) Refusals(output string) []string {
	if s.gateway == nil {
		return nil
	}
	var told []string
	for _, rule := range s.refusedServers() {
		told = append(told, s.refusal("a connection to "+rule.String(), "network", rule.String()))
	}
	for _, line := range fileErrors(output) {
		for _, match := range absolutePath().FindAllStringSubmatch(line, -1) {
			if text := s.refusedFile(filepath.Clean(match[1]), line); text != "" && !slices.Contains(told, text) {
				told = append(told, text)
			}
		}
	}
	for _, text := range told {
		trace.Printf("sandbox", "%s", text)
	}
	return told[:min(len(told), mostRefusals)]
}

func (s *Sandbox) refusal(what, key, value string) string {
	return fmt.Sprintf("refused %s; the user can allow it with sandbox.%s = [%q] in %s", what, key, value, s.host.config.File)
}

func (s *Sandbox) refusedServers() []network.Rule {
	rules := s.gateway.Refused()
	for _, address := range s.Commands.Refused() {
		const dns = 53 // what was looked up is in the command's own error
		if rule, err := network.ParseRule(address.String()); err == nil && address.Port() != dns && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// fileErrors returns the first lines of an output that tell of a path which could not be used.
func fileErrors(output string) (lines []string) {
	const most = 100
	signs := []string{"permission denied", "not permitted", "read-only file system", "no such file", "eacces", "erofs", "enoent"}
	for line := range strings.SplitSeq(output, "\n") {
		lower := strings.ToLower(line)
		if len(lines) < most && slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) }) {
			lines = append(lines, line)
		}
	}
	return lines
}

var absolutePath = source.Pattern(`(?:^|[\s'"‘(=])(/[^\s'"’:,()]+)`)

// refusedFile explains an error that names a path, if the policy is its cause.
func (s *Sandbox) refusedFile(path, line string) string {
	path = strings.TrimPrefix(path, s.policy.Root)
	resolved := disk.Resolve(path)
	access := s.policy.Access(resolved)
	_, missing := os.Lstat(path)
	denied := !strings.Contains(strings.ToLower(line), "no such file") && !strings.Contains(line, "ENOENT")
	switch {
	case access == confine.Write || s.Overlaid(resolved) || missing != nil && !denied || disk.Within(resolved, "/proc", "/sys"):
		return ""
	case access.Open() && (!denied || strings.HasPrefix(line, path+":")): // a program names itself first
		return ""
	case disk.Within(resolved, disk.ResolveAll(s.host.config.protected())...):
		return fmt.Sprintf("refused %s: the user's checkout and git-baton's own folders are closed, so use the step's worktree", path)
	case access.Open() || missing != nil:
		return s.refusal("a change to "+path, "write", path)
	}
	return s.refusal("access to "+path, "read", path)
}
