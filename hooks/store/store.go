// Package store keeps what the gate and its installer remember. It uses files in
// the git directory rather than refs, because no checkout, fetch or mirror can bring those.
package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Dir returns the folder that holds the tables.
func Dir(repo *gitops.Repo) string { return filepath.Join(repo.CommonDir, "baton", "gate") }

// Digest hashes a list of texts. Stored keys and findings' ids depend on it.
func Digest(texts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))
}

// Table names a folder of values, each a JSON file named by the digest of its key.
type Table[T any] string

func (t Table[T]) file(repo *gitops.Repo, key string) string {
	return filepath.Join(Dir(repo), string(t), Digest(key))
}

// Get takes what cannot be read as absent, which costs a review and passes nothing.
func (t Table[T]) Get(repo *gitops.Repo, key string) (T, bool) { return read[T](t.file(repo, key)) }

func read[T any](file string) (value T, found bool) {
	text, err := os.ReadFile(file)
	found = err == nil && json.Unmarshal(text, &value) == nil
	return value, found
}

// Put stores a value, replacing any that the key had. It does not wait for the
// disk, since what a power cut leaves of a value is taken as absent.
func (t Table[T]) Put(repo *gitops.Repo, key string, value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = replace(t.file(repo, key), text)
	}
	if err != nil {
		return fmt.Errorf("save to the gate's %s: %w", t, err)
	}
	return nil
}

func replace(file string, text []byte) error {
	draft := filepath.Join(filepath.Dir(file), "."+rand.Text())
	err := disk.WriteFile(draft, text, 0o666)
	if err == nil {
		err = os.Rename(draft, file)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}

// Delete removes a key's value, if it has one.
func (t Table[T]) Delete(repo *gitops.Repo, key string) { _ = os.Remove(t.file(repo, key)) }

// All returns the values that can be read.
func (t Table[T]) All(repo *gitops.Repo) (values []T) {
	for _, file := range files(repo, string(t)) {
		if strings.HasPrefix(filepath.Base(file), ".") {
			continue // it is still being written
		}
		if value, found := read[T](file); found {
			values = append(values, value)
		}
	}
	return values
}

// UpkeepIsDue reports, once a day, that it is time to remove what has grown old.
// The day starts when it is first asked, as nothing is old by then.
func UpkeepIsDue(repo *gitops.Repo) bool {
	mark := filepath.Join(Dir(repo), "upkeep")
	info, err := os.Stat(mark)
	if err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return false
	}
	return replace(mark, nil) == nil && err == nil
}

// Expire removes from those tables the values that are older than age.
func Expire(repo *gitops.Repo, age time.Duration, tables ...string) {
	for _, table := range tables {
		for _, file := range files(repo, table) {
			if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > age {
				_ = os.Remove(file)
			}
		}
	}
}

func files(repo *gitops.Repo, table string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(Dir(repo), table)) // none until something is saved
	for _, entry := range entries {
		paths = append(paths, filepath.Join(Dir(repo), table, entry.Name()))
	}
	return paths
}

// Lock takes the lock of that name. If another process holds it, Lock calls waiting and waits.
func Lock(ctx context.Context, repo *gitops.Repo, name string, waiting func()) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(Dir(repo), "locks", Digest(name)))
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o777); err != nil {
		return nil, err
	}
	held, err := lock.TryLock()
	if err == nil && !held {
		waiting()
		_, err = lock.TryLockContext(ctx, 25*time.Millisecond)
	}
	return lock, err
}
