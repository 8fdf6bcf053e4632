// Package codex is the runtime in which the user's Codex makes the requests. It
// speaks the protocol of `codex app-server` on the program's own pipes.
package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents/runtime/program"
)

// root is where Codex runs: in a repository it would read that one's settings.
const root = "/"

// Driver starts Codex.
type Driver struct{}

// Owns reports whether a variable is OpenAI's.
func (Driver) Owns(variable string) bool {
	return program.HasPrefix(variable, "OPENAI_", "CODEX_", "AZURE_OPENAI_")
}

// Start runs Codex with our prompt and our tools. Of the user's settings, those
// count that say which model to ask, and how.
func (Driver) Start(ctx context.Context, setup program.Setup) (program.Session, error) {
	models, err := readCatalogue(ctx, setup)
	if err != nil {
		return nil, err
	}
	catalogueFile := filepath.Join(setup.Scratch, "models.json")
	if err := models.write(catalogueFile); err != nil {
		return nil, fmt.Errorf("write the list of models for Codex: %w", err)
	}
	view, err := homeWithoutInstructions(setup.Scratch)
	if err != nil {
		return nil, fmt.Errorf("keep Codex from its AGENTS.md: %w", err)
	}
	if view != "" {
		setup.Env = append(setup.Env, "CODEX_HOME="+view)
	}
	process, err := program.Start(ctx, setup, root, arguments("model_catalog_json="+strconv.Quote(catalogueFile))...)
	if err != nil {
		return nil, err
	}
	s := &session{setup: setup, process: process}
	if err := s.open(ctx, models, view != ""); err != nil {
		process.Close()
		return nil, err
	}
	return s, nil
}

// arguments turn off all that would give the model a tool or a text, or run a program of the user's.
func arguments(settings ...string) []string {
	settings = append(settings, `web_search="disabled"`, "notify=[]", "project_doc_max_bytes=0", "project_root_markers=[]",
		"agents.enabled=false", "tools.update_plan.enabled=false", "tools.experimental_request_user_input.enabled=false",
		"skills.include_instructions=false", "include_permissions_instructions=false", "include_environment_context=false",
		"include_apps_instructions=false", "include_collaboration_mode_instructions=false", "check_for_update_on_startup=false",
		"model_context_window="+strconv.Itoa(unbounded), "model_auto_compact_token_limit="+strconv.Itoa(unbounded),
		"tool_output_token_limit="+strconv.Itoa(unbounded))
	for feature := range strings.FieldsSeq(`apps browser_use code_mode code_mode_only computer_use goals hooks image_generation
		memories model_catalog_lookup multi_agent multi_agent_v2 plugins shell_snapshot shell_tool skill_mcp_dependency_install
		sleep_tool token_budget tool_suggest unbounded_connection_retries view_image`) {
		settings = append(settings, "features."+feature+"=false")
	}
	args := []string{"app-server"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}

// homeWithoutInstructions returns a folder of links to all in Codex's home but
// its AGENTS.md, which no setting turns off. It is "" if there is no such file.
// Codex writes a renewed login through its link.
func homeWithoutInstructions(scratch string) (string, error) {
	home, err := filepath.Abs(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex")))
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	others := slices.DeleteFunc(slices.Clone(entries), func(entry fs.DirEntry) bool {
		if !strings.EqualFold(entry.Name(), "AGENTS.md") && !strings.EqualFold(entry.Name(), "AGENTS.override.md") {
			return false
		}
		info, err := os.Stat(filepath.Join(home, entry.Name()))
		return err == nil && info.Size() > 0
	})
	if len(others) == len(entries) {
		return "", nil
	}
	view := filepath.Join(scratch, "home")
	err = os.Mkdir(view, 0o700)
	for _, entry := range others {
		err = errors.Join(err, os.Symlink(filepath.Join(home, entry.Name()), filepath.Join(view, entry.Name())))
	}
	return view, err
}
