package direct

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func FuzzApplyDelta(f *testing.F) {
	f.Add([]byte("abcdef"), []byte("\x06\x05\x91\x01\x03\x02xy"))
	f.Fuzz(func(t *testing.T, base, delta []byte) {
		out, err := applyDelta(nil, base, delta)
		if err != nil {
			return
		}
		_, n := binary.Uvarint(delta)
		if size, _ := binary.Uvarint(delta[n:]); uint64(len(out)) != size {
			t.Errorf("%d bytes, where the delta says %d", len(out), size)
		}
	})
}

// Only a pack of over 100,000 objects has so many names with one first byte.
func TestPositionAmongManyNames(t *testing.T) {
	const count = 2000
	name := func(n int) plumbing.Hash { return plumbing.Hash{0, byte(n >> 8), byte(n)} }
	index := []byte(indexSignature)
	for range 256 {
		index = binary.BigEndian.AppendUint32(index, count)
	}
	for i := range count {
		odd := name(2*i + 1)
		index = append(index, odd[:]...)
	}
	stem := filepath.Join(t.TempDir(), "pack")
	if err := errors.Join(os.WriteFile(stem+".idx", index, 0o600), os.WriteFile(stem+".pack", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	p, err := openPack(stem)
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	for n := range 2*count + 1 {
		if i, found := p.position(name(n)); found != (n%2 == 1) || found && i != n/2 {
			t.Fatalf("name %d is at %d, %v", n, i, found)
		}
	}
}
