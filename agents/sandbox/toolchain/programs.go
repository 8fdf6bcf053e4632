package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/sandbox/confine"
)

// installationParts are the entries that a toolchain keeps beside its programs.
// The folder is not opened whole: one on PATH may be another project's.
const installationParts = "bin sbin lib lib64 libexec include share conf ssl boot jmods jre release man " +
	"pyvenv.cfg conda-meta condabin compiler_compat Cellar Caskroom opt Library Frameworks Resources Python " +
	"etc/conda etc/profile.d etc/ssl etc/ca-certificates etc/openssl@3 x86_64-conda-linux-gnu aarch64-conda-linux-gnu"

// findPrograms opens the folders of a PATH, and what their links lead to.
func (s *Set) findPrograms(path []string) {
	system := confine.Policy{Rules: confine.SystemRules()}.Resolved()
	seen := map[string]bool{}
	// open opens the installation that a folder of programs belongs to, and
	// reports whether that is news.
	open := func(dir string) bool {
		dir = confine.Resolve(dir)
		if seen[dir] || system.Access(dir).Open() {
			return false
		}
		seen[dir] = true
		if slices.Contains([]string{"bin", "sbin", "condabin"}, filepath.Base(dir)) {
			s.openPrefix(filepath.Dir(dir))
		}
		if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
			s.Read = append(s.Read, before+"/node_modules")
		}
		return true
	}
	for _, dir := range path {
		if !filepath.IsAbs(dir) {
			continue
		}
		s.Read = append(s.Read, dir)
		if !open(dir) && filepath.Base(filepath.Dir(dir)) != "local" { // /usr/local/bin often links to a home
			continue
		}
		entries, _ := os.ReadDir(dir) // a PATH may name what is not there
		for _, entry := range entries {
			if entry.Type() != os.ModeSymlink {
				continue
			}
			program := filepath.Join(dir, entry.Name())
			target := confine.Resolve(program)
			if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !system.Access(target).Open() {
				s.Read = append(s.Read, program)
				open(filepath.Dir(target))
			}
		}
	}
}

// openPrefix opens an installation, given the folder that holds its bin.
func (s *Set) openPrefix(prefix string) {
	parts := strings.Fields(installationParts)
	switch home := confine.Resolve(s.home); {
	case prefix == home || prefix == filepath.Join(home, ".local"): // their share and Library are the user's data
		return
	case exists(filepath.Join(prefix, "pkg/tool")): // Go's
		parts = []string{"."}
	case exists(filepath.Join(prefix, ".git")) && !exists(filepath.Join(prefix, "Cellar")):
		parts = []string{"bin", "lib", "libexec", "share"}
	}
	for _, part := range parts {
		s.Read = append(s.Read, filepath.Join(prefix, part))
	}
}

// program returns the path of a program on the user's PATH, or "".
func (s *Set) program(name string) string {
	for _, dir := range filepath.SplitList(s.user.Get("PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && exists(path) {
			return path
		}
	}
	return ""
}
