package gitops

import (
	"context"
	"slices"
	"strings"
)

// Config returns a setting as it was when first asked for, or "". The section
// and the last part of key must be in lower case.
func (r *Repo) Config(key string) (string, error) {
	config, err := r.config()
	return config[key], err
}

// ConfigBool reports whether a setting is true, as git reads it.
func (r *Repo) ConfigBool(key string) (bool, error) {
	value, err := r.Config(key)
	return isTrue(value), err
}

func isTrue(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

// readSettings returns every value of every key, in git's order.
func (c *Checkout) readSettings() (settings []setting, err error) {
	// As the user, or our own overrides would be listed as their settings.
	out, err := c.git(context.Background(), call{args: []string{"config", "-z", "--list"}, asUser: true})
	for _, entry := range splitZ(out) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings = append(settings, setting{key, value})
	}
	return settings, err
}

// lastValues returns the value that holds for each key.
func lastValues(settings []setting, err error) (map[string]string, error) {
	config := map[string]string{}
	for _, s := range settings {
		config[s.key] = s.value
	}
	return config, err
}
