package models

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
)

// prefixKey names all that comes before the end of the request's shared prefix.
func (r Request) prefixKey() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q", r.Tools, r.System, r.SharedPrefix)
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// awaitPrefix lets the first request with a key go at once, and holds the others
// until it calls release. A provider can serve a prefix from its cache only once
// a reply to it has begun, so requests sent together would each pay in full.
func (s *modelState) awaitPrefix(ctx context.Context, key string) (release func(), err error) {
	s.mu.Lock()
	cached, follows := s.prefixes[key]
	if !follows {
		cached = make(chan struct{})
		s.prefixes[key] = cached
	}
	s.mu.Unlock()
	if !follows {
		return sync.OnceFunc(func() { close(cached) }), nil
	}
	select {
	case <-cached:
	case <-ctx.Done():
	}
	return func() {}, ctx.Err()
}
