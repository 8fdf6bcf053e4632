// Package toolchain finds what the user's compilers and package managers need:
// their files, caches, settings, variables and registries, with no credential.
package toolchain

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gitbaton/agents/secrets"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// Set is what the toolchains of one environment need.
type Set struct {
	// Env holds their variables.
	Env Env
	// Read are the files and folders in which they are installed.
	Read []string
	// Caches are the folders that they fill, which may not exist yet.
	Caches []Cache
	// Homes are the folders that mix their caches with credentials, by variable.
	Homes map[string]string
	// Private are the parts of caches that can hold credentials.
	Private []string
	// Credentials are the files in what is open that hold one.
	Credentials []string
	// Settings holds their configuration files, less credentials, by path.
	Settings map[string]string
	// Registries are the addresses that settings and variables name. Those that
	// hold by default come from [Set.Ask].
	Registries []string
	// GoDownloads is the part of Go's module cache that can serve as a proxy.
	GoDownloads string

	user Env
	home string
	// project holds the checkout, if there is one that is not the home.
	project []string
	// lookups are the user's variables, over those of Go's own file.
	lookups Env
	// opened holds the folders of programs whose installations are in Read.
	opened map[string]bool
}

// Cache is a folder that a toolchain fills.
type Cache struct {
	Path string
	// Variables tell the toolchain where it is.
	Variables []string
	// SeedFor names a file. In a project that has it, a cache that takes this
	// one's place starts with its content, so that nothing is downloaded twice.
	SeedFor string
	// HoldsSource says that dependencies lie in it unpacked, for agents to read.
	HoldsSource bool
}

// Find reads the user's variables and files. It runs no program.
func Find(user Env, checkout string) *Set {
	s := &Set{user: user, lookups: user, home: user.Get("HOME"), Settings: map[string]string{}, Homes: map[string]string{}, opened: map[string]bool{}}
	// In a repository of the home folder lie the toolchains too.
	if root := disk.ResolveAll([]string{checkout}); !disk.Within(disk.Resolve(s.home), root...) {
		s.project = root
	}
	s.keepVariables()
	s.readSettings()
	s.findCaches()
	s.findManagers()
	s.findPrograms()
	s.findInterpreters(checkout)
	// A variable or a link may name any folder at all.
	wide := disk.ResolveAll([]string{s.home, os.TempDir(), "/tmp", checkout})
	tooWide := func(path string) bool {
		if !filepath.IsAbs(path) || s.inProject(path) {
			return true
		}
		path = disk.Resolve(path)
		return slices.ContainsFunc(wide, func(dir string) bool { return disk.Within(dir, path) })
	}
	slices.Sort(s.Read)
	s.Read = slices.DeleteFunc(slices.Compact(s.Read), func(path string) bool { return !exists(path) || tooWide(path) })
	s.Caches = slices.DeleteFunc(s.Caches, func(cache Cache) bool { return tooWide(cache.Path) })
	s.findCredentials()
	return s
}

// inProject reports whether a path lies in the checkout, or leads through it.
// A link there can be a stranger's, and point anywhere.
func (s *Set) inProject(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if disk.Within(disk.Resolve(path), s.project...) {
			return true
		}
	}
	return false
}

// findCredentials lists the files of credentials that lie at the top of an
// open folder, as an .npmrc does in nvm's.
func (s *Set) findCredentials() {
	folders := slices.Clone(s.Read)
	for _, cache := range s.Caches {
		folders = append(folders, cache.Path)
	}
	for _, folder := range folders {
		if system().Access(folder).Open() || filepath.Base(folder) == "lib" {
			continue
		}
		entries, _ := os.ReadDir(folder) // it may be a file
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			content := func() string {
				text, _ := source.Read(path) // what cannot be read cannot leak
				return text
			}
			if entry.Type().IsRegular() && secrets.IsCredentialFile(path, content) {
				s.Credentials = append(s.Credentials, path)
			}
		}
	}
}

// at returns the folder that a variable names, or else the usual one.
func (s *Set) at(variable string, usual ...string) string {
	if value := s.lookups.Get(variable); filepath.IsAbs(value) {
		return filepath.Clean(value)
	}
	return filepath.Join(usual...)
}

func (s *Set) configDir() string  { return s.at("XDG_CONFIG_HOME", s.home, ".config") }
func (s *Set) dataDir() string    { return s.at("XDG_DATA_HOME", s.home, ".local/share") }
func (s *Set) cargoHome() string  { return s.at("CARGO_HOME", s.home, ".cargo") }
func (s *Set) gradleHome() string { return s.at("GRADLE_USER_HOME", s.home, ".gradle") }
func (s *Set) pnpmHome() string {
	return s.at("PNPM_HOME", s.native("", s.dataDir()), "pnpm")
}

// native returns the folder of ~/Library that tools use on macOS, or else the other one.
func (s *Set) native(onMac, other string) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(s.home, "Library", onMac)
	}
	return other
}

// findManagers opens the folders of the programs that install toolchains.
func (s *Set) findManagers() {
	home, data := s.home, s.dataDir()
	s.Read = append(s.Read,
		s.at("PYENV_ROOT", home, ".pyenv"), s.at("RBENV_ROOT", home, ".rbenv"), s.at("NODENV_ROOT", home, ".nodenv"),
		s.at("GOENV_ROOT", home, ".goenv"), s.at("RUSTUP_HOME", home, ".rustup"), s.at("NVM_DIR", home, ".nvm"),
		s.at("FNM_DIR", data, "fnm"), s.at("VOLTA_HOME", home, ".volta"), s.at("SDKMAN_DIR", home, ".sdkman"),
		s.at("ASDF_DIR", home, ".asdf"), s.at("ASDF_DATA_DIR", home, ".asdf"), s.at("MISE_DATA_DIR", data, "mise"),
		s.at("UV_PYTHON_INSTALL_DIR", data, "uv/python"), s.at("UV_TOOL_DIR", data, "uv/tools"),
		filepath.Join(s.at("PYTHONUSERBASE", home, ".local"), "lib"), filepath.Join(data, "gem/ruby"),
		filepath.Join(s.gradleHome(), "jdks"), filepath.Join(s.pnpmHome(), "global"),
	)
	const inHome = ".tool-versions .nvmrc .node-version .python-version .ruby-version .asdfrc .jenv .ghcup .gem/ruby .m2/toolchains.xml Library/Python"
	for name := range strings.FieldsSeq(inHome) {
		s.Read = append(s.Read, filepath.Join(home, name))
	}
	for _, name := range pathVariables {
		s.Read = append(s.Read, filepath.SplitList(s.user.Get(name))...)
	}
	// These are installations, which may also hold a user's tokens or databases.
	for _, name := range []string{"CONDA_PREFIX", "CONDA_ROOT", "MAMBA_ROOT_PREFIX", "HOMEBREW_PREFIX"} {
		if prefix := s.at(name); prefix != "" {
			s.openPrefix(prefix)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
