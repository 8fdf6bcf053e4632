package step

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// The files in a run's local folder that hold what must never be committed.
const (
	// forkFile holds the conversation that agents fork.
	forkFile = "fork.md"
	// commandSecretsFile holds, by placeholder, the secrets that the user wrote in
	// the run's commands. The record has them masked, but they must run as written.
	commandSecretsFile = "command-secrets.json"
)

// SavePrivate stores in the run's local folder what its steps need of the plan
// and its record may not hold.
func SavePrivate(run *trail.Run, registry *models.Registry, planned *plan.Plan) error {
	if len(planned.Conversation) > 0 {
		text := registry.Mask(session.Quote(planned.Conversation))
		if err := os.WriteFile(filepath.Join(run.Local(), forkFile), []byte(text), 0o600); err != nil {
			return fmt.Errorf("save the conversation to fork: %w", err)
		}
	}
	values := map[string]string{}
	if line := planned.Line; line != nil && line.Parent.Kind != trail.StartedFrom {
		if err := inheritPrivate(run, line.Run, &values); err != nil {
			return fmt.Errorf("take over the local files of run %s: %w", line.Run.ID, err)
		}
	}
	maps.Copy(values, registry.Secrets().Placeholders(planned.Inputs["verify"]))
	for step := range planned.Chain.Steps() {
		for _, command := range append([]string{step.Sh}, step.Verify...) {
			maps.Copy(values, registry.Secrets().Placeholders(command))
		}
	}
	if len(values) == 0 {
		return nil
	}
	return writeLocal(filepath.Join(run.Local(), commandSecretsFile), values)
}

// inheritPrivate gives a run its parent's conversation to fork, and reads the
// secrets of its commands. Another clone has neither.
func inheritPrivate(run, parent *trail.Run, secrets *map[string]string) error {
	if err := readLocal(filepath.Join(parent.Local(), commandSecretsFile), secrets); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	conversation, err := os.ReadFile(filepath.Join(parent.Local(), forkFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return trail.ReplaceLocal(filepath.Join(run.Local(), forkFile), conversation)
}

// commandSecrets returns what puts the secrets back in a command of the record.
func (r *Runner) commandSecrets() (*strings.Replacer, error) {
	var values map[string]string
	err := readLocal(filepath.Join(r.Run.Local(), commandSecretsFile), &values)
	if errors.Is(err, fs.ErrNotExist) {
		r.Report.Warn("a command runs with a placeholder, since its secret is not in the run's record; give it in a variable instead")
	} else if err != nil {
		return nil, fmt.Errorf("read the secrets of the run's commands: %w", err)
	}
	var pairs []string
	for placeholder, value := range values {
		pairs = append(pairs, placeholder, value)
	}
	return strings.NewReplacer(pairs...), nil
}

func writeLocal[T any](name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return trail.ReplaceLocal(name, text)
}

func readLocal[T any](name string, value *T) error {
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
