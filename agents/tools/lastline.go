package tools

import (
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const (
	// lastLineInterval is how often a LastLine looks at what has come.
	lastLineInterval = 150 * time.Millisecond
	// lastLineContext is the text that is masked with the line. It holds a whole private key.
	lastLineContext = 8 << 10
	// lastLineSize is the end of a long line that is told.
	lastLineSize = 200
)

// LastLine follows text that is still coming, and tells of its last line, masked
// and safe for a terminal. Writing to it costs a copy, however fast the text comes.
type LastLine struct {
	mu     sync.Mutex
	tail   []byte
	grown  bool
	closed chan struct{}
	ended  sync.WaitGroup
}

// WatchLastLine calls tell, from another goroutine, when the line has changed.
func WatchLastLine(mask func(string) string, tell func(line string)) *LastLine {
	l := &LastLine{closed: make(chan struct{})}
	l.ended.Go(func() {
		ticker := time.NewTicker(lastLineInterval)
		defer ticker.Stop()
		for told := ""; ; {
			select {
			case <-l.closed:
				return
			case <-ticker.C:
			}
			if line := lastLineOf(l.take(), mask); line != "" && line != told {
				told = line
				tell(line)
			}
		}
	})
	return l
}

// Add takes more of the text.
func (l *LastLine) Add(text string) { _, _ = l.Write([]byte(text)) }

// Write is Add, and never fails.
func (l *LastLine) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tail, l.grown = append(l.tail, p...), true
	if len(l.tail) > 4*lastLineContext {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-2*lastLineContext:]...)
	}
	return len(p), nil
}

// Close returns once nothing more will be told.
func (l *LastLine) Close() {
	close(l.closed)
	l.ended.Wait()
}

// take returns the end of the text, if that has grown.
func (l *LastLine) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.grown {
		return ""
	}
	l.grown = false
	return string(l.tail[max(len(l.tail)-lastLineContext-1, 0):])
}

// lastLineOf goes by whole words, since the part of a key that has come so far,
// or that is left of it, would not be recognised. A text longer than
// lastLineContext is taken to have lost its start.
func lastLineOf(text string, mask func(string) string) string {
	inWord := func(r rune) bool { return !unicode.IsSpace(r) }
	if len(text) > lastLineContext {
		text = strings.TrimLeftFunc(text, inWord)
	}
	text = ansi.Strip(strings.TrimRightFunc(text, inWord))
	// Nor is a private key before its last line has come.
	if begin := strings.LastIndex(text, "-----BEGIN"); begin > strings.LastIndex(text, "-----END") {
		text = text[:begin]
	}
	text = strings.TrimSpace(mask(text))
	words := strings.FieldsFunc(text[strings.LastIndexAny(text, "\r\n")+1:], func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := strings.Join(words, " ")
	if len(line) > lastLineSize {
		line = "…" + line[len(line)-lastLineSize:]
	}
	return strings.ToValidUTF8(line, "")
}
