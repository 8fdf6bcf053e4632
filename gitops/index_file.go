package gitops

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// indexFile is a private index as gitformat-index(5) lays it out, in version 2
// or 3, or the user's, which may be in version 4 and is only read. Of its entries
// only the status changes here. go-git's decoder takes longer than a whole scan,
// and its encoder drops the cache of trees.
type indexFile struct {
	path    string
	data    []byte
	written time.Time
	entries []rawEntry
}

// rawEntry is an entry of an indexFile. Its fields point into the file's data.
type rawEntry struct {
	name   string
	fields *[nameAt]byte
}

// Where things lie in an index and in an entry.
const (
	headerSize = 12

	ctimeAt, mtimeAt, deviceAt, inodeAt, modeAt      = 0, 8, 16, 20, 24
	userAt, groupAt, sizeAt, hashAt, flagsAt, nameAt = 28, 32, 36, 40, 60, 62

	// In the first byte of the flags.
	extendedFlag, stageMask = 0x40, 0x30

	prefixedVersion = 4
)

func readIndexFile(path string) (*indexFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries, ok := parseIndex(data)
	if !ok {
		return nil, fmt.Errorf("the index %s is damaged", path)
	}
	return &indexFile{path: path, data: data, written: info.ModTime(), entries: entries}, nil
}

func parseIndex(data []byte) (entries []rawEntry, ok bool) {
	if len(data) >= headerSize {
		entries = make([]rawEntry, 0, min(int(binary.BigEndian.Uint32(data[8:])), len(data)/nameAt))
	}
	_, ok = eachEntry(data, func(name []byte, fields *[nameAt]byte) {
		entries = append(entries, rawEntry{name: string(name), fields: fields})
	})
	if !ok {
		return nil, false
	}
	return entries, true
}

// eachEntry calls each for the entries of an index, and returns what follows
// them. A name lasts only for that call.
func eachEntry(data []byte, each func(name []byte, fields *[nameAt]byte)) (extensions []byte, ok bool) {
	if len(data) < headerSize+sha1.Size || string(data[:7]) != "DIRC\x00\x00\x00" || data[7] < 2 || data[7] > prefixedVersion {
		return nil, false
	}
	rest := data[headerSize : len(data)-sha1.Size]
	var name []byte
	for range binary.BigEndian.Uint32(data[8:]) {
		var size int
		if data[7] == prefixedVersion {
			name, size = prefixedName(rest, name)
		} else {
			name, size = paddedName(rest)
		}
		if len(name) == 0 || size > len(rest) {
			return nil, false
		}
		each(name, (*[nameAt]byte)(rest))
		rest = rest[size:]
	}
	return rest, true
}

// paddedName returns the name of the entry that data starts with, if any, and the entry's size.
func paddedName(data []byte) (name []byte, size int) {
	start := min(nameStart(data), len(data))
	name, _, _ = bytes.Cut(data[start:], []byte{0})
	return name, entrySize(start, len(name))
}

// prefixedName is paddedName for version 4, where an entry says how much to drop
// from the end of the name before it, and what to add. It writes over previous.
func prefixedName(data, previous []byte) (name []byte, size int) {
	at, drop := nameStart(data), -1
	for more := true; more; at++ {
		if at >= len(data) {
			return nil, 0
		}
		drop, more = (drop+1)<<7|int(data[at]&0x7f), data[at]&0x80 != 0
		if drop > len(previous) {
			return nil, 0
		}
	}
	added, _, _ := bytes.Cut(data[at:], []byte{0})
	return append(previous[:len(previous)-drop], added...), at + len(added) + 1
}

func nameStart(entry []byte) int {
	if len(entry) > flagsAt && entry[flagsAt]&extendedFlag != 0 {
		return nameAt + 2
	}
	return nameAt
}

// entrySize counts the one to eight zeros that end a name.
func entrySize(nameStart, nameLength int) int { return (nameStart + nameLength + 8) &^ 7 }

// ForgetTrees drops a private index's cache of trees, with its other extensions,
// so that the next [Index.WriteTree] stores every tree that is missing.
func (x *Index) ForgetTrees() error {
	file, err := readIndexFile(x.File)
	if err != nil {
		return err
	}
	end := headerSize
	for _, e := range file.entries {
		end += entrySize(nameStart(e.fields[:]), len(e.name))
	}
	file.data = file.data[:end+sha1.Size]
	return file.save()
}

