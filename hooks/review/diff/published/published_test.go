package published

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestOnlyThePinnedPackageIsRead(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	err := archive.AddFS(fstest.MapFS{
		"top/package.json": {Data: []byte(`{"name": "a", "version": "1.0.0"}`)},
		"top/src/code":     {Data: []byte("code")},
	})
	if err := errors.Join(err, archive.Close(), zipper.Close()); err != nil {
		t.Fatal(err)
	}
	sum, forged := sha512.Sum512(packed.Bytes()), sha512.Sum512(nil)
	stored := func(sum [sha512.Size]byte) string {
		return fmt.Sprintf("_cacache/content-v2/sha512/%x/%x/%x", sum[:1], sum[1:2], sum[2:])
	}
	integrity := func(sum [sha512.Size]byte) string { return "sha512-" + base64.StdEncoding.EncodeToString(sum[:]) }
	dir, file := filepath.Join(t.TempDir(), "cache"), &fstest.MapFile{Data: packed.Bytes()}
	if err := os.CopyFS(dir, fstest.MapFS{"cache/registry/a-1.0.0.crate": file, stored(sum): file, stored(forged): file}); err != nil {
		t.Fatal(err)
	}
	checksum := fmt.Sprintf("%x", sha256.Sum256(packed.Bytes()))
	for name, test := range map[string]struct {
		archive Archive
		want    string
	}{
		"a crate":                   {Crate("a", "1.0.0", checksum), "code"},
		"another checksum":          {Crate("a", "1.0.0", "00"), ""},
		"a name that is a path":     {Crate("../registry/a", "1.0.0", checksum), ""},
		"a tarball":                 {Tarball("a", "1.0.0", integrity(sum)), "code"},
		"another package's tarball": {Tarball("b", "1.0.0", integrity(sum)), ""},
		"a damaged tarball":         {Tarball("a", "1.0.0", integrity(forged)), ""},
		"no integrity":              {Tarball("a", "1.0.0", ""), ""},
	} {
		files, err := test.archive(Caches{Cargo: dir, NPM: dir}, map[string]bool{"src/code": true})
		if got := string(files["src/code"]); got != test.want || (err == nil) != (test.want != "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
