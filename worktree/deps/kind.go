package deps

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
)

// kind is what a folder holds, which tells how it must be adapted to a step.
type kind int

const (
	cache kind = iota
	python
	node
	vendored

	// The rest hold build output.
	nodeWithState // of TypeScript or a bundler
	maven
	cargo
	configured // by CMake, Meson or Autoconf, so any file may name the sources
	makeOutput // in a project that has a makefile
	otherOutput
)

func (k kind) isBuildOutput() bool { return k >= nodeWithState }

// needsCopy reports output that is judged by its time alone. An overlay would
// show what the user builds while the step runs, which is newer than its sources.
func (k kind) needsCopy() bool { return k == configured || k == makeOutput }

// kindOf classifies the folder that the worktree at root is to have at name.
func kindOf(root, name string, dirs stack) kind {
	base, parent := path.Base(name), filepath.Join(root, path.Dir(name))
	switch {
	case dirs.isPythonEnvironment():
		return python
	case base == "node_modules" && dirs.holds(".cache", ".tmp"):
		return nodeWithState
	case base == "node_modules":
		return node
	case base == "target" && disk.Exists(filepath.Join(parent, "pom.xml")):
		return maven
	case base == "target" && disk.Exists(filepath.Join(parent, "Cargo.toml")) || dirs.holds(".rustc_info.json"):
		return cargo
	case slices.Contains(strings.Split(name, "/"), "vendor") || path.Ext(base) == ".egg-info":
		return vendored
	case dirs.holds("CMakeCache.txt", "build.ninja", "config.status"):
		return configured
	case stack{root, parent}.holds("Makefile", "makefile", "GNUmakefile"):
		return makeOutput
	}
	return otherOutput
}

// holds reports whether any of the folders has one of the names.
func (s stack) holds(names ...string) bool {
	return slices.ContainsFunc(s, func(dir string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return disk.Exists(filepath.Join(dir, name)) })
	})
}
