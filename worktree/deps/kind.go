package deps

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// kind is what a folder holds, which tells how it must be suited to a step.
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
	made       // in a project that has a makefile
	otherOutput
)

func (k kind) isBuildOutput() bool { return k >= nodeWithState }

// needsCopy reports output that is judged by its time alone. An overlay would
// show what the user builds while the step runs, which is newer than its sources.
func (k kind) needsCopy() bool { return k == configured || k == made }

// kindOf classifies the folder that the worktree at root is to have at name.
func kindOf(root, name string, dirs stack) kind {
	holds := func(dirs []string, names ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) })
		})
	}
	base, parent := path.Base(name), filepath.Join(root, path.Dir(name))
	switch {
	case holds(dirs, venvMarker, condaMarker):
		return python
	case base == "node_modules" && holds(dirs, ".cache", ".tmp"):
		return nodeWithState
	case base == "node_modules":
		return node
	case base == "target" && exists(filepath.Join(parent, "pom.xml")):
		return maven
	case base == "target" && exists(filepath.Join(parent, "Cargo.toml")) || holds(dirs, ".rustc_info.json"):
		return cargo
	case slices.Contains(strings.Split(name, "/"), "vendor") || path.Ext(base) == ".egg-info":
		return vendored
	case holds(dirs, "CMakeCache.txt", "build.ninja", "config.status"):
		return configured
	case holds([]string{root, parent}, "Makefile", "makefile", "GNUmakefile"):
		return made
	}
	return otherOutput
}
