package secrets

import "testing"

func FuzzRestore(f *testing.F) {
	f.Add("key = live-key-1\r\n  token: " + token(1) + " [masked]")
	f.Fuzz(func(t *testing.T, text string) {
		var m Masker
		m.AddKey("live-key-1")
		restored, err := m.Restorer(File{Text: text}).Restore(m.Mask(text))
		if err == nil && restored != text {
			t.Errorf("%q comes back as %q", text, restored)
		}
	})
}
