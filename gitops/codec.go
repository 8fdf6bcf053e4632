package gitops

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file has the forms of trees, commits and tags. go-git's package for them
// would bring OpenPGP and eighty packages more into every start of the program.

// decodeTree reads entries, each an octal mode, a space, a name, a NUL and a hash.
func decodeTree(content string) (map[string]Entry, error) {
	const usualEntrySize = 36
	entries := make(map[string]Entry, len(content)/usualEntrySize)
	for content != "" {
		head, rest, _ := strings.Cut(content, "\x00")
		octal, name, _ := strings.Cut(head, " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		entry := Entry{Mode: canonicalMode(mode)}
		if copy(entry.Hash[:], rest) < len(entry.Hash) || err != nil || name == "" {
			return nil, errors.New("an entry is malformed")
		}
		entries[name], content = entry, rest[len(entry.Hash):]
	}
	return entries, nil
}

// canonicalMode is git's canon_mode: old trees hold modes such as 100664.
func canonicalMode(mode uint64) Mode {
	switch kind := mode & 0o170000; {
	case kind == 0o100000 && mode&0o100 != 0:
		return ModeExecutable
	case kind == 0o100000:
		return ModeFile
	case kind == 0o120000:
		return ModeSymlink
	case kind == 0o040000:
		return ModeDir
	}
	return ModeSubmodule
}

func encodeTree(entries map[string]Entry) (content []byte) {
	type row struct{ order, name string }
	rows := make([]row, 0, len(entries))
	for name, entry := range entries {
		order := name
		if entry.Mode == ModeDir {
			order += "/"
		}
		rows = append(rows, row{order, name})
	}
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.order, b.order) })
	for _, row := range rows {
		entry := entries[row.name]
		content = append(strconv.AppendUint(content, uint64(entry.Mode), 8), ' ')
		content = append(append(content, row.name...), 0)
		content = append(content, entry.Hash[:]...)
	}
	return content
}

// headed is a commit or a tag: lines of a key and a value, an empty line, and a message.
type headed struct {
	lines   []string
	message string
}

func decodeHeaded(content []byte) headed {
	head, message, _ := strings.Cut(string(content), "\n\n")
	return headed{strings.Split(head, "\n"), message}
}

// first returns the first value of a key, or "".
func (h headed) first(key string) string {
	for _, line := range h.lines {
		if value, found := strings.CutPrefix(line, key+" "); found {
			return value
		}
	}
	return ""
}

// commit reads it as git does, to which only the lines right after the tree's name parents.
func (h headed) commit(hash Hash) (Commit, error) {
	c := Commit{Hash: hash, Tree: ParseHash(strings.TrimPrefix(h.lines[0], "tree ")), Message: h.message}
	for _, line := range h.lines[1:] {
		parent, found := strings.CutPrefix(line, "parent ")
		if !found {
			break
		}
		c.Parents = append(c.Parents, ParseHash(parent))
	}
	if c.Tree.IsZero() || slices.Contains(c.Parents, Hash{}) {
		return Commit{}, fmt.Errorf("the commit %s names its tree or a parent wrongly", hash)
	}
	c.Author, c.When = decodeSignature(h.first("author"))
	_, c.Committed = decodeSignature(h.first("committer"))
	return c, nil
}

// decodeSignature reads "name <email> seconds zone". An imported commit can lack any of them.
func decodeSignature(text string) (Person, time.Time) {
	name, rest, _ := strings.Cut(text, "<")
	email, _, _ := strings.Cut(rest, ">")
	who := Person{Name: strings.TrimSpace(name), Email: email}
	date, zone, _ := strings.Cut(strings.TrimSpace(text[strings.LastIndex(text, ">")+1:]), " ")
	seconds, err := strconv.ParseInt(date, 10, 64)
	if err != nil {
		return who, time.Time{}
	}
	hhmm, _ := strconv.Atoi(zone) // without one it is UTC
	return who, time.Unix(seconds, 0).In(time.FixedZone("", hhmm/100*3600+hhmm%100*60))
}

func encodeSignature(who Person, when time.Time) string {
	who = who.bare()
	return fmt.Sprintf("%s <%s> %d %s", who.Name, who.Email, max(when.Unix(), 0), when.Format("-0700"))
}

// bare takes out of a name and an address what would end them in a commit.
func (p Person) bare() Person {
	clean := func(text string) string {
		return OneLine(strings.ReplaceAll(strings.ReplaceAll(text, "<", ""), ">", ""))
	}
	return Person{Name: clean(p.Name), Email: clean(p.Email)}
}
