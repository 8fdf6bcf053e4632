package direct

import (
	"encoding/binary"
	"testing"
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
