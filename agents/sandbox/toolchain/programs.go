package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/gitops/disk"
)

// installationParts are the entries that a toolchain keeps beside its programs.
// The folder is not opened whole: one on PATH may be another project's.
const installationParts = "bin sbin lib lib64 libexec include share conf ssl boot jmods jre release man " +
	"pyvenv.cfg conda-meta condabin compiler_compat Cellar Caskroom opt Library Frameworks Resources Python " +
	"etc/conda etc/profile.d etc/ssl etc/ca-certificates etc/openssl@3 x86_64-conda-linux-gnu aarch64-conda-linux-gnu"

// system is what is open in any case.
var system = sync.OnceValue(func() confine.Policy { return confine.Policy{Rules: confine.SystemRules()}.Resolved() })

// findPrograms opens the folders on the PATH, and what their links lead to.
func (s *Set) findPrograms() {
	seen := map[string]bool{}
	for _, dir := range filepath.SplitList(s.user.Get("PATH")) {
		if !filepath.IsAbs(dir) || seen[dir] || s.inProject(dir) {
			continue
		}
		seen[dir] = true
		s.Read = append(s.Read, dir)
		resolved := disk.Resolve(dir)
		if !system().Access(resolved).Open() {
			s.openInstallation(resolved)
		} else if filepath.Base(filepath.Dir(dir)) != "local" { // /usr/local/bin often links to a home
			continue
		}
		entries, _ := os.ReadDir(dir) // a PATH may name what is not there
		for _, entry := range entries {
			if entry.Type() != os.ModeSymlink {
				continue
			}
			link := filepath.Join(dir, entry.Name())
			if target, ok := closedProgram(link); ok {
				s.Read = append(s.Read, link)
				s.openInstallation(filepath.Dir(target))
			}
		}
	}
}

// findInterpreters opens the Python that the checkout's environment was made with.
func (s *Set) findInterpreters(checkout string) {
	for _, environment := range []string{filepath.Join(checkout, ".venv"), filepath.Join(checkout, "venv"), s.user.Get("VIRTUAL_ENV")} {
		target, ok := closedProgram(filepath.Join(environment, "bin/python"))
		if ok && filepath.IsAbs(environment) && strings.HasPrefix(filepath.Base(target), "py") {
			s.openInstallation(filepath.Dir(target))
		}
	}
}

// closedProgram returns where a link leads, if that is a program which is not the system's.
func closedProgram(link string) (target string, ok bool) {
	target = disk.Resolve(link)
	info, err := os.Stat(target)
	return target, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !system().Access(target).Open()
}

// openInstallation opens the installation that a folder of programs belongs to.
func (s *Set) openInstallation(dir string) {
	if before, _, found := strings.Cut(dir+"/", "/node_modules/"); found {
		s.Read = append(s.Read, before+"/node_modules")
	}
	if slices.Contains([]string{"bin", "sbin", "condabin"}, filepath.Base(dir)) && !s.opened[dir] {
		s.opened[dir] = true
		s.openPrefix(filepath.Dir(dir))
	}
}

// openPrefix opens an installation, given the folder that holds its bin.
func (s *Set) openPrefix(prefix string) {
	parts := strings.Fields(installationParts)
	switch home := disk.Resolve(s.home); {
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
