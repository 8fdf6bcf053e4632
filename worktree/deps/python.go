package deps

import (
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/shellword"
)

// What a virtual environment and a conda environment have at their top.
const (
	venvMarker  = "pyvenv.cfg"
	condaMarker = "conda-meta"
)

func (s stack) isPythonEnvironment() bool { return s.holds(venvMarker, condaMarker) }

const sitePackages = "lib*/py*/site-packages/"

// editableFiles are where installers record an editable install's sources.
var editableFiles = []string{
	sitePackages + "*.pth", sitePackages + "*.egg-link", sitePackages + "*editable*.py", sitePackages + "*.dist-info/direct_url.json",
}

func (a adapter) adaptPython() error {
	const compiledFinders = sitePackages + "__pycache__/*editable*.pyc"
	patterns := append([]string{venvMarker, "bin/*", compiledFinders}, editableFiles...)
	return a.dirs.find(append(patterns, sitePackages+"*"), func(name string, e entry) error {
		switch {
		case filepath.Ext(name) == ".pyc":
			// Python would trust it for a finder of the same size and time.
			return whiteOut(filepath.Join(a.to, name), a.folder.Copy)
		case e.kind == fs.ModeSymlink || matchesAny(patterns, name):
			return a.relocate(name, e)
		}
		return nil
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched
	})
}

// fixShebang makes a relocated Python script start through sh if its
// interpreter's new path has a space, or is longer than the kernel reads.
func fixShebang(old, relocated string) string {
	const longest = 255
	oldLine, _, _ := strings.Cut(old, "\n")
	line, script, _ := strings.Cut(relocated, "\n")
	fits := len(line) <= longest && strings.Count(line, " ") == strings.Count(oldLine, " ")
	program := strings.LastIndex(line, "/bin/py")
	if fits || program < 0 || !strings.HasPrefix(line, "#!") {
		return relocated
	}
	interpreter, options, _ := strings.Cut(line[program:], " ")
	quoted := shellword.Quote(line[len("#!"):program] + interpreter)
	// To sh this is a command, and to Python a string.
	return "#!/bin/sh\n'''exec' " + quoted + " " + options + " \"$0\" \"$@\"\n'''\n" + script
}

// pythonsImporting returns the environments in use, outside the checkout, that
// have an editable install of it.
func (env environment) pythonsImporting(checkout string) ([]string, error) {
	candidates := []string{gitops.Getenv(env, "VIRTUAL_ENV"), gitops.Getenv(env, "CONDA_PREFIX")}
	for _, dir := range filepath.SplitList(gitops.Getenv(env, "PATH")) {
		candidates = append(candidates, filepath.Dir(dir))
	}
	slices.Sort(candidates)
	away := map[string]string{}
	for _, alias := range aliases(checkout) {
		away[alias] = "/"
	}
	moved := newMoves(away)
	var found []string
	for _, dir := range slices.Compact(candidates) {
		if !filepath.IsAbs(dir) || !(stack{dir}).isPythonEnvironment() || disk.Within(dir, aliases(checkout)...) {
			continue
		}
		imports := false
		err := stack{dir}.find(editableFiles, func(_ string, e entry) error {
			if !e.kind.IsRegular() {
				return nil
			}
			text, _, err := readText(e.file)
			imports = imports || moved.apply(text) != text
			return err
		})
		if err != nil {
			return nil, err
		}
		if imports {
			found = append(found, filepath.Clean(dir))
		}
	}
	return found, nil
}

// withPoetry activates the checkout's Poetry environment, unless another is
// active. Poetry finds it by the project's path, which a worktree does not have.
func (env environment) withPoetry(checkout string) environment {
	if gitops.Getenv(env, "VIRTUAL_ENV") != "" || !disk.Exists(filepath.Join(checkout, "pyproject.toml")) || disk.Exists(filepath.Join(checkout, ".venv")) {
		return env
	}
	dir := poetryEnvironments()
	sum := sha256.Sum256([]byte(checkout))
	hash := "-" + base64.URLEncoding.EncodeToString(sum[:])[:8]
	// `poetry env use` records its choice among the versions of Python here.
	var chosen map[string]struct{ Minor string }
	text, _ := os.ReadFile(filepath.Join(dir, "envs.toml"))
	_ = toml.Unmarshal(text, &chosen) // without a choice, any will do
	entries, _ := os.ReadDir(dir)     // most people have none
	for _, item := range entries {
		project, version, ours := strings.Cut(item.Name(), hash+"-py")
		if choice, made := chosen[project+hash]; ours && (!made || choice.Minor == version) {
			return append(env, "VIRTUAL_ENV="+filepath.Join(dir, item.Name()))
		}
	}
	return env
}

func poetryEnvironments() string {
	if dir := os.Getenv("POETRY_VIRTUALENVS_PATH"); dir != "" {
		return dir
	}
	if dir := os.Getenv("POETRY_CACHE_DIR"); dir != "" {
		return filepath.Join(dir, "virtualenvs")
	}
	caches, _ := os.UserCacheDir() // without a home there are no environments
	return filepath.Join("/", caches, "pypoetry", "virtualenvs")
}
