package sandbox

import (
	"maps"
	"os"
	"slices"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/gitops/disk"
)

// sourcePolicy opens the part of what commands can read that holds the source
// of dependencies and toolchains. It is for file tools, which need no sandbox.
func (h *Host) sourcePolicy() confine.Policy {
	toolchains := h.toolchains()
	l := layout{}
	for _, rule := range confine.SystemRules() {
		if rule.Access == confine.Closed {
			l.add(rule.Access, rule.Path)
		}
	}
	l.add(confine.Read, slices.Concat(toolchains.Read, toolchains.Libraries(), toolchains.Sources(), []string{h.config.Caches})...)
	l.add(confine.Closed, slices.Concat(h.config.protected(), toolchains.Credentials, toolchains.Private)...)
	l.add(confine.Closed, slices.Collect(maps.Keys(toolchains.Settings))...)
	return l.policy.Resolved()
}

// IsSource reports whether a path with no links in it belongs to a dependency or a toolchain.
func (h *Host) IsSource(path string) bool { return h.sources().Access(path).Open() }

// SourceDir returns the folder of dependencies, or the toolchain, that holds such a path, or "".
func (h *Host) SourceDir(path string) string {
	if !h.IsSource(path) {
		return ""
	}
	for _, rule := range slices.Backward(h.sources().Rules) {
		if !disk.Within(path, rule.Path) {
			continue
		}
		if info, err := os.Stat(rule.Path); err == nil && info.IsDir() {
			return rule.Path
		}
	}
	return ""
}

// SourceHints names the folders in which an agent is most likely to want source.
func (h *Host) SourceHints() []string { return h.toolchains().Sources() }

// Substitutes reports whether commands have a cache or dependencies of their own at a path.
func (s *Sandbox) Substitutes(path string) bool {
	return s.Overlaid(path) || slices.ContainsFunc(s.policy.Rules, func(rule confine.Rule) bool {
		return rule.Source != "" && disk.Within(path, rule.Path)
	})
}
