package trail

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"gitbaton/chains"
	"gitbaton/gitops/disk"
)

// Local returns the folder for what this clone alone knows of a run.
func (t *Trail) Local(id ID) string {
	if t.Shard != (Shard{}) {
		return filepath.Join(t.shardsDir(), t.Shard.Name(), string(id))
	}
	return filepath.Join(t.Repo.CommonDir, "baton", "runs", string(id))
}

// Local returns the folder for what this clone alone knows of the run. It
// exists only where the run was started or resumed.
func (r *Run) Local() string { return r.Trail.Local(r.ID) }

// LocalFile returns the path of a step's file there. A fetched commit can
// claim any id, so the id is escaped.
func (r *Run) LocalFile(step chains.StepID, suffix string) string {
	return r.Trail.localFile(r.ID, step, suffix)
}

func (t *Trail) localFile(id ID, step chains.StepID, suffix string) string {
	return filepath.Join(t.Local(id), url.PathEscape(string(step))+suffix)
}

// Transcript returns the path of a step's conversation.
func (r *Run) Transcript(step chains.StepID) string { return r.Trail.Transcript(r.ID, step) }

// Transcript returns the path of the conversation of any run's step.
func (t *Trail) Transcript(id ID, step chains.StepID) string { return t.localFile(id, step, ".jsonl") }

// OptionsFile is the local file that a run has only in a clone that started or
// resumed it.
const OptionsFile = "options.json"

// IsOwn reports whether this clone has started or resumed a run.
func (t *Trail) IsOwn(id ID) bool { return disk.Exists(filepath.Join(t.Local(id), OptionsFile)) }

// SaveOptions stores the options that hold for any process of this clone that resumes the run.
func (r *Run) SaveOptions(options Options) error {
	text, err := json.Marshal(options)
	if err != nil {
		return err
	}
	file := filepath.Join(r.Local(), OptionsFile)
	if saved, err := os.ReadFile(file); err == nil && bytes.Equal(saved, text) {
		return nil
	}
	return ReplaceLocal(file, text)
}

// LocalOptions returns the run's options as this clone last ran it. For a run
// from another clone it reports foreign, and leaves it to this user where the
// run lands and what it may spend.
func (r *Run) LocalOptions() (options Options, foreign bool) {
	saved, err := os.ReadFile(filepath.Join(r.Local(), OptionsFile))
	if err == nil && json.Unmarshal(saved, &options) == nil {
		return options, false
	}
	options = r.Options
	options.Land, options.MaxCost = false, 0
	return options, true
}

// The caches hold only what the commits say, keyed by the commits, so they can
// be deleted at any time and one that cannot be read or written is no error.
// A name ends in a number, which changes with the meaning of its content.
func (t *Trail) cacheFile(name string) string {
	return filepath.Join(t.Repo.CommonDir, "baton", "cache", name)
}

// ReadCache returns the value of a cache, or the zero value.
func ReadCache[T any](t *Trail, name string) (empty T) {
	var value T
	data, err := os.ReadFile(t.cacheFile(name))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&value) != nil {
		return empty
	}
	return value
}

// WriteCache replaces the value of a cache, if it can.
func WriteCache[T any](t *Trail, name string, value T) {
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(value) == nil && os.MkdirAll(filepath.Dir(t.cacheFile(name)), 0o700) == nil {
		_ = renameio.WriteFile(t.cacheFile(name), data.Bytes(), 0o600, renameio.WithTempDir(filepath.Dir(t.cacheFile(name))))
	}
}

// ReplaceLocal writes a file that only this clone has, so that a kill leaves
// the old one or the new. The caller holds the lock that covers it.
func ReplaceLocal(name string, content []byte) error {
	if err := os.WriteFile(name+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
