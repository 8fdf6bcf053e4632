package trail

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"math"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The caches hold only what the commits say, keyed by the commits, so they can
// be deleted at any time and one that cannot be read or written is no error.
// A name's number changes with the meaning of its content.
const (
	listingCache = "runs.2"
	landedCache  = "landed.1"
)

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

// GobEncode keeps a cost of zero apart from an unknown one, which gob would not.
func (u Usage) GobEncode() ([]byte, error) {
	data := binary.AppendVarint(binary.AppendVarint(nil, int64(u.InputTokens)), int64(u.OutputTokens))
	if u.Cost != nil {
		data = binary.AppendUvarint(data, math.Float64bits(*u.Cost))
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (u *Usage) GobDecode(data []byte) error {
	r := bytes.NewReader(data)
	input, _ := binary.ReadVarint(r)
	output, err := binary.ReadVarint(r)
	*u = Usage{InputTokens: int(input), OutputTokens: int(output)}
	if bits, err := binary.ReadUvarint(r); err == nil {
		u.Cost = new(math.Float64frombits(bits))
	}
	return err
}
