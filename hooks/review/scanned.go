package review

import (
	"context"
	"fmt"
	"os"

	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// scanned holds, by scanKey, the ranges that were scanned whole and add no secret.
const scanned store.Table[bool] = "scanned"

// once is commits, but spares a range a second scan that could only find nothing again.
func (s *scanner) once(ctx context.Context, r ranges.Range) ([]Finding, error) {
	key, err := s.scanKey(r)
	if err != nil || r.Staged { // staged changes are a new commit each time
		return s.commits(ctx, r)
	}
	if _, clean := scanned.Get(s.repo, key); clean {
		return nil, nil
	}
	skipped := s.skipped
	found, err := s.commits(ctx, r)
	if err == nil && len(found) == 0 && s.skipped == skipped {
		_ = scanned.Put(s.repo, key, true) // without it, the range is scanned again
	}
	return found, err
}

// scanKey stands for all that decides what a scan finds: the program with its rules, the live keys, and the commits.
func (s *scanner) scanKey(r ranges.Range) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	parts := []string{fmt.Sprint(program.Size(), program.ModTime().UnixNano()), s.masker.KeysDigest(), os.Getenv("GIT_NO_REPLACE_OBJECTS")}
	for _, commit := range r.Commits {
		parts = append(parts, fmt.Sprint(commit.Hash, commit.Tree, commit.Parents))
	}
	return store.Digest(parts...), nil
}
