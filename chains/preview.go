package chains

import (
	"slices"
	"strings"
)

// Foresee returns a template of the chain for a reader, before its step runs:
// with the values that are known, and an ellipsis for each other variable.
func (c *Chain) Foresee(template string, known Lookup) string {
	return Expand(template, func(name string) (string, bool) {
		if value, ok := known(name); ok {
			return value, true
		}
		for entry := range allEntries(c.Entries) {
			if entry.FanOut != nil && entry.FanOut.names(name) {
				return "…", true
			}
		}
		return "…", strings.HasPrefix(name, outputsPrefix) || slices.Contains(builtinVariables(), name)
	})
}
