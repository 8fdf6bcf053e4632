package direct

import (
	"bytes"
	"compress/zlib"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"gitbaton/gitops/disk"
)

func deflated(text string) string {
	var data bytes.Buffer
	w := zlib.NewWriter(&data)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return data.String()
}

// holding returns a Reader of a repository that has one file.
func holding(t *testing.T, name, content string) *Reader {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"refs/heads/other": "", name: content} {
		if err := disk.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return Open(dir, dir)
}

func FuzzLooseObject(f *testing.F) {
	f.Add(deflated("blob 3\x00one"))
	f.Add(deflated("blob 99999999999\x00one"))
	hash := plumbing.ComputeHash(plumbing.BlobObject, []byte("one"))
	f.Fuzz(func(t *testing.T, file string) {
		object, known := holding(t, "objects/"+hash.String()[:2]+"/"+hash.String()[2:], file).Object(hash)
		if known && string(object.Content) != "one" {
			t.Errorf("read %q", object.Content)
		}
	})
}

func FuzzPackEntry(f *testing.F) {
	blob := "\x33" + deflated("one")
	f.Add(blob, uint16(0))
	f.Add(blob+"\x64"+string(rune(len(blob)))+deflated("\x03\x02\x90\x02"), uint16(len(blob)))
	f.Add("\x64\x00"+deflated("\x03\x02\x90\x02"), uint16(0)) // a delta of itself
	f.Fuzz(func(t *testing.T, data string, offset uint16) {
		r := holding(t, "pack", data)
		file, err := os.Open(r.path("pack"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		object, err := r.unpack(&pack{data: file, fanOut: make([]byte, indexHeadSize)}, int64(offset))
		if err == nil && (object.Kind.IsDelta() || len(object.Content) > largest) {
			t.Errorf("read a %s of %d bytes", object.Kind, len(object.Content))
		}
	})
}

func FuzzPackedRefs(f *testing.F) {
	f.Add("# pack-refs with: peeled\n" + strings.Repeat("a", 40) + " refs/heads/main\n")
	f.Fuzz(func(t *testing.T, packed string) {
		r := holding(t, "packed-refs", packed)
		check := func(name string, hash plumbing.Hash) {
			if !strings.Contains(strings.ToLower("\n"+packed), strings.ToLower("\n"+hash.String()+" "+name+"\n")) {
				t.Errorf("read %s as %s", name, hash)
			}
		}
		if hash, known := r.Ref("refs/heads/main"); known && !hash.IsZero() {
			check("refs/heads/main", hash)
		}
		listed, _ := r.RefsIn("refs/heads/")
		for name, hash := range listed {
			check(name, hash)
		}
	})
}