// Write makes a private index hold entries, which are sorted by path, with no
// record of their files. Those that selection lacks are marked as git would.
func (x *Index) Write(entries []IndexEntry, selection *Selection) error {
	const skipWorktree, maxLength = 0x40, 0xfff
	data := make([]byte, 0, headerSize+len(entries)*2*nameAt+sha1.Size)
	data = binary.BigEndian.AppendUint32(append(data, "DIRC\x00\x00\x00\x03"...), uint32(len(entries)))
	for _, entry := range entries {
		start := len(data)
		var fields [nameAt]byte
		binary.BigEndian.PutUint32(fields[modeAt:], uint32(entry.Mode))
		copy(fields[hashAt:], entry.Hash[:])
		binary.BigEndian.PutUint16(fields[flagsAt:], uint16(min(len(entry.Path), maxLength)))
		data = append(data, fields[:]...)
		if !selection.Has(entry.Path) {
			data[start+flagsAt] |= extendedFlag
			data = append(data, skipWorktree, 0)
		}
		end := start + entrySize(len(data)-start, len(entry.Path))
		data = append(data, entry.Path...)
		data = append(data, make([]byte, end-len(data))...)
	}
	sum := sha1.Sum(data)
	// Writing over a file would make ext4 flush it to disk.
	if err := errors.Join(os.RemoveAll(x.File), os.RemoveAll(x.File+".lock")); err != nil {
		return err
	}
	return os.WriteFile(x.File, append(data, sum[:]...), 0o666)
}

// Entries returns what a private index holds, by path.
func (x *Index) Entries() (map[string]Entry, error) {
	file, err := readIndexFile(x.File)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]Entry, len(file.entries))
	for _, e := range file.entries {
		entries[e.name] = e.entry().Entry
	}
	return entries, nil
}

// KnownToHold reports whether the index says itself that it holds tree, as it
// does after a commit or a checkout until something is staged.
func (x *Index) KnownToHold(tree Hash) bool {
	data, err := os.ReadFile(x.File)
	if err != nil {
		return false
	}
	count := 0
	extensions, ok := eachEntry(data, func([]byte, *[nameAt]byte) { count++ })
	// An extension is its name and its size. The cache of trees starts with the root:
	// an empty path, its number of entries or -1, its number of folders, and its hash.
	for ok && len(extensions) >= 8 {
		body := extensions[8:]
		if string(extensions[:4]) == "TREE" {
			counts, hash, _ := bytes.Cut(body, []byte("\n"))
			return bytes.HasPrefix(counts, fmt.Appendf(nil, "\x00%d ", count)) && bytes.HasPrefix(hash, tree[:])
		}
		extensions = body[min(int(binary.BigEndian.Uint32(extensions[4:])), len(body)):]
	}
	return false
}

// save replaces the file, dated written.
func (f *indexFile) save() error {
	body := len(f.data) - sha1.Size
	sum := sha1.Sum(f.data[:body])
	copy(f.data[body:], sum[:])
	if err := os.WriteFile(f.path+".lock", f.data, 0o666); err != nil {
		return err
	}
	if err := os.Chtimes(f.path+".lock", f.written, f.written); err != nil {
		return err
	}
	return os.Rename(f.path+".lock", f.path)
}

func (e rawEntry) number(at int) uint32 { return binary.BigEndian.Uint32(e.fields[at:]) }

func (e rawEntry) entry() IndexEntry {
	return IndexEntry{Entry{Mode: Mode(e.number(modeAt)), Hash: Hash(e.fields[hashAt:flagsAt])}, e.name}
}

func entriesOf(raw []rawEntry) []IndexEntry {
	entries := make([]IndexEntry, len(raw))
	for i, e := range raw {
		entries[i] = e.entry()
	}
	return entries
}

func (e rawEntry) submodule() bool { return Mode(e.number(modeAt)) == ModeSubmodule }

// sparse reports a path outside the sparse set, the one use of extended flags
// in a private index.
func (e rawEntry) sparse() bool { return e.fields[flagsAt]&extendedFlag != 0 }

func (e rawEntry) time(at int) time.Time {
	return time.Unix(int64(e.number(at)), int64(e.number(at+4)))
}

func (e rawEntry) setTime(at int, to unix.Timespec) {
	binary.BigEndian.PutUint32(e.fields[at:], uint32(to.Sec))
	binary.BigEndian.PutUint32(e.fields[at+4:], uint32(to.Nsec))
}

// record makes stat the status that the entry's file is known by.
func (e rawEntry) record(stat *unix.Stat_t) {
	e.setTime(ctimeAt, stat.Ctim)
	e.setTime(mtimeAt, stat.Mtim)
	binary.BigEndian.PutUint32(e.fields[deviceAt:], uint32(stat.Dev))
	binary.BigEndian.PutUint32(e.fields[inodeAt:], uint32(stat.Ino))
	binary.BigEndian.PutUint32(e.fields[userAt:], stat.Uid)
	binary.BigEndian.PutUint32(e.fields[groupAt:], stat.Gid)
	binary.BigEndian.PutUint32(e.fields[sizeAt:], uint32(stat.Size))
}

// matches compares a file's status with the entry's: to the second, which is
// as far as git looks, and to the nanosecond.
func (e rawEntry) matches(stat *unix.Stat_t) (toSecond, toNanosecond bool) {
	toSecond = e.number(sizeAt) == uint32(stat.Size) && e.number(inodeAt) == uint32(stat.Ino) &&
		e.number(ctimeAt) == uint32(stat.Ctim.Sec) && e.number(mtimeAt) == uint32(stat.Mtim.Sec)
	return toSecond, toSecond && e.number(ctimeAt+4) == uint32(stat.Ctim.Nsec) && e.number(mtimeAt+4) == uint32(stat.Mtim.Nsec)
}
