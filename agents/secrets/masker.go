package secrets

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	placeholderStart = "[masked"
	// keyPlaceholder stands for any known key, and is put back only on the line that it came from.
	keyPlaceholder = "[masked]"
)

var placeholder = lazyRegexp{source: `\[masked(?::[0-9a-f]{6})?\]`}

// placeholderOf tells secrets apart, so that each can be put back, and is the
// same in every process, so that a resumed step can still use it.
func placeholderOf(rule, value string) string {
	if rule == KnownKey {
		return keyPlaceholder
	}
	sum := sha256.Sum256([]byte(value))
	return fmt.Sprintf("[masked:%x]", sum[:3])
}

// Masker replaces secrets with placeholders, and puts them back in what a model
// writes. Its zero value is ready, and it is safe for concurrent use.
type Masker struct {
	mu   sync.RWMutex
	keys []string
	// values were recognised in some file, and are masked wherever they occur.
	values []string
	// meanings are what each placeholder stood for, or "" if it stood for two things.
	meanings map[string]string
}

// AddKey makes a live key a secret wherever it occurs, whatever its form.
func (m *Masker) AddKey(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if key != "" && !slices.Contains(m.keys, key) {
		m.keys = append(m.keys, key)
	}
}

// KeysDigest changes when the live keys do, whatever their order.
func (m *Masker) KeysDigest() string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", slices.Sorted(slices.Values(m.keys)))))
}

// Hide has some recognised secrets masked from now on, even in text that lacks
// the file name or the context by which they were recognised.
func (m *Masker) Hide(values ...string) {
	const shortest = 8
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		if len(value) >= shortest {
			m.values = append(m.values, value)
		}
	}
}

// Find returns the known keys and recognised secrets in a text, in order. Path
// is that of the file which holds the text, or empty.
func (m *Masker) Find(path, text string) []Secret {
	found := disjoint(append(m.knownKeys(text), find(path, text)...))
	markAllowed(text, found)
	return found
}

func (m *Masker) knownKeys(text string) []Secret {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return occurrences(text, KnownKey, m.keys)
}

func occurrences(text, rule string, values []string) (found []Secret) {
	for _, value := range values {
		for at := 0; ; {
			i := strings.Index(text[at:], value)
			if i < 0 {
				break
			}
			at += i + len(value)
			found = append(found, Secret{Rule: rule, Parts: []Span{{at - len(value), at}}})
		}
	}
	return found
}

// Mask replaces every secret in a text.
func (m *Masker) Mask(text string) string { return m.MaskFile("", text) }

// MaskFile is Mask for the content of a file, to which more rules may apply.
func (m *Masker) MaskFile(path, text string) string {
	m.mu.RLock()
	hidden := occurrences(text, "", m.values)
	m.mu.RUnlock()
	return m.Replace(text, disjoint(append(m.Find(path, text), hidden...)))
}

// Replace masks some of the secrets that Find returned for the text.
func (m *Masker) Replace(text string, found []Secret) string {
	if len(found) == 0 {
		return text
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.meanings == nil {
		m.meanings = map[string]string{}
	}
	var masked strings.Builder
	from := 0
	for _, s := range found {
		for _, part := range s.Parts {
			value := part.of(text)
			mark := placeholderOf(s.Rule, value)
			if s.Rule != KnownKey {
				remember(m.meanings, mark, value)
			}
			masked.WriteString(text[from:part.Start])
			masked.WriteString(mark)
			from = part.End
		}
	}
	return masked.String() + text[from:]
}

// remember keeps "" for a key that is given two values.
func remember(values map[string]string, key, value string) {
	if earlier, seen := values[key]; seen && earlier != value {
		value = ""
	}
	values[key] = value
}

// Placeholders returns the recognised secrets of a text by what they are masked as.
func (m *Masker) Placeholders(text string) map[string]string {
	values := map[string]string{}
	for _, s := range m.Find("", text) {
		for _, value := range s.Values(text) {
			if s.Rule != KnownKey {
				values[placeholderOf(s.Rule, value)] = value
			}
		}
	}
	return values
}
