package gitops

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// A loose object is a file that is named by its content and appears by a rename.
// That needs no lock, so it is the one thing of git's that we write without git.

// write stores an object, as it is: no filter applies.
func (r *Repo) write(kind plumbing.ObjectType, content []byte) (Hash, error) {
	hash := plumbing.ComputeHash(kind, content)
	file, now := r.looseFile(hash), time.Now()
	// An object that is there is dated anew, as git does, so that no gc takes it for old.
	// One that only a pack or an alternate has gets a copy, which is as new, and which gc drops.
	if err := os.Chtimes(file, now, now); err != nil {
		if err := r.writeLoose(file, kind, content); err != nil {
			return Hash{}, fmt.Errorf("store a %s: %w", kind, err)
		}
	}
	if worthKeeping(kind, content) {
		r.objects.put(hash, kind, bytes.Clone(content))
	}
	return hash, nil
}

func (r *Repo) looseFile(hash Hash) string {
	name := hash.String()
	return filepath.Join(r.CommonDir, "objects", name[:2], name[2:])
}

func (r *Repo) writeLoose(file string, kind plumbing.ObjectType, content []byte) error {
	rules, err := r.loose()
	if err != nil {
		return err
	}
	data := deflate(kind, content, rules.levelFor(len(content)))
	// The folder may be new, and the user's gc removes it for as long as it is empty.
	for try := 1; ; try++ {
		err := rules.writeFile(file, data)
		if !errors.Is(err, fs.ErrNotExist) || try == maxTries {
			return err
		}
		if err := rules.makeFolder(filepath.Dir(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

// looseRules are what the user's settings ask of new objects.
type looseRules struct {
	// sync has each object reach the disk before it is named, which serves for every core.fsyncMethod.
	sync bool
	// level is zlib's, if the user has chosen one.
	level *int
	// shared, unless zero, is what core.sharedRepository grants whatever the
	// umask. With exact it grants no more than that.
	shared fs.FileMode
	exact  bool
}

func (r *Repo) readLooseRules() (rules looseRules, err error) {
	config, err := r.config()
	if err != nil {
		return rules, err
	}
	rules.sync = isTrue(config["core.fsyncobjectfiles"])
	for part := range strings.SplitSeq(config["core.fsync"], ",") {
		rules.sync = rules.sync || slices.Contains([]string{"loose-object", "objects", "committed", "added", "all"}, strings.TrimSpace(part))
	}
	level, err := strconv.Atoi(cmp.Or(config["core.loosecompression"], config["core.compression"]))
	if err == nil && level >= zlib.DefaultCompression && level <= zlib.BestCompression {
		rules.level = &level
	}
	shared := config["core.sharedrepository"]
	switch octal, err := strconv.ParseUint(shared, 8, 32); {
	case err == nil && octal > 2:
		rules.shared, rules.exact = fs.FileMode(octal)&0o666, true
	case slices.Contains([]string{"all", "world", "everybody", "2"}, shared):
		rules.shared = 0o664
	case isTrue(shared) && shared != "umask":
		rules.shared = 0o660
	}
	return rules, nil
}

// share is git's adjust_shared_perm, for an object or its folder.
func (rules looseRules) share(name string) error {
	if rules.shared == 0 {
		return nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	mode := rules.shared
	if !rules.exact {
		mode |= info.Mode().Perm()
	}
	if !info.IsDir() {
		return os.Chmod(name, mode&0o444)
	}
	if mode&0o060 != 0 {
		mode |= fs.ModeSetgid
	}
	return os.Chmod(name, mode|mode&0o444>>2)
}

func (rules looseRules) makeFolder(dir string) error {
	switch err := os.Mkdir(dir, 0o777); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return rules.share(dir)
}

func (rules looseRules) writeFile(name string, data []byte) error {
	// `git gc` clears away what a killed process leaves under this prefix.
	file, err := os.OpenFile(filepath.Join(filepath.Dir(name), "tmp_obj_"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil && rules.sync {
		err = file.Sync()
	}
	err = cmp.Or(err, file.Close(), rules.share(file.Name()))
	if err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// A zlib writer takes most of a megabyte, so there is one for each level.
var (
	zlibMu      sync.Mutex
	zlibWriters = map[int]*zlib.Writer{}
)

func (rules looseRules) levelFor(size int) int {
	// Squeezing a small object would cost more time than all else, and save a block or two.
	const small = 32 << 10
	switch {
	case rules.level != nil:
		return *rules.level
	case size < small:
		return zlib.NoCompression
	}
	return zlib.BestSpeed // as git has it
}

// deflate returns the content of an object's file.
func deflate(kind plumbing.ObjectType, content []byte, level int) []byte {
	header := fmt.Appendf(nil, "%s %d\x00", kind, len(content))
	if level == zlib.NoCompression && len(header)+len(content) <= math.MaxUint16 {
		return storedBlock(append(header, content...))
	}
	zlibMu.Lock()
	defer zlibMu.Unlock()
	if zlibWriters[level] == nil {
		zlibWriters[level], _ = zlib.NewWriterLevel(nil, level) // the level has been checked
	}
	var data bytes.Buffer
	w := zlibWriters[level]
	w.Reset(&data)
	// Writing to a buffer cannot fail.
	_, _ = w.Write(header)
	_, _ = w.Write(content)
	_ = w.Close()
	return data.Bytes()
}

// storedBlock returns a zlib stream (RFC 1950) of one block that is not compressed
// (RFC 1951, 3.2.4). That takes less time than making a zlib writer.
func storedBlock(plain []byte) []byte {
	size := uint16(len(plain))
	data := append(make([]byte, 0, len(plain)+11), 0x78, 0x01, 0x01)
	data = binary.LittleEndian.AppendUint16(data, size)
	data = binary.LittleEndian.AppendUint16(data, ^size)
	return binary.BigEndian.AppendUint32(append(data, plain...), adler32.Checksum(plain))
}
