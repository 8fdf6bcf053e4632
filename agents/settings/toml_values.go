package settings

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/gitops/ignore"
)

func (s setting) must(want string) error {
	return fmt.Errorf("must be %s, not %s", want, describe(s.value))
}

// describe names a value in TOML's terms.
func describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("the text %.60q", value)
	case map[string]any:
		return "a table"
	case []any:
		if i := slices.IndexFunc(value, func(item any) bool { _, isText := item.(string); return !isText }); i >= 0 {
			return "a list with " + describe(value[i])
		}
		return "a list"
	}
	return fmt.Sprint(value)
}

func as[T any](s setting, to *T, want string) error {
	value, ok := s.value.(T)
	if !ok {
		return s.must(want)
	}
	*to = value
	return nil
}

// number reads a number, quoted or not. Anything else is 0, which no key allows.
func (s setting) number() float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(s.value)), 64)
	return n
}

func (s setting) text(to *string) error { return as(s, to, "text in quotes") }

func (s setting) flag(to *bool) error { return as(s, to, "true or false") }

func (s setting) share(hook string, to *bool) error {
	if err := s.flag(to); err != nil {
		return err
	}
	if *to && hook != "pre-push" {
		return errors.New("sends notes and runs along with a push; set it under [hooks.pre-push]")
	}
	return nil
}

func (s setting) oneOf(to *string, choices ...string) error {
	text, _ := s.value.(string)
	text = strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(choices, text) {
		return s.must("one of " + strings.Join(choices, ", "))
	}
	*to = text
	return nil
}

func (s setting) duration(to *time.Duration) error {
	text, _ := s.value.(string)
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d <= 0 {
		return s.must(`a time such as "90s" or "5m"`)
	}
	*to = d
	return nil
}

func (s setting) address(to *string) error {
	text, _ := s.value.(string)
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return s.must("an http or https address")
	}
	*to = text
	return nil
}

func (s setting) list(to *[]string) error {
	const want = `a list of names such as ["a", "b"]`
	var items []any
	if err := as(s, &items, want); err != nil {
		return err
	}
	list := make([]string, len(items))
	for i, item := range items {
		list[i], _ = item.(string)
		if list[i] == "" {
			return s.must(want)
		}
	}
	*to = list
	return nil
}

func (s setting) patterns(to *[]string) error {
	if err := s.list(to); err != nil {
		return err
	}
	if _, err := ignore.Compile(*to); err != nil {
		return fmt.Errorf("holds a pattern that is not valid: %w", err)
	}
	return nil
}

func (s setting) globs(to *[]string) error {
	if err := s.list(to); err != nil {
		return err
	}
	for i, glob := range *to {
		if !doublestar.ValidatePattern(glob) || strings.HasPrefix(glob, "!") {
			return fmt.Errorf(`holds %q; give a branch's name, or a pattern such as "release/*"`, glob)
		}
		(*to)[i] = strings.TrimPrefix(glob, "refs/heads/")
	}
	return nil
}

func checkInRepository(path string) error {
	first, _, _ := strings.Cut(filepath.Clean(path), "/")
	if !filepath.IsLocal(path) || first == "~" || first == "." || strings.EqualFold(first, ".git") {
		return fmt.Errorf("holds %q, which is outside the repository's files; give a path below its root", path)
	}
	return nil
}

func (s setting) repositoryPaths(to *[]string) error {
	var paths []string
	if err := s.list(&paths); err != nil {
		return err
	}
	for i, path := range paths {
		if err := checkInRepository(path); err != nil {
			return err
		}
		paths[i] = filepath.Clean(path)
	}
	*to = paths
	return nil
}

func (s setting) folders(to *[]string, places Places) error {
	err := s.list(to)
	for i, path := range *to {
		(*to)[i] = places.Resolve("", path)
		if !filepath.IsAbs((*to)[i]) {
			return fmt.Errorf(`holds %q; give a path that starts with "/" or "~/"`, path)
		}
	}
	return err
}
