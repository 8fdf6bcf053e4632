package trail

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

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
		_ = renameio.WriteFile(t.cacheFile(name), data.Bytes(), 0o600)
	}
}
