package mcpclient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/source"
)

// filter is what an entry of mcp.json says of which tools are in reach: Pi's
// keys, and those of pi-mcp-adapter and other clients that share the format.
type filter struct {
	Exposure     string
	ToolExposure json.RawMessage // its order counts
	Disabled     bool

	IncludeTools                []string
	ExcludeTools, DisabledTools []string
}

// readFilter fails for a restriction that is misspelt or unknown, which would hide nothing.
func readFilter(raw json.RawMessage) (filter, error) {
	var f filter
	if err := source.Unmarshal(raw, &f); err != nil {
		return f, err
	}
	known := []string{"enabled", "disabled", "exposure", "toolExposure", "includeTools", "excludeTools", "disabledTools", "timeout"}
	var problems source.Problems
	for key := range gjson.ParseBytes(raw).ForEach {
		read := slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key.Str) })
		// Other clients' timeouts are for connections, which end with the step.
		if !read && !strings.Contains(strings.ToLower(key.Str), "timeout") {
			problems.Foreign(source.Pos{}, key.Str, known...)
		}
	}
	byTool := gjson.ParseBytes(f.ToolExposure)
	if !byTool.IsObject() && byTool.Type != gjson.Null {
		return f, errors.New(`toolExposure must be an object, such as {"delete_*": "hidden"}`)
	}
	exposures := []string{cmp.Or(f.Exposure, "direct")}
	for _, value := range byTool.Map() {
		exposures = append(exposures, value.String())
	}
	for _, exposure := range exposures {
		if !slices.Contains([]string{"codemode", "codemode-deferred", "deferred", "direct", "hidden"}, exposure) {
			return f, fmt.Errorf("an exposure must be codemode, deferred, direct or hidden, not %q", exposure)
		}
	}
	return f, problems.Err()
}

// hides reports whether a server's tool is out of reach. In toolExposure its
// exact name wins over patterns, and an earlier pattern over a later one.
func (f filter) hides(server, tool string) bool {
	exposure, matched := f.Exposure, false
	for pattern, value := range gjson.ParseBytes(f.ToolExposure).ForEach {
		if pattern.Str == tool || source.Wildcard(pattern.Str, tool) && !matched {
			exposure, matched = value.Str, true
		}
	}
	names := func(pattern string) bool {
		return slices.ContainsFunc([]string{tool, server + "_" + tool, "mcp__" + server + "__" + tool}, func(name string) bool {
			return source.Wildcard(strings.ReplaceAll(pattern, "-", "_"), strings.ReplaceAll(name, "-", "_"))
		})
	}
	return exposure == "hidden" || slices.ContainsFunc(slices.Concat(f.ExcludeTools, f.DisabledTools), names) ||
		f.IncludeTools != nil && !slices.ContainsFunc(f.IncludeTools, names)
}
