package codex

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/program"
)

// unbounded is a number of tokens at which Codex never cuts or summarises anything, since we do.
const unbounded = 100_000_000

// catalogue is Codex's own list of the models that the user has. An entry also
// decides which of Codex's tools a model gets, whatever the settings say.
type catalogue []gjson.Result

func readCatalogue(ctx context.Context, setup program.Setup) (catalogue, error) {
	process, err := program.Start(ctx, setup, root, "debug", "models")
	if err != nil {
		return nil, err
	}
	defer process.Close()
	frame, err := process.Next(ctx)
	return frame.Get("models").Array(), err
}

// write stores the list with Codex's tools taken from every model.
func (c catalogue) write(file string) error {
	var entries []object
	for _, model := range c {
		entry := object{}
		for name, value := range model.Map() {
			entry[name] = json.RawMessage(value.Raw)
		}
		maps.Copy(entry, object{
			"tool_mode": "direct", "multi_agent_version": "disabled", "experimental_supported_tools": []string{},
			"apply_patch_tool_type": nil, "supports_search_tool": false, "max_context_window": unbounded,
		})
		entries = append(entries, entry)
	}
	text, err := json.Marshal(object{"models": entries})
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

// effort returns the model's nearest level, looking upward first, or "" to leave it to Codex.
func (c catalogue) effort(id string, level models.Thinking) string {
	at := slices.IndexFunc(c, func(model gjson.Result) bool { return model.Get("slug").Str == id })
	if at < 0 || level == "" {
		return ""
	}
	has := c[at].Get("supported_reasoning_levels.#.effort").Array()
	return string(level.Nearest(func(near models.Thinking) bool {
		return slices.ContainsFunc(has, func(effort gjson.Result) bool { return effort.Str == string(near) })
	}))
}
