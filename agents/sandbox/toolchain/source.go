package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
)

// Sources returns the caches that hold dependencies as source, and Go's own source, where they exist.
func (s *Set) Sources() (dirs []string) {
	for _, cache := range s.Caches {
		if cache.HoldsSource {
			dirs = append(dirs, cache.Path)
		}
	}
	if prefix := s.prefixOf("go"); prefix != "" && exists(filepath.Join(prefix, "pkg/tool")) {
		dirs = append(dirs, filepath.Join(prefix, "src"))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !exists(dir) || s.inProject(dir) })
}

// Libraries returns the folders of the system that hold headers and standard
// libraries. Read leaves them out, since commands have all of the system.
func (s *Set) Libraries() []string {
	dirs := strings.Fields("/nix/store /gnu/store /opt/homebrew/Cellar /usr/local/Cellar /Library/Developer /Library/Frameworks /Applications/Xcode.app")
	prefixes := []string{"/usr", "/usr/local", "/opt/homebrew"}
	for _, program := range []string{"python3", "node", "ruby", "rustc", "cc"} {
		if prefix := s.prefixOf(program); prefix != "" {
			prefixes = append(prefixes, prefix)
		}
	}
	for _, prefix := range prefixes {
		dirs = append(dirs, filepath.Join(prefix, "include"), filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "share"))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !system().Access(disk.Resolve(dir)).Open() })
}

// prefixOf returns the folder that holds the bin of a program on the user's PATH, or "".
func (s *Set) prefixOf(name string) string {
	program := s.program(name)
	if program == "" || s.inProject(program) {
		return ""
	}
	return filepath.Dir(filepath.Dir(disk.Resolve(program)))
}
