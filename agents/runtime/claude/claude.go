// Package claude is the runtime in which the user's Claude Code makes the
// requests. It speaks the protocol of the Agent SDK on the program's own pipes.
package claude

import (
	"context"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/program"
)

// server is the name of the MCP server that has our tools.
const server = "baton"

// Driver starts Claude Code.
type Driver struct{}

// Owns reports whether a variable is Anthropic's, or that of a cloud which serves its models.
func (Driver) Owns(variable string) bool {
	return program.HasPrefix(variable, "ANTHROPIC_", "CLAUDE_", "AWS_")
}

// Start runs Claude Code with our prompt and our tools, and nothing of the user's but the login.
func (Driver) Start(ctx context.Context, setup program.Setup) (program.Session, error) {
	// It tells the model where it runs, so that has to be the job's folder.
	if ready := setup.Job.Ready; ready != nil {
		if err := ready(ctx); err != nil {
			return nil, err
		}
	}
	setup.Env = environment(setup)
	process, err := program.Start(ctx, setup, setup.Job.Dir, arguments(setup.Choice)...)
	if err != nil {
		return nil, err
	}
	s := &session{setup: setup, process: process}
	if err := s.initialize(ctx); err != nil {
		process.Close()
		return nil, err
	}
	return s, nil
}

func arguments(choice models.Choice) []string {
	args := []string{
		"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages",
		"--tools", "", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands", "--no-chrome",
		"--permission-mode=dontAsk", "--allowedTools=mcp__" + server,
		"--no-session-persistence", "--model=" + choice.ID,
	}
	switch choice.Thinking {
	case "":
		return args
	case models.Off, models.Minimal:
		return append(args, "--effort=low")
	}
	return append(args, "--effort="+string(choice.Thinking))
}

func environment(setup program.Setup) []string {
	// Of its many variables, only those stay that say how to reach a model or turn something off.
	// Others load plugins, or tie it to the Claude Code or the editor that git-baton runs in.
	env := slices.DeleteFunc(setup.Env, func(variable string) bool {
		setting, _ := strings.CutPrefix(strings.TrimPrefix(variable, "CLAUDE_"), "CODE_")
		return strings.HasPrefix(variable, "CLAUDE") && !program.HasPrefix(setting, "CONFIG_DIR=", "SECURESTORAGE_", "OAUTH_",
			"USE_", "SKIP_", "CLIENT_", "CERT_", "PROXY_", "DISABLE_", "MAX_RETRIES=", "MAX_OUTPUT_TOKENS=")
	})
	env = append(env,
		// Our tools keep their names, descriptions and results, and take as long as they need.
		"CLAUDE_AGENT_SDK_MCP_NO_PREFIX=1", "ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH=100000",
		"MAX_MCP_OUTPUT_TOKENS=1000000", "MCP_TOOL_TIMEOUT=2000000000", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=0",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS=0",
		// It reads no file for the model.
		"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
		"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1", "ENABLE_CLAUDEAI_MCP_SERVERS=false",
		// It makes no request that we would not see.
		"DISABLE_COMPACT=1", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1", "DISABLE_AUTOUPDATER=1",
		"PWD="+setup.Job.Dir,
	)
	if setup.Choice.Thinking == models.Off {
		env = append(env, "MAX_THINKING_TOKENS=0")
	}
	return env
}
