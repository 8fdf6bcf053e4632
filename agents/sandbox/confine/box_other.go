//go:build !linux

package confine

import "errors"

// backends lists what to try on this system, the best first.
func backends() []Backend { return []Backend{Seatbelt} }

func newLinux(Backend, func() (Policy, error)) (Box, error) { return nil, errors.ErrUnsupported }

func landlockGaps() []string { return nil }

// Cure says how to get the best back end.
func Cure() string {
	return "Run git-baton outside any other sandbox, since Seatbelt cannot be nested"
}
