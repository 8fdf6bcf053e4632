// Package pi is the runtime in which the Pi program makes the requests, for
// agents that have Pi extensions or use a login that Pi holds.
package pi

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/session"
	"gitbaton/agents/tools"
	"gitbaton/gitops"
)

//go:embed bridge.js
var bridgeScript string

//go:embed continue.md
var continueNote string

// shutdownGrace is how long Pi's extensions have to shut down.
const shutdownGrace = 2 * time.Second

// Find returns the path of the pi program.
func Find() (string, error) {
	path, err := exec.LookPath("pi")
	if err != nil {
		return "", errors.New("pi is not on PATH; install it with `npm install -g @earendil-works/pi-coding-agent`")
	}
	return filepath.Abs(path)
}

// Runtime starts Pi with an extension, bridge.js, that hands tool calls and turns back to us.
type Runtime struct{}

// Name is "pi".
func (Runtime) Name() string { return "pi" }

// HostsExtensions is true.
func (Runtime) HostsExtensions() bool { return true }

// Check fails if Pi is not installed, or the agent names an extension on disk that is not there.
func (Runtime) Check(agent *agents.Agent, projectDir string) error {
	if _, err := Find(); err != nil {
		return fmt.Errorf("the agent %s runs through Pi: %w", agent.Name, err)
	}
	for _, extension := range agent.AllExtensions() {
		path := extensionSource(projectDir, extension)
		if _, err := os.Stat(path); filepath.IsAbs(path) && err != nil {
			return fmt.Errorf("%s: the extension %s is not at %s; give its path from that file, or from the checkout", agent.Source, extension, path)
		}
	}
	return nil
}

// Advance has one Pi process carry the conversation to its end.
func (Runtime) Advance(ctx context.Context, c *runtime.Conversation, choice models.Choice) (done bool, err error) {
	job := c.Job
	if job.Ready != nil {
		if err := job.Ready(ctx); err != nil {
			return false, err
		}
	}
	// The folder holds code that runs outside the sandbox, so it lies beside the
	// transcript and not among the temporary files that commands can write.
	scratch, err := filepath.Abs(job.Transcript + ".pi")
	if err != nil {
		return false, fmt.Errorf("find the folder for pi: %w", err)
	}
	defer os.RemoveAll(scratch)
	alive, stop := context.WithCancel(ctx)
	defer stop()
	cmd, err := command(alive, c, choice, scratch)
	if err != nil {
		return false, err
	}
	var stderr tools.Tail
	cmd.Stderr = &stderr
	b, err := startBridge(cmd, c, choice)
	if err != nil {
		return false, fmt.Errorf("start pi: %w", err)
	}
	exited := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // what extensions left running, if anything
		b.close()
		exited <- err
	}()
	done, err = b.serve(ctx)
	if done || err != nil {
		stop()
		<-exited
		return done, err
	}
	status := <-exited
	return false, b.explainExit(cmd.ProcessState, status, stderr.String())
}

// explainExit says why Pi ended before the job was done.
func (b *bridge) explainExit(state *os.ProcessState, status error, stderr string) error {
	message := b.job.Registry.Mask(stderr)
	switch {
	case b.failure != "":
		return b.unavailable(b.job.Registry.Mask(b.failure))
	case !b.requested && !strings.Contains(message, "Failed to load extension"):
		// Pi stops before its first request for an unknown model or a missing login.
		return b.unavailable(cmp.Or(message, fmt.Sprint(status)))
	}
	return fmt.Errorf("pi ended without an answer (%s): %s", state, message)
}

// command prepares Pi to go on from the transcript. Pi gets a copy of it,
// since it would write keys unmasked and return to the folder named in it.
func command(ctx context.Context, c *runtime.Conversation, choice models.Choice, scratch string) (*exec.Cmd, error) {
	job := c.Job
	pi, err := Find()
	if err != nil {
		return nil, err
	}
	history, prompt := splitPrompt(c.Transcript.Context())
	if strings.TrimSpace(prompt) == "" {
		prompt = strings.TrimSpace(continueNote)
		if err := c.Transcript.Remark(prompt); err != nil {
			return nil, err
		}
	}
	copied := filepath.Join(scratch, "session.jsonl")
	system, script := filepath.Join(scratch, "system.md"), filepath.Join(scratch, "git-baton.js")
	if err := session.Write(copied, job.Dir, history); err != nil {
		return nil, err
	}
	// The newline keeps the system prompt from being empty, which would bring back Pi's own.
	err = errors.Join(os.WriteFile(system, []byte(job.System+"\n"), 0o600), os.WriteFile(script, []byte(bridgeScript), 0o600))
	if err != nil {
		return nil, fmt.Errorf("write the files for pi: %w", err)
	}
	args := []string{
		"--mode", "json", "--print",
		"--session", copied, "--session-dir", scratch,
		"--system-prompt", system, "--append-system-prompt", "", // in place of the user's APPEND_SYSTEM.md
		"--provider", choice.Provider, "--model", choice.ID,
		"--no-approve", "--no-extensions", "--no-builtin-tools",
		"--no-context-files", "--no-skills", "--no-prompt-templates", "--no-themes",
		"--extension", script, // first, so that no other extension takes our tools' names
	}
	if choice.Thinking != "" {
		args = append(args, "--thinking", string(choice.Thinking))
	}
	for _, extension := range job.Agent.AllExtensions() {
		args = append(args, "--extension", extensionSource(job.ProjectDir, extension))
	}
	cmd := exec.CommandContext(ctx, pi, args...)
	// Even with --no-approve, Pi renames files in the .pi folder where it starts.
	// The session and the bridge move it to the job's folder after that.
	cmd.Dir, cmd.Stdin = scratch, strings.NewReader(prompt)
	// Pi gets its own provider's key alone, and nothing that points an extension's git at the user's checkout.
	inherited := gitops.CleanEnv(cmd.Environ(), job.Registry.KeyVariables()...)
	cmd.Env = append(inherited, job.Registry.KeyEnv(choice.Model)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = shutdownGrace
	return cmd, nil
}

// extensionSource anchors a relative path at the user's checkout, where it was
// approved. Pi would look in the worktree, which agents can change.
func extensionSource(projectDir, extension string) string {
	remote := strings.HasPrefix(extension, "npm:") || strings.HasPrefix(extension, "git:") ||
		strings.HasPrefix(extension, "builtin:") || strings.Contains(extension, "://")
	if remote || filepath.IsAbs(extension) || strings.HasPrefix(extension, "~/") {
		return extension
	}
	return filepath.Join(projectDir, extension)
}

// splitPrompt splits off the user messages that a conversation ends with.
func splitPrompt(messages []models.Message) (history []models.Message, prompt string) {
	var texts []string
	for len(messages) > 0 && messages[len(messages)-1].Role == models.User {
		texts = append(texts, messages[len(messages)-1].Text())
		messages = messages[:len(messages)-1]
	}
	slices.Reverse(texts)
	return messages, strings.Join(texts, "\n\n")
}
