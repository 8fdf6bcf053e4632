package tools

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
)

const (
	// A long output keeps its start, where a compiler's first error is, and
	// more of its end, where a test run's summary is.
	keptHead, keptTail = 8 << 10, 24 << 10
	// margin is held beyond each cut, so that a key across it is still masked.
	margin = 1 << 10
	// maxSpill bounds the file that holds a long output.
	maxSpill    = 64 << 20
	spillPrefix = "baton-output-"
)

// output collects what a command prints, in constant memory.
type output struct {
	temp  *os.Root
	total int64
	head  []byte // set once the output is too long to be shown whole
	tail  []byte
	spill *os.File
	saved int64
	// keep holds the output in whole, up to MaxWhole, in place of a spill file
	// that would be gone with the step.
	keep  bool
	whole []byte
}

// Write never fails: a full disk costs the saved copy, not the command.
func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	o.tail = append(o.tail, p...)
	if o.keep && o.total <= MaxWhole {
		o.whole = append(o.whole, p...)
	}
	switch {
	case o.head != nil:
		o.save(p)
	case len(o.tail) > keptHead+keptTail+2*margin:
		o.head = append(o.head, o.tail[:keptHead+margin]...)
		if !o.keep {
			o.spill, _ = o.temp.OpenFile(spillPrefix+rand.Text()[:8], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		}
		o.save(o.tail)
	}
	if len(o.tail) > 16*keptTail {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-keptTail-margin:]...)
	}
	return len(p), nil
}

func (o *output) save(p []byte) {
	if room := maxSpill - o.saved; o.spill != nil && room > 0 {
		n, _ := o.spill.Write(p[:min(room, int64(len(p)))])
		o.saved += int64(n)
	}
}

// finish returns the output as masked text.
func (o *output) finish(mask func(string) string) string {
	if o.head == nil {
		return strings.ToValidUTF8(mask(string(o.tail)), "\uFFFD")
	}
	note := fmt.Sprintf("Cut here: of %s of output, only the first %d KiB and the last %d KiB are shown", humanize.IBytes(uint64(o.total)), keptHead>>10, keptTail>>10)
	if o.spill != nil {
		o.spill.Close()
		part := "all of it is"
		if o.saved < o.total {
			part = "the first " + humanize.IBytes(uint64(o.saved)) + " are"
		}
		line := bytes.Count(o.head[:keptHead], []byte("\n")) + 1
		note += fmt.Sprintf("; %s in %s, where this is near line %d", part, filepath.Join(o.temp.Name(), filepath.Base(o.spill.Name())), line)
	}
	head, tail := mask(string(o.head)), mask(string(o.tail[len(o.tail)-keptTail-margin:]))
	head, tail = head[:max(len(head)-margin, 0)], tail[min(margin, len(tail)):]
	if end := strings.LastIndexByte(head, '\n'); end > len(head)/2 {
		head = head[:end]
	}
	if end := strings.IndexByte(tail, '\n'); end < len(tail)/2 {
		tail = tail[end+1:]
	}
	return strings.ToValidUTF8(withNote(head, note)+"\n"+tail, "\uFFFD")
}

// Tail keeps the last whole lines written to it: part of a key would escape masking.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const limit = 4096
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > limit {
		_, t.text, _ = bytes.Cut(t.text[len(t.text)-limit:], []byte("\n"))
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}
