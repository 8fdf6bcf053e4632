//go:build peers

package runtime_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/runtime/pi"
	"gitbaton/agents/session"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/gitops/must"
)

func init() { runtimes = append(runtimes, pi.Runtime{}) }

const probeExtension = `
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { realpathSync, writeFileSync } from "node:fs";
import { Type } from "typebox";

export default function (pi: ExtensionAPI) {
	pi.on("session_shutdown", () => writeFileSync("shut-down", "in good order"));
	for (const name of ["Probe", "unlisted", "read", "subagent"]) {
		pi.registerTool({
			name, label: name, description: name, parameters: Type.Object({ path: Type.String() }),
			async execute(_id: string, args: { path: string }, _signal, _update, ctx) {
				const text = name + " saw " + args.path + " in " + process.cwd() + " and " + realpathSync(ctx.cwd) + " key=" + process.env.DEEPSEEK_API_KEY + " git=" + process.env.GIT_DIR;
				return { content: [{ type: "text", text }], details: {} };
			},
		});
	}
}
`

func TestPiExtension(t *testing.T) {
	f := newFixture(t, pi.Runtime{})
	t.Setenv("DEEPSEEK_API_KEY", "another-providers-key")
	t.Setenv("GIT_DIR", f.ProjectDir)
	must.Write(t, filepath.Join(f.ProjectDir, "tools", "probe.ts"), probeExtension)
	f.Agent.SubagentOnlyExtensions = []string{"./tools/probe.ts"}
	f.Agent.Tools = []string{"read", "probe"}
	f.Agent.ToolBudget = &agents.ToolBudget{Hard: 2, Block: []string{"*"}}
	f.offer("read", nil)
	f.Models[0].Thinking = "high"
	f.script(calls("Probe", "read", "unlisted", "Probe"), reply{Text: "Done."})
	f.answers("Done.", 2)
	dir, err := filepath.EvalSymlinks(f.Dir)
	must.Succeed(t, err)
	f.heard(1, "Probe saw a.go in "+dir+" and "+dir+" key=undefined git=undefined", "read ran", "Probe is no longer available")
	if got := must.Read(t, filepath.Join(f.Dir, "shut-down")); got != "in good order" {
		t.Errorf("the extension's last word: %q", got)
	}
	first := f.server.Requests()[0]
	if slices.Sort(first.Tools); !slices.Equal(first.Tools, []string{"Probe", "read"}) {
		t.Errorf("offered %v", first.Tools)
	}
	if !strings.Contains(string(first.Body), `"reasoning_effort":"high"`) {
		t.Errorf("no thinking level in %s", first.Body)
	}
}

func TestPiDefaultToolsIncludeThoseOfExtensions(t *testing.T) {
	f := newFixture(t, pi.Runtime{})
	must.Write(t, filepath.Join(f.ProjectDir, "probe.ts"), probeExtension)
	must.Write(t, filepath.Join(f.ProjectDir, ".pi/agents/prober.md"), "---\nextensions: probe.ts\n---\nProbe.\n")
	config, err := settings.Load(settings.FindPlaces(f.ProjectDir))
	must.Succeed(t, err)
	f.Agent, err = agents.Load(config).Get("prober")
	must.Succeed(t, err)
	f.Workspace = tools.Open(tools.Config{Root: f.Dir, Secrets: f.Registry.Secrets()})
	defer f.Workspace.Close()
	f.Tools = f.Workspace.Tools([]string{"read", "write"})
	f.script(reply{Calls: []modeltest.Call{
		{Name: "write", Args: `{"path":"notes/a.txt","content":"扫描"}`},
		{Name: "write", Args: `{"path":"../outside.txt","content":"x"}`},
	}}, reply{Text: "Done."})
	f.answers("Done.", 2)
	offered := slices.Sorted(slices.Values(f.server.Requests()[0].Tools))
	if !slices.Equal(offered, []string{"Probe", "read", "unlisted", "write"}) {
		t.Errorf("offered %v", offered)
	}
	if got := must.Read(t, filepath.Join(f.Dir, "notes/a.txt")); got != "扫描" {
		t.Errorf("wrote %q", got)
	}
	if _, err := os.Stat(filepath.Join(f.Dir, "../outside.txt")); err == nil {
		t.Error("write left its folder")
	}
}

