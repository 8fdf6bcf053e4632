//go:build peers

package pi

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/gitops/must"
)

// The extension starts a process that holds a FIFO open, so reading the FIFO
// ends only when that process has gone.
const daemonExtension = `
import { spawn } from "node:child_process";
import { openSync } from "node:fs";
export default function () {
	spawn("sleep", ["600"], { stdio: ["ignore", openSync("fifo", "w"), "ignore"] });
}
`

// killed closes its pipes at the first request, which is all that Pi sees of kill -9.
type killed struct {
	Runtime
	t *testing.T
}

func (k killed) Advance(ctx context.Context, c *runtime.Conversation, choice models.Choice) (bool, error) {
	cmd, err := command(ctx, c, choice, k.t.TempDir())
	must.Succeed(k.t, err)
	b, err := startBridge(cmd, c, choice)
	must.Succeed(k.t, err)
	c.Job.OnEvent = func(runtime.Event) { b.close() }
	_, err = b.serve(ctx)
	if cmd.Wait() == nil {
		k.t.Error("Pi ran to its end")
	}
	return true, err
}

func TestPiDiesWithGitBaton(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	piDir := filepath.Join(home, ".pi", "agent")
	t.Setenv("HOME", home)
	t.Setenv("PI_CODING_AGENT_DIR", piDir)
	t.Setenv("PI_OFFLINE", "1")
	t.Setenv("PI_TELEMETRY", "0")
	server, err := modeltest.Start()
	must.Succeed(t, err)
	defer server.Close()
	server.On("Do the task.", modeltest.Reply{Text: "Done."})
	must.Succeed(t, server.WriteHome(piDir))
	registry, err := models.Open(models.Config{Dir: piDir})
	must.Succeed(t, err)
	choice, err := registry.Resolve("scripted/default", "")
	must.Succeed(t, err)

	extension, fifo := filepath.Join(home, "daemon.ts"), filepath.Join(dir, "fifo")
	must.Succeed(t, os.WriteFile(extension, []byte(daemonExtension), 0o600))
	must.Succeed(t, exec.Command("mkfifo", fifo).Run())
	gone := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(fifo)
		gone <- err
	}()
	_, err = runtime.Run(t.Context(), runtime.Job{
		Agent: &agents.Agent{Name: "tester", Extensions: []string{extension}}, Prompt: "Do the task.",
		Models: []models.Choice{choice}, Registry: registry, Runtime: killed{t: t},
		Dir: dir, Transcript: filepath.Join(t.TempDir(), "1.jsonl"),
	})
	must.Succeed(t, err)
	must.Succeed(t, <-gone)
}
