// Package source reads definition files as people save them, and reports
// what is wrong with one at its line.
package source

import (
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on every definition file.
const (
	MaxSize  = 1 << 20
	MaxDepth = 64
)

// Read returns the text of a definition file. A missing file is an error
// that matches fs.ErrNotExist.
func Read(path string) (string, error) {
	// Opening a FIFO would block before we could see what it is.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", Problem{Pos: Pos{File: path}, Message: "not a regular file"}
	case info.Size() > MaxSize:
		return "", Problem{Pos: Pos{File: path, Line: 1}, Message: "larger than the limit of 1 MiB for a definition file"}
	}
	b, err := io.ReadAll(io.LimitReader(f, MaxSize))
	return Decode(b), err
}

// Decode turns a file's bytes into text with "\n" line ends.
func Decode(b []byte) string {
	// These decoders replace what they cannot read, and so never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), b)
	return lineEnds.Replace(string(text))
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
