package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/term"

	"gitbaton/agents/source"
)

// ReadSecret asks for a secret on the terminal without showing it, or else reads all of stdin.
func (u *UI) ReadSecret(question string) (string, error) {
	const longest = 64 << 10
	in := int(u.In.Fd())
	if !term.IsTerminal(in) {
		text, err := io.ReadAll(io.LimitReader(u.In, longest+1))
		if err == nil && len(text) > longest {
			err = fmt.Errorf("stdin holds more than %d KiB, which is no key", longest>>10)
		}
		return strings.TrimSpace(source.Decode(text)), err
	}
	// In raw mode Ctrl-C is a key, so no signal can leave the terminal without its echo.
	before, err := term.MakeRaw(in)
	if err != nil {
		return "", fmt.Errorf("hide what is typed: %w", err)
	}
	defer term.Restore(in, before) //nolint:errcheck // there is no other way to restore it
	text, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{u.In, u.Err}, "").ReadPassword(string(Safe(question)))
	if errors.Is(err, io.EOF) {
		return "", context.Canceled
	}
	return strings.TrimSpace(text), err
}
