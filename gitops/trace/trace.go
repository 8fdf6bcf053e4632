// Package trace says on stderr what git-baton does, if BATON_TRACE is set: its
// git calls, its requests and its sandbox's decisions. It lies under gitops so
// that every package can use it.
package trace

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Enabled reports whether lines are printed, for callers whose arguments cost something.
var Enabled = sync.OnceValue(func() bool { return os.Getenv("BATON_TRACE") != "" && os.Getenv("BATON_TRACE") != "0" })

var (
	started = time.Now()
	masker  atomic.Pointer[func(string) string]
	// inAddress matches the password and the query of a URL.
	inAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?`) })
)

// MaskWith has every later line pass through mask.
func MaskWith(mask func(string) string) { masker.Store(&mask) }

// Printf prints one line about an area, such as "git". Callers give names,
// sizes and outcomes, and never a body, a header or a variable's value.
func Printf(area, format string, args ...any) {
	if !Enabled() {
		return
	}
	text := inAddress().ReplaceAllString(fmt.Sprintf(format, args...), "$1$2")
	if mask := masker.Load(); mask != nil {
		text = (*mask)(text)
	}
	// Quoting keeps a file's name from breaking the line or steering the terminal.
	quoted := strconv.Quote(text)
	fmt.Fprintf(os.Stderr, "trace %8.3f %-7s %s\n", time.Since(started).Seconds(), area, quoted[1:len(quoted)-1])
}

// Since returns the time that something took, as lines give it.
func Since(start time.Time) time.Duration { return time.Since(start).Round(100 * time.Microsecond) }
