package deps

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// project is a user's checkout, and the store of a run on it.
type project struct {
	t        testing.TB
	dir      string
	checkout *gitops.Checkout
	store    *Store
	sandbox  Sandbox
	steps    int
}

// bothWays runs a test with copies and, where the system has them, with overlays.
// The checkout is made by a script, and all that it does not ignore is committed.
func bothWays(t *testing.T, checkout string, test func(*testing.T, *project)) {
	t.Parallel()
	for name, overlays := range map[string]bool{"copies": false, "overlays": true} {
		t.Run(name, func(t *testing.T) {
			if overlays && exec.Command("unshare", "-Urm", "true").Run() != nil {
				t.Skip("this system gives no user namespaces")
			}
			p := &project{t: t, dir: resolveDir(t.TempDir()), sandbox: Sandbox{Overlays: overlays}}
			t.Cleanup(func() { p.must(disk.RemoveAll(p.dir)) })
			p.checkout = p.at("repo")
			p.sh(p.dir, "git init -q --template= repo; cd repo; printf '%s\\n' node_modules/ '/target/*' .venv build >.gitignore\n"+checkout+
				"\ngit add -A; git -c user.name=Ada -c user.email=ada@example.com commit -qm First")
			p.sandbox.Env = []string{"PATH=" + os.Getenv("PATH")}
			p.keep()
			test(t, p)
		})
	}
}

func (p *project) keep(patterns ...string) {
	p.store = Open(filepath.Join(p.dir, "layers"), p.checkout, patterns)
}

func (p *project) at(name string) *gitops.Checkout {
	return &gitops.Checkout{Dir: filepath.Join(p.dir, name), GitDir: filepath.Join(p.dir, name, ".git")}
}

func (p *project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) sh(dir, script string) { p.t.Helper(); p.exec(dir, nil, "sh", "-ec", script) }

func (p *project) exec(dir string, env []string, command ...string) {
	p.t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, env
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", command[len(command)-1], err, out)
	}
}

// step is an owner with a worktree of its own.
type step struct {
	*project
	name     string
	worktree *gitops.Checkout
	view     View
}

// begin provides a new worktree with the layers of earlier steps, after running
// the script prepare in it.
func (p *project) begin(prepare string, earlier ...*step) *step {
	p.t.Helper()
	p.steps++
	s := &step{project: p, name: fmt.Sprint("step", p.steps)}
	s.worktree = p.at(s.name)
	p.sh(p.dir, fmt.Sprintf("git clone -q --template= --shared repo %s; cd %[1]s; %s", s.name, prepare))
	var layers []string
	for _, e := range earlier {
		own, err := p.store.Layers(e.name)
		p.must(err)
		layers = append(layers, own...)
	}
	var err error
	s.view, err = p.store.Provide(p.t.Context(), s.name, s.worktree.OwnIndex(), layers, p.sandbox)
	p.must(err)
	return s
}

// run runs a script as a sandbox would. In it, `wipe DIR` removes a mount point too.
func (s *step) run(script string) *step {
	s.t.Helper()
	lines := []string{`wipe() { find "$1" -mindepth 1 -delete; umount "$1" 2>/dev/null || :; rmdir "$1"; }`}
	command := []string{"sh", "-exc"}
	for _, o := range s.view.Overlays {
		command = []string{"unshare", "-Urm", "sh", "-exc"}
		lines = append(lines, fmt.Sprintf("mkdir -p %[1]s; mount -t overlay overlay -o userxattr,lowerdir=%s,upperdir=%s,workdir=%s %[1]s",
			o.Target, strings.Join(o.Lower, ":"), o.Upper, o.Work))
	}
	s.exec(s.worktree.Dir, s.view.Env, append(command, strings.Join(append(lines, script), "\n"))...)
	return s
}

func (s *step) seal() (changed bool) {
	s.t.Helper()
	changed, err := s.store.Seal(s.t.Context(), s.name, s.worktree.OwnIndex())
	s.must(err)
	return changed
}

// step runs a whole step, which must leave no ignored file in its worktree.
func (p *project) step(script string, earlier ...*step) *step {
	p.t.Helper()
	s := p.begin("", earlier...).run(script)
	s.seal()
	p.sh(s.worktree.Dir, `test -z "$(git ls-files --others --ignored --exclude-standard --directory)"`)
	return s
}
