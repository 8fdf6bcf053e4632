package models

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/renameio/v2"

	"gitbaton/agents/source"
)

// AuthFile returns the path of Pi's auth.json.
func (r *Registry) AuthFile() string { return filepath.Join(r.config.Dir, "auth.json") }

// KeyProviders lists the providers that take a key.
func (r *Registry) KeyProviders() (names []string) {
	for _, p := range r.providers {
		if p.builtin.variable != "" || p.pos.File != "" || p.stored.Key != "" {
			names = append(names, p.builtin.name)
		}
	}
	slices.Sort(names)
	return names
}

// CheckLogin returns a provider's name as its files spell it, if a key can be stored
// for it. Only with force may the key take the place of a subscription's login.
func (r *Registry) CheckLogin(name string, force bool) (string, error) {
	p, known := r.provider(name), r.KeyProviders()
	switch {
	case p == nil:
		return "", fmt.Errorf("unknown provider %.24q%s\nThe providers are %s", name, source.Hint(name, known), strings.Join(known, ", "))
	case !slices.Contains(known, p.builtin.name):
		return "", fmt.Errorf("provider %s takes no key: run pi and use /login", p.builtin.name)
	case p.stored.Type == "oauth" && !force:
		return "", fmt.Errorf("%s holds Pi's login to %s, which a key would replace; to replace it, add --force", r.AuthFile(), p.builtin.name)
	}
	return p.builtin.name, nil
}

// StoreKey writes a provider's key to auth.json, which only the user can then read.
// All else in the file is kept. It reports whether the provider had an entry.
func (r *Registry) StoreKey(ctx context.Context, provider, key string) (replaced bool, err error) {
	if key == "" {
		return false, errors.New("the key is empty, so nothing was stored")
	} else if strings.ContainsFunc(key, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsPrint(c) }) {
		return false, errors.New("the key holds a space, a line break or a hidden character, so nothing was stored; give the key alone")
	}
	if err := os.MkdirAll(r.config.Dir, 0o700); err != nil {
		return false, err
	}
	unlock, err := lockAsPi(ctx, r.AuthFile())
	if err != nil {
		return false, err
	}
	defer unlock()

	var entries map[string]map[string]json.RawMessage
	if _, err := readFile(r.AuthFile(), &entries); err != nil {
		return false, err
	}
	entry, replaced := entries[provider]
	if string(entry["type"]) != `"api_key"` {
		entry = map[string]json.RawMessage{"type": json.RawMessage(`"api_key"`)}
	}
	if entry["key"], err = json.Marshal(literal(key)); err != nil {
		return false, err
	}
	if entries == nil {
		entries = map[string]map[string]json.RawMessage{}
	}
	entries[provider] = entry
	return replaced, writePrivate(r.AuthFile(), entries)
}

// literal returns the setting that stands for a text, in which nothing is a variable or a command.
func literal(text string) setting {
	text = strings.ReplaceAll(text, "$", "$$")
	if strings.HasPrefix(text, "!") {
		text = "$" + text
	}
	return setting(text)
}

func writePrivate(file string, entries map[string]map[string]json.RawMessage) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(entries); err != nil {
		return err
	}
	// People link such files into a folder of dotfiles, and a rename would cut the link.
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	// renameio.WriteFile would keep the old file's mode.
	pending, err := renameio.NewPendingFile(file, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	defer pending.Cleanup() //nolint:errcheck // it does nothing once the file is in place
	if _, err := pending.WriteString(text.String()); err != nil {
		return fmt.Errorf("write %s: %w", file, err)
	}
	return pending.CloseAtomicallyReplace()
}

// lockAsPi takes a file's lock as Pi does, with proper-lockfile: the lock is a
// folder beside the file, and its holder keeps its time fresh.
func lockAsPi(ctx context.Context, file string) (unlock func(), err error) {
	const stale = 30 * time.Second
	lock := file + ".lock"
	ctx, cancel := context.WithTimeout(ctx, stale+5*time.Second)
	defer cancel()
	for {
		err := os.Mkdir(lock, 0o700)
		if err == nil {
			return func() { _ = os.Remove(lock) }, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("lock %s: %w", file, err)
		}
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > stale {
			_ = os.Remove(lock) // the next try says if it is still there
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("another program, such as Pi, holds %s; try again: %w", lock, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
