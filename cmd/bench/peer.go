package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const piPackage = "@earendil-works/pi-coding-agent"

// peer is a release of pi-subagents, in the release of Pi that goes with it.
type peer struct {
	name, version, pi string
	// scripted says that it has no chains: a parent model must launch a script.
	scripted bool

	modules string
}

func (p *peer) String() string { return p.name }
func (p *peer) title() string  { return "pi-subagents " + p.version }

func (p *peer) install(ctx context.Context, b *bench) error {
	for _, program := range []string{"node", "rg"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the peers need Node 22 and ripgrep: %w", err)
		}
	}
	if b.peers != "" {
		p.modules = filepath.Join(b.peers, p.name, "node_modules")
		return p.installed()
	}
	dir := filepath.Join(b.cache, p.name)
	if p.modules = filepath.Join(dir, "node_modules"); p.installed() == nil {
		return nil
	}
	log.Printf("installing %s in %s", p.title(), dir)
	if _, err := output(exec.CommandContext(ctx, "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund",
		piPackage+"@"+p.pi, "pi-subagents@"+p.version)); err != nil {
		return err
	}
	return p.installed()
}

func (p *peer) installed() error {
	for name, version := range map[string]string{piPackage: p.pi, "pi-subagents": p.version} {
		manifest, err := os.ReadFile(filepath.Join(p.modules, name, "package.json"))
		if err != nil {
			return err
		}
		if found := gjson.GetBytes(manifest, "version").Str; found != version {
			return fmt.Errorf("%s has %s %s, not %s", p.modules, name, found, version)
		}
	}
	return nil
}

func (p *peer) start(ctx context.Context, at *site, m *model) (*exec.Cmd, error) {
	file := filepath.Join(at.pi(), "settings.json")
	settings, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if settings, err = sjson.SetBytes(settings, "packages", []string{filepath.Join(p.modules, "pi-subagents")}); err != nil {
		return nil, err
	}
	err = os.WriteFile(file, settings, 0o600)
	prompt := "/run-chain bench -- login"
	if p.scripted {
		script := filepath.Join(at.home, "flow.js")
		prompt, m.launch = "Run the workflow.", new(toolCall("subagent", arguments{"workflow": script, "async": false}))
		err = errors.Join(err, os.WriteFile(script, []byte(m.workload.script()), 0o600))
	}
	bin := filepath.Join(p.modules, ".bin")
	cmd := at.command(ctx, filepath.Join(bin, "pi"), "-p", prompt)
	cmd.Env = append(cmd.Env, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return cmd, err
}

// script is the workload as a workflow of the newer peer.
func (w workload) script() string {
	script := "let previous = '';\n"
	for _, stage := range w.stages {
		var members []string
		for _, s := range stage {
			// It has no planner, and its oracle comes nearest.
			agent := strings.Replace(s.agent, "planner", "oracle", 1)
			members = append(members, fmt.Sprintf("{key: %q, agent: %q, task: %q + previous, context: 'fresh', worktree: %t}", "s"+s.id, agent, task(s.id), w.isolated()))
		}
		script += fmt.Sprintf("previous = '\\n' + (await runs.all([%s]))[0].output;\n", strings.Join(members, ", "))
	}
	return script + "return 'Done.';\n"
}

// check looks for the writers' files in the checkout or, if they had worktrees,
// in the patches that the peers return. It removes those, for the next run.
func (p *peer) check(ctx context.Context, at *site, m *model, _ string) error {
	if err := m.checkSteps(); err != nil {
		return err
	}
	list, err := output(at.shell(ctx, `find "$HOME" .pi .pi-subagents -name '*.patch' -exec cat {} \; -delete || true`))
	for _, s := range m.workload.writers() {
		file, _ := os.ReadFile(filepath.Join(at.dir, s.file)) // a missing one fails below
		if string(file) != s.content()+"\n" && !strings.Contains(list, "\n+"+s.content()+"\n") {
			err = errors.Join(err, fmt.Errorf("%s is neither in the checkout nor in a patch", s.file))
		}
	}
	return err
}
