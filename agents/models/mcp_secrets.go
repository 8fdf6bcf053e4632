package models

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Value resolves a secret as Pi's files write it: "!command", or text in which
// $NAME and ${NAME} are environment variables.
func Value(ctx context.Context, written string) (string, error) {
	return new(keyring).value(ctx, setting(written))
}

// Learn has Mask hide the value of a header or a variable from now on, if its
// name marks it as a credential.
func (r *Registry) Learn(name, value string) {
	if namesSecret(name) {
		r.keys.addKey(value)
	}
}

// addServerSecrets counts the credentials of the user's MCP servers among the keys,
// so that they are also hidden from steps that use no server.
func (r *Registry) addServerSecrets() {
	var file struct {
		MCPServers map[string]struct{ Env, Headers map[string]setting }
	}
	// A fault in the file is reported to the steps that need it.
	_, _ = readFile(filepath.Join(r.config.Dir, "mcp.json"), &file)
	for _, server := range file.MCPServers {
		for _, set := range []map[string]setting{server.Env, server.Headers} {
			for name, value := range set {
				// A path such as ${HOME}/key.json names the file of a credential, and is no secret itself.
				if namesSecret(name) && !slices.Contains(value.variables(), "HOME") {
					r.keys.addSettings(value)
				}
			}
		}
	}
}

// namesSecret reports whether a name ends like a credential's: AUTH_MODE and TOKEN_URL are plain settings.
func namesSecret(name string) bool {
	ends := func(word string) bool { return strings.HasSuffix(strings.ToLower(name), word) }
	return slices.ContainsFunc([]string{"authorization", "auth", "key", "token", "secret", "cookie", "password", "_pat"}, ends)
}
