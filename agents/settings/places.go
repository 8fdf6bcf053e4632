package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

// Places are the folders that definitions and state live in.
type Places struct {
	Project string // the checkout's root; "" outside a repository
	Home    string
	Pi      string // ~/.pi/agent
	State   string // $XDG_STATE_HOME/git-baton
	Claude  string // ~/.claude
	// Nested are the packages of a monorepo whose definitions apply over the
	// root's, the nearest first. They are relative to Project.
	Nested []string
	// Review leaves out the project's files that are not part of the review policy.
	Review bool
}

// FindPlaces reads the places from the environment.
func FindPlaces(project string) Places {
	// With no home, the user's files must not be sought in the current folder.
	p := Places{Project: project, Home: cmp.Or(os.Getenv("HOME"), "/nonexistent")}
	p.Pi = filepath.Join(p.Home, ".pi", "agent")
	if dir := os.Getenv("PI_CODING_AGENT_DIR"); dir != "" {
		cwd, _ := os.Getwd()
		p.Pi = p.Resolve(cwd, dir)
	}
	p.Claude = filepath.Join(p.Home, ".claude")
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); filepath.IsAbs(dir) {
		p.Claude = dir
	}
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(p.Home, ".local", "state")
	}
	p.State = filepath.Join(state, "git-baton")
	return p
}

// Resolve makes absolute a path written in a file in dir; "~" is the home.
func (p Places) Resolve(dir, path string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(p.Home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Path is a file or folder, and whether it is the project that names it. A
// project comes from strangers, so what it names must lie in the repository.
type Path struct {
	Abs     string
	Project string // the root that confines it; "" for the user's own
}

// InProject returns a path under the checkout's root.
func (p Places) InProject(elem ...string) Path {
	return Path{Abs: p.Project, Project: p.Project}.Join(elem...)
}

// InPi returns a path under the user's Pi folder.
func (p Places) InPi(elem ...string) Path { return Path{Abs: p.Pi}.Join(elem...) }

// Join returns a path below p.
func (p Path) Join(elem ...string) Path {
	p.Abs = filepath.Join(p.Abs, filepath.Join(elem...))
	return p
}

// String names the path for people: a project's is relative to its root.
func (p Path) String() string {
	if rel, err := filepath.Rel(p.Project, p.Abs); p.Project != "" && err == nil {
		return rel
	}
	return p.Abs
}

// Confined fails if a project's path leaves the repository's files, by name
// or through a link. A path that does not exist leaves nothing.
func (p Path) Confined() error {
	if p.Project == "" {
		return nil
	}
	_, err := os.Stat(p.Abs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p.problem(err)
	}
	// Git's own folder holds credentials and is none of the project's files.
	leaves := err == nil && (!p.Inside(p.Project) || p.Inside(filepath.Join(p.Project, ".git")))
	if leaves || !filepath.IsLocal(p.String()) {
		return fmt.Errorf("%s leads outside the repository's files, which a project may not do; copy it in, or name it in your own ~/.pi/agent", p)
	}
	return nil
}

// Inside reports whether p exists and, with all links followed, is dir or lies in it.
func (p Path) Inside(dir string) bool {
	realDir, dirErr := filepath.EvalSymlinks(dir)
	realPath, err := filepath.EvalSymlinks(p.Abs)
	return dirErr == nil && err == nil && disk.Within(realPath, realDir)
}

// Read returns a definition file's text. A missing file matches
// fs.ErrNotExist; any other error is a source.Problem.
func (p Path) Read() (string, error) {
	if _, err := os.Lstat(p.Abs); errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := p.Confined(); err != nil {
		return "", p.problem(err)
	}
	text, err := source.Read(p.Abs)
	if err != nil {
		return "", p.problem(err)
	}
	return text, nil
}

// ReadOptional is Read for a file that counts as empty if it is missing.
func (p Path) ReadOptional() (string, error) {
	text, err := p.Read()
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func (p Path) problem(err error) source.Problem {
	problem, ok := errors.AsType[source.Problem](err)
	if system, isSystem := errors.AsType[*fs.PathError](err); isSystem {
		problem.Message = "cannot be read: " + system.Err.Error()
	} else if !ok {
		problem.Message = strings.TrimPrefix(err.Error(), p.String()+" ")
	}
	problem.File = p.String()
	return problem
}

// folders returns the user's Pi folder and then the project's, which is the
// order in which their files apply.
func (p Places) folders() []Path {
	folders := []Path{p.InPi()}
	for _, root := range slices.Backward(p.Roots()) {
		folders = append(folders, root.Join(".pi"))
	}
	return folders
}

// Create writes a new file. If one is there, the error matches fs.ErrExist.
func (p Path) Create(text string) error {
	if err := p.MakeFolder(); err != nil {
		return err
	}
	f, err := os.OpenFile(p.Abs, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// MakeFolder makes the folder that holds p, never through a link out of a project.
func (p Path) MakeFolder() error {
	for dir := p.Join(".."); p.Project != "" && len(dir.Abs) > len(p.Project); dir = dir.Join("..") {
		if err := dir.Confined(); err != nil {
			return err
		}
	}
	return os.MkdirAll(filepath.Dir(p.Abs), 0o755)
}