func TestPiLoadsNothingElse(t *testing.T) {
	f := newFixture(t, pi.Runtime{})
	const stray = `throw new Error("a stray extension was loaded");`
	must.Write(t, filepath.Join(f.home, ".pi/agent/extensions/a.ts"), stray)
	must.Write(t, filepath.Join(f.home, ".pi/agent/settings.json"), `{"defaultProjectTrust":"always"}`)
	must.Write(t, filepath.Join(f.home, ".pi/agent/APPEND_SYSTEM.md"), "STRAY")
	must.Write(t, filepath.Join(f.Dir, ".pi/extensions/b.ts"), stray)
	must.Write(t, filepath.Join(f.Dir, "pkg/extensions/c.ts"), stray)
	must.Write(t, filepath.Join(f.Dir, ".pi/settings.json"), `{"packages":["../pkg"],"sessionDir":"sessions"}`)
	must.Write(t, filepath.Join(f.Dir, ".pi/APPEND_SYSTEM.md"), "STRAY")
	must.Write(t, filepath.Join(f.Dir, "AGENTS.md"), "STRAY")
	command := must.Write(t, filepath.Join(f.Dir, ".pi/commands/old.md"), "STRAY")
	f.script(reply{Text: "Done."})
	f.answers("Done.", 1)
	if request := f.server.Requests()[0]; strings.Contains(string(request.Body), "STRAY") || len(request.Tools) > 0 {
		t.Errorf("%s", request.Body)
	}
	if _, err := os.Stat(command); err != nil {
		t.Errorf("Pi changed the worktree: %v", err)
	}
}

func TestPiBrokenExtensionIsNoReasonToFallBack(t *testing.T) {
	f := newFixture(t, pi.Runtime{})
	f.Agent.Extensions = []string{must.Write(t, filepath.Join(f.ProjectDir, "broken.ts"), `throw new Error("oops");`)}
	if _, err := f.failure("broken.ts"); errors.Is(err, models.ErrUnavailable) {
		t.Error(err)
	}
	f.requested(0)
}

func TestPiOpensANativeTranscript(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.offer("write", nil)
	f.script(calls("write"), reply{Text: "Done.", Cut: true, Times: 1}, reply{Text: "Again."})
	f.answers("Done.", 3)
	cmd := exec.Command("pi", "--print", "--session", f.Transcript)
	cmd.Dir, cmd.Stdin = f.Dir, strings.NewReader("And now?")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Again.") {
		t.Fatalf("%v: %s", err, out)
	}
	f.heard(3, "Do the task.", "write ran", "Done.", "And now?")
	if messages, err := session.Read(f.Transcript); len(messages) != 6 {
		t.Errorf("after Pi added to it: %+v, %v", messages, err)
	}
}

// The extension starts a process that holds a FIFO open, so reading the FIFO
// ends only when that process has gone.
const daemonExtension = `
import { spawn } from "node:child_process";
import { openSync } from "node:fs";
export default function () {
	spawn("sleep", ["600"], { stdio: ["ignore", openSync("fifo", "w"), "ignore"] });
}
`

func TestPiDiesWithItsStep(t *testing.T) {
	for _, how := range []string{"answer", "cancel"} {
		t.Run(how, func(t *testing.T) {
			f := newFixture(t, pi.Runtime{})
			f.Agent.Extensions = []string{must.Write(t, filepath.Join(f.ProjectDir, "daemon.ts"), daemonExtension)}
			fifo := filepath.Join(f.Dir, "fifo")
			must.Succeed(t, exec.Command("mkfifo", fifo).Run())
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			gone := make(chan error, 1)
			go func() { _, err := os.ReadFile(fifo); gone <- err }()
			switch f.script(reply{Text: "Done."}); how {
			case "answer":
				f.answers("Done.", 1)
			case "cancel":
				f.script(reply{Delay: time.Hour})
				f.onRequest(cancel)
				if _, err := runtime.Run(ctx, f.Job); !errors.Is(err, context.Canceled) {
					t.Error(err)
				}
			}
			must.Succeed(t, <-gone)
		})
	}
}
