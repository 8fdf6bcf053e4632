package models

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gitbaton/agents/secrets"
	"gitbaton/agents/source"
)

// setting is a key or a header as Pi writes it: "!command", or text in which
// $NAME and ${NAME} are variables and $$ and $! are the plain characters.
type setting string

var variablePattern = source.Pattern(`\$([$!]|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

func (s setting) command() (string, bool) { return strings.CutPrefix(string(s), "!") }

func (s setting) expand(lookup func(string) string) string {
	return strings.TrimSpace(variablePattern().ReplaceAllStringFunc(string(s), func(ref string) string {
		if ref == "$$" || ref == "$!" {
			return ref[1:]
		}
		return strings.TrimSpace(lookup(strings.Trim(ref, "${}")))
	}))
}

// variables names those that the setting mentions, in a command too.
func (s setting) variables() (names []string) {
	s.expand(func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// missingVariable names a variable that the setting needs and lacks, if there is one.
func (s setting) missingVariable() string {
	if _, isCommand := s.command(); !isCommand {
		for _, name := range s.variables() {
			if strings.TrimSpace(os.Getenv(name)) == "" {
				return name
			}
		}
	}
	return ""
}

// keyring knows every key that we have seen, and runs the commands that give one.
type keyring struct {
	variables []string
	masker    secrets.Masker

	// running lets parallel steps share one run of a command.
	running sync.Mutex
	outputs map[string]commandOutput
}

type commandOutput struct {
	text string
	at   time.Time
}

const (
	keyCommandLimit = 30 * time.Second
	// keyLifetime is short enough for the tokens that gateways hand out.
	keyLifetime = 5 * time.Minute
)

func (k *keyring) addSettings(settings ...setting) {
	for _, s := range settings {
		if _, isCommand := s.command(); isCommand {
			continue
		}
		names := s.variables()
		for _, name := range names {
			k.addVariable(name)
		}
		if len(names) == 0 {
			k.addKey(s.expand(os.Getenv))
		}
	}
}

func (k *keyring) addVariable(name string) {
	if name != "" && !slices.Contains(k.variables, name) {
		k.variables = append(k.variables, name)
		k.addKey(os.Getenv(name))
	}
}

// addKey has a key masked. It skips stand-ins such as "ollama" and "not-needed", and the paths of
// files: masking those would damage ordinary text.
func (k *keyring) addKey(key string) {
	key = strings.TrimPrefix(strings.TrimSpace(key), "Bearer ")
	if key == "sk-no-key-required" || len(key) < 8 || len(key) < 12 && !strings.ContainsAny(key, "0123456789") {
		return
	}
	if filepath.IsAbs(key) {
		if _, err := os.Stat(key); err == nil {
			return
		}
	}
	k.masker.AddKey(key)
}

func (k *keyring) value(ctx context.Context, s setting) (string, error) {
	if name := s.missingVariable(); name != "" {
		return "", fmt.Errorf("%s is not set", name)
	}
	script, isCommand := s.command()
	if !isCommand {
		return s.expand(os.Getenv), nil
	}
	k.running.Lock()
	defer k.running.Unlock()
	if known := k.outputs[script]; time.Since(known.at) < keyLifetime {
		return known.text, nil
	}
	ctx, cancel := context.WithTimeout(ctx, keyCommandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
	// A relative path in the command must not find a project's file.
	cmd.Dir, cmd.WaitDelay = os.Getenv("HOME"), time.Second
	out, err := cmd.Output()
	text := strings.TrimSpace(string(out))
	// Neither the command nor what it printed goes in the error: either may hold a key.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("its !command failed (%w); try it in a shell", err)
	}
	if text == "" {
		return "", errors.New("its !command printed nothing; try it in a shell")
	}
	if k.outputs == nil {
		k.outputs = map[string]commandOutput{}
	}
	k.outputs[script] = commandOutput{text, time.Now()}
	k.addKey(text)
	return text, nil
}

// Secrets knows every key from the environment, the user's files and the key
// commands that have run.
func (r *Registry) Secrets() *secrets.Masker { return &r.keys.masker }

// Mask replaces the known keys and recognised secrets in a text.
func (r *Registry) Mask(text string) string { return r.keys.masker.Mask(text) }

// LearnKey runs the command that gives the key of a model's provider, if it has
// one, so that the key is known before the first request.
func (r *Registry) LearnKey(ctx context.Context, m Model) {
	if p := r.provider(m.Provider); p != nil {
		_, _ = r.keys.value(ctx, p.key()) // a request reports the failure
	}
}

// KeyVariables names the environment variables that hold keys, set or not.
func (r *Registry) KeyVariables() []string { return slices.Clone(r.keys.variables) }

// KeyEnv returns, as NAME=value, the variables that Pi needs to reach this
// model's provider and no other.
func (r *Registry) KeyEnv(m Model) []string {
	p := r.provider(m.Provider)
	if p == nil {
		return nil
	}
	var env []string
	for _, s := range append([]setting{p.key()}, p.headers...) {
		for _, name := range s.variables() {
			value, ok := os.LookupEnv(name)
			if ok {
				env = append(env, name+"="+value)
			}
			if ok && name == googleKeyVariable && name == p.builtin.variable {
				env = append(env, geminiKeyVariable+"="+value) // Pi reads no other.
			}
		}
	}
	return env
}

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
