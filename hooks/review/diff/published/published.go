// Package published reads packages as their registries published them, from the
// caches in which the user's package managers keep what they download. It uses no network.
package published

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"gitbaton/agents/sandbox/toolchain"
)

// Caches are the folders of the package managers. One that is missing is "".
type Caches struct{ Go, Cargo, NPM string }

// FindCaches returns the user's caches, except any in the checkout: a change could fill that itself.
func FindCaches(env toolchain.Env, checkout string) (found Caches) {
	tools := toolchain.Find(env, checkout)
	for _, cache := range tools.Caches {
		switch {
		case slices.Contains(cache.Variables, "GOMODCACHE"):
			found.Go = cache.Path
		case slices.Contains(cache.Variables, "npm_config_cache"):
			found.NPM = cache.Path
		case cache.Path == filepath.Join(tools.Homes["CARGO_HOME"], "registry"):
			found.Cargo = cache.Path
		}
	}
	return found
}

// Files holds a package's files by their paths in it.
type Files map[string][]byte

// An Archive returns those of a package's files that are wanted. It fails if the caches lack the package, or it is damaged.
type Archive func(caches Caches, wanted map[string]bool) (Files, error)

// mostBytes bounds what is unpacked of one package.
const mostBytes = 256 << 20

var errTooLarge = errors.New("the package is too large")

// Module is a Go module. The go command has checked its archive before it kept it.
func Module(path, version string) Archive {
	return func(caches Caches, wanted map[string]bool) (Files, error) {
		file := escaped(path + "/@v/" + version + ".zip")
		if caches.Go == "" || !fs.ValidPath(file) {
			return nil, fs.ErrNotExist
		}
		archive, err := zip.OpenReader(filepath.Join(caches.Go, "cache/download", file))
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		files, size := Files{}, uint64(0)
		for _, file := range archive.File {
			name := strings.TrimPrefix(file.Name, path+"@"+version+"/")
			if !wanted[name] || !file.Mode().IsRegular() {
				continue
			}
			size += min(file.UncompressedSize64, mostBytes)
			if size >= mostBytes {
				return nil, errTooLarge
			}
			files[name], err = fs.ReadFile(archive, file.Name)
			if err != nil {
				return nil, err
			}
		}
		return files, nil
	}
}

// escaped writes a path as Go's cache does, which serves file systems that ignore case.
func escaped(path string) string {
	var text strings.Builder
	for _, r := range path {
		if unicode.IsUpper(r) {
			text.WriteByte('!')
		}
		text.WriteRune(unicode.ToLower(r))
	}
	return text.String()
}

// Crate is the Rust package that Cargo.lock gives that checksum.
func Crate(name, version, checksum string) Archive {
	return func(caches Caches, wanted map[string]bool) (Files, error) {
		file := name + "-" + version + ".crate"
		if caches.Cargo == "" || file != filepath.Base(file) {
			return nil, fs.ErrNotExist
		}
		registries, err := os.ReadDir(filepath.Join(caches.Cargo, "cache"))
		if err != nil {
			return nil, err
		}
		for _, registry := range registries {
			packed, err := os.ReadFile(filepath.Join(caches.Cargo, "cache", registry.Name(), file))
			sum := sha256.Sum256(packed)
			if err == nil && hex.EncodeToString(sum[:]) == checksum {
				return unpack(packed, wanted)
			}
		}
		return nil, fs.ErrNotExist
	}
}

// Tarball is the npm package that package-lock.json gives that integrity.
func Tarball(name, version, integrity string) Archive {
	return func(caches Caches, wanted map[string]bool) (Files, error) {
		want, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(integrity, "sha512-"))
		if caches.NPM == "" || err != nil || len(want) != sha512.Size {
			return nil, fs.ErrNotExist
		}
		digits := hex.EncodeToString(want)
		packed, err := os.ReadFile(filepath.Join(caches.NPM, "_cacache/content-v2/sha512", digits[:2], digits[2:4], digits[4:]))
		if err != nil {
			return nil, err
		}
		if sha512.Sum512(packed) != [sha512.Size]byte(want) {
			return nil, fs.ErrNotExist
		}
		// The cache knows a tarball by its content alone, so it may be any other package's.
		const manifest = "package.json"
		wanted = maps.Clone(wanted)
		wanted[manifest] = true
		files, err := unpack(packed, wanted)
		if err == nil && (gjson.GetBytes(files[manifest], "name").Str != name || gjson.GetBytes(files[manifest], "version").Str != version) {
			return nil, fs.ErrNotExist
		}
		return files, err
	}
}

// unpack reads a compressed tar file that holds one folder.
func unpack(packed []byte, wanted map[string]bool) (Files, error) {
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	archive, files, size := tar.NewReader(plain), Files{}, int64(0)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		size += min(header.Size, mostBytes)
		if size >= mostBytes {
			return nil, errTooLarge
		}
		_, name, _ := strings.Cut(header.Name, "/")
		if header.Typeflag != tar.TypeReg || !wanted[name] {
			continue
		}
		files[name], err = io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
	}
}
