package gitops

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// indexFile is a private index as gitformat-index(5) lays it out, in version 2
// or 3. Of its entries only the times change here. go-git's decoder takes
// longer than a whole scan, and its encoder drops the cache of trees.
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

	ctimeAt, mtimeAt, inodeAt, modeAt, sizeAt, hashAt, flagsAt, nameAt = 0, 8, 20, 24, 36, 40, 60, 62

	extendedFlag = 0x40 // in the first byte of the flags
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
	if len(data) < headerSize+sha1.Size || string(data[:7]) != "DIRC\x00\x00\x00" || data[7] != 2 && data[7] != 3 {
		return nil, false
	}
	count, rest := int(binary.BigEndian.Uint32(data[8:])), data[headerSize:len(data)-sha1.Size]
	entries = make([]rawEntry, 0, min(count, len(rest)/nameAt))
	for range count {
		start := nameStart(rest)
		length := bytes.IndexByte(rest[min(start, len(rest)):], 0)
		padded := entrySize(start, length)
		if length <= 0 || padded > len(rest) {
			return nil, false
		}
		entries = append(entries, rawEntry{name: string(rest[start : start+length]), fields: (*[nameAt]byte)(rest)})
		rest = rest[padded:]
	}
	return entries, true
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

// matches compares a file's status with the entry's: to the second, which is
// as far as git looks, and to the nanosecond.
func (e rawEntry) matches(stat *unix.Stat_t) (toSecond, toNanosecond bool) {
	toSecond = e.number(sizeAt) == uint32(stat.Size) && e.number(inodeAt) == uint32(stat.Ino) &&
		e.number(ctimeAt) == uint32(stat.Ctim.Sec) && e.number(mtimeAt) == uint32(stat.Mtim.Sec)
	return toSecond, toSecond && e.number(ctimeAt+4) == uint32(stat.Ctim.Nsec) && e.number(mtimeAt+4) == uint32(stat.Mtim.Nsec)
}
