package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/agents/secrets"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// commandSecretsFile holds, by placeholder, the secrets that the user wrote in
// the run's commands. The record has them masked, but they must run as written.
const commandSecretsFile = "command-secrets.json"

func (x *Execution) saveCommandSecrets(plan *Plan) error {
	masker := x.Models.Secrets()
	values := masker.Placeholders(plan.Inputs["verify"])
	for step := range plan.Chain.Steps() {
		for _, command := range append([]string{step.Sh}, step.Verify...) {
			maps.Copy(values, masker.Placeholders(command))
		}
	}
	if len(values) == 0 {
		return nil
	}
	text, err := json.Marshal(values)
	if err != nil {
		return err
	}
	return trail.ReplaceLocal(filepath.Join(x.Trail.Local(), commandSecretsFile), text)
}

// expandCommand turns a command of the record into the script that the user wrote.
func (t *attempt) expandCommand(template string) (string, error) {
	var verify string
	if strings.Contains(template, "{verify}") {
		verify, _ = t.lookup("verify")
	}
	if !secrets.HasPlaceholder(template + verify) {
		return chains.ExpandShell(template, t.lookup)
	}
	unmask, err := t.commandSecrets()
	if err != nil {
		return "", fmt.Errorf("read the secrets of the run's commands: %w", err)
	}
	return chains.ExpandShell(unmask.Replace(template), func(name string) (string, bool) {
		if name == "verify" {
			return unmask.Replace(verify), true
		}
		return t.lookup(name)
	})
}

func (x *Execution) commandSecrets() (*strings.Replacer, error) {
	text, err := os.ReadFile(filepath.Join(x.Trail.Local(), commandSecretsFile))
	if errors.Is(err, fs.ErrNotExist) {
		x.board.warn("a command runs with a placeholder, since its secret is not in the run's record; give it in a variable instead")
		return strings.NewReplacer(), nil
	} else if err != nil {
		return nil, err
	}
	var values map[string]string
	err = json.Unmarshal(text, &values)
	var pairs []string
	for placeholder, value := range values {
		pairs = append(pairs, placeholder, value)
	}
	return strings.NewReplacer(pairs...), err
}
